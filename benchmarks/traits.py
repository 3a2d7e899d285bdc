"""How near the traits come to the truth of simulated milled rice, and what real sorted rice gives."""

import tempfile
from pathlib import Path

import numpy as np

from analysis.extraction import File, Source
from analysis.kernels.extraction import extract
from analysis.kernels.traits import measure_traits
from analysis.simulate.milled_rice import simulate_milled_rice
from analysis.traits import TraitInputs, TraitScan, count_unmeasured
from benchmarks.public_data import PUBLIC_DATA

GRAINS_MM = {"long": (6.8, 2.1), "short": (5.0, 2.8)}
BROKEN_PERCENTS = (5, 10, 20, 30, 40)
KERNELS, FIRST_SEED, CHALK_THRESHOLD = 300, 100, 200
COMPARED = ("broken_percent", "length_mm", "thousand_kernel_weight_g", "chalky_percent", "chalkiness_percent")


def traits_of(path: Path, mass_g: float | None = None) -> dict[str, float | None]:
    found = extract(Source((File(path.name, path),)))
    unmeasured = count_unmeasured([(part.reason, part.objects) for part in found.excluded])
    scan = TraitScan(
        found.features, {}, found.details(), unmeasured, mass_g=mass_g, chalk_threshold=CHALK_THRESHOLD
    )
    traits = measure_traits(TraitInputs([scan], measures_chalk=True))
    return {key: trait.value for key, trait in traits.items()}


def report_simulated(folder: Path) -> None:
    print(f"Simulated, {KERNELS} kernels' mass a scan, a tenth touching: measured less true")
    for grain, size_mm in GRAINS_MM.items():
        for seed, percent in enumerate(BROKEN_PERCENTS, FIRST_SEED):
            rice = simulate_milled_rice(
                KERNELS, broken_percent=percent, chalky_percent=20, size_mm=size_mm, seed=seed
            )
            rice.save(folder / "rice.png")
            found = traits_of(folder / "rice.png", rice.mass_g)
            errors = (f"{key} {(found[key] or np.nan) - getattr(rice, key):+.2f}" for key in COMPARED)
            print(f"{grain:>6} grain, {rice.broken_percent:4.1f}% broken:", *errors)


def report_real() -> None:
    print("Real photos, which have no true share")
    for path in sorted((PUBLIC_DATA / "scans" / "rice").glob("*.jpg")):
        found = traits_of(path)
        broken = "withheld" if found["broken_percent"] is None else f"{found['broken_percent']:.1f}%"
        print(f"{path.name:>14}: {found['count']} pieces, broken {broken}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report_simulated(Path(scratch))
    report_real()
