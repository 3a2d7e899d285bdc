"""How well kernels are found with default settings: F1, where a match needs an IoU over 0.5.

Only measured objects count as found, as in the masks that `measure --masks` writes. So a kernel that is
excluded is a miss. Kernels that reach the border of a real picture are left aside, found or not.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import Extraction, File, Source
from analysis.kernels.extraction import extract
from analysis.simulate.barley import CLASSES, SimulatedScan, simulate_scan
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.trays import BLACK_CLOTH_RGB, compose_wheat_tray


class Truth(NamedTuple):
    kernels: int
    width_mm: float | None = None  # at 300 dpi
    is_crowded: bool = False


HARD_PICTURES = {
    "rice-shadow-on-black.jpg": Truth(25, 2.07),
    "paddy-scratches.jpg": Truth(120, 2.95),
    "lentils-shadow-on-grey.jpg": Truth(21),
    "rice-on-cream-3.jpg": Truth(3),
    "rice-on-cream-5.jpg": Truth(5),
    "rice-on-cloth.jpg": Truth(150, is_crowded=True),
    "rice-clumps.jpg": Truth(205, is_crowded=True),
    "barley-on-paper.jpg": Truth(18),
    "wheat-touching-border.png": Truth(1),
}
SEEDS = range(100, 103)
WHEAT_TRAYS: dict[str, dict[str, float]] = {
    "at any angle": {},
    "side by side, narrowed to barley's shape": {"slenderness": 1.3, "spread_degrees": 10},
    "overlapping by 4 px": {"overlap_px": 4},
    "narrowed and overlapping by 4 px": {"slenderness": 1.5, "overlap_px": 4},
    "at half the resolution, overlapping by 2 px": {"length_px": 42, "spread_degrees": 20, "overlap_px": 2},
}
BACKGROUNDS_RGB = {"black": BLACK_CLOTH_RGB, "blue": (52, 104, 186), "white": (240, 240, 238)}


def count_matches(found: NDArray[np.integer], truth: NDArray[np.integer]) -> Counter[str]:
    """The matched, false and missed objects of one numbered mask against another."""
    both = (found > 0) & (truth > 0)
    (ours, theirs), shared = np.unique((found[both], truth[both]), axis=1, return_counts=True)
    found_areas, true_areas = np.bincount(found.ravel()), np.bincount(truth.ravel())
    matched = int((shared / (found_areas[ours] + true_areas[theirs] - shared) > 0.5).sum())
    return Counter(
        matched=matched,
        false=int(np.count_nonzero(found_areas[1:])) - matched,
        missed=int(np.count_nonzero(true_areas[1:])) - matched,
    )


def f1(counts: Counter[str]) -> float:
    return 2 * counts["matched"] / (2 * counts["matched"] + counts["false"] + counts["missed"])


def score_file(path: Path, truth: NDArray[np.integer]) -> Counter[str]:
    found = extract(Source((File(path.name, path),))).mask()
    on_border = np.isin(truth, np.r_[truth[0], truth[-1], truth[:, 0], truth[:, -1]]) & (truth > 0)
    is_aside = 2 * np.bincount(found.ravel(), on_border.ravel()) > np.bincount(found.ravel())
    return count_matches(found * ~is_aside[found], truth * ~on_border)


def score_folder(folder: Path) -> Counter[str]:
    total: Counter[str] = Counter()
    for path in sorted(folder.glob("*.jpg")):
        truth = cv2.imread(str(path.with_suffix(".truth.png")), cv2.IMREAD_UNCHANGED)
        total += score_file(path, np.asarray(truth, np.uint16))
    return total


def crosswise_over_upright_width(found: Extraction) -> float:
    """The ratio of their median widths. A shadow inside the outlines would widen one kind only."""
    spans = np.array([np.ptp(outline, axis=0) for outline in found.pictures().outlines])
    is_crosswise, widths = spans[:, 0] > spans[:, 1], found.features.column("width")
    return float(np.median(widths[is_crosswise]) / np.median(widths[~is_crosswise]))


def score_scans(scans: Iterable[SimulatedScan]) -> Counter[str]:
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for scan in scans:
            scan.save(path := Path(folder) / "scan.jpg")
            total += score_file(path, scan.mask)
    return total


def report(title: str, counts: Counter[str]) -> None:
    details = ", ".join(f"{counts[kind]} {kind}" for kind in ("matched", "false", "missed"))
    print(f"{title}: F1 {f1(counts):.4f} ({details})")


def main() -> None:
    report("Sorghum scans (Shrestha et al.)", score_folder(PUBLIC_DATA / "scans" / "sorghum"))
    report("Coffee trays (W. Magalhães)", score_folder(PUBLIC_DATA / "scans" / "coffee-trays"))
    for name, truth in HARD_PICTURES.items():
        found = extract(Source((File(name, PUBLIC_DATA / "scans" / "hard" / name),), dpi=300))
        clumped = sum(one.objects for one in found.excluded if one.reason == "clump")
        print(f"{name}: {len(found.features)} kernels of {truth.kernels}, and {clumped} in clumps")
        if truth.width_mm:
            width_mm, ratio = np.median(found.features.column("width")), crosswise_over_upright_width(found)
            print(f"  {width_mm:.2f} mm wide for {truth.width_mm}; crosswise over upright {ratio:.3f}")
    for title, layout in WHEAT_TRAYS.items():
        trays = (compose_wheat_tray(300, seed, **layout) for seed in SEEDS)
        report(f"Composed trays of touching wheat, {title}", score_scans(trays))
    counts = dict.fromkeys(CLASSES, 10) | {"good": 200}
    for name, rgb in BACKGROUNDS_RGB.items():
        scans = (
            simulate_scan(counts, size_mm=(130, 130), background=rgb, touching=0.97, seed=seed)
            for seed in SEEDS
        )
        report(f"Simulated barley with impurities, 97% touching, on {name}", score_scans(scans))


if __name__ == "__main__":
    main()
