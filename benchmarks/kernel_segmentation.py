"""How well kernels are found with default settings: F1, where a match needs an IoU over 0.5.

Only measured objects count as found, as in the masks that `measure --masks` writes. So a kernel that is
excluded for any reason, even for being cut by the border, is a miss.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.extraction import File, Source
from analysis.kernels.extraction import extract
from analysis.simulate.barley import CLASSES, SimulatedScan, simulate_scan
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.trays import BLACK_CLOTH_RGB, compose_wheat_tray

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
    return count_matches(extract(Source((File(path.name, path),))).mask(), truth)


def score_sorghum(folder: Path) -> Counter[str]:
    total: Counter[str] = Counter()
    for path in sorted(folder.glob("*.jpg")):
        truth = cv2.imread(str(path.with_suffix(".truth.png")), cv2.IMREAD_UNCHANGED)
        total += score_file(path, np.asarray(truth, np.uint16))
    return total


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
    report("Sorghum scans (Shrestha et al.)", score_sorghum(PUBLIC_DATA / "scans" / "sorghum"))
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
