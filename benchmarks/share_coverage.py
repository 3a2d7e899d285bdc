"""How often the contamination table's intervals hold the truth, for a model with no validation scores.

Run `python -m benchmarks.share_coverage [LOTS]`. Labels are taken to be right, and the classifier errs in
the lot as it did in validation, so this checks the statistics and says nothing of any real model.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.review import audit_mask
from analysis.learning.contamination.scanned import LARGE_RANDOM_SAMPLE
from analysis.learning.contamination.shares import UNKNOWN, Contamination, Fraction, Kernels
from analysis.learning.contamination.table import estimate_contamination
from benchmarks.timing import best_seconds

SOUND = 0
KERNELS = 2500
LEAST_COVERAGE = 0.93
WIDEST_POINTS = {("two classes", "before review"): 5.0, ("two classes", "flagged and 300 at random"): 1.7}


@dataclass(frozen=True)
class Design:
    name: str
    rates: NDArray[np.float64]  # [true][called]
    validated: list[int]  # held-out kernels of each class
    class_masses: NDArray[np.float64]
    most_defects: float = 0.02
    # For each fraction: its share of the mass and of the scanned kernels, and how defects gather in it.
    fractions: tuple[tuple[float, float, float], ...] = ((1, 1, 1),)


def designs() -> list[Design]:
    binary = np.array([[0.95, 0.05], [0.05, 0.95]])
    many = np.full((11, 11), 0.004)
    many[1:, SOUND], many[4, 5], many[5, 4] = 0.08, 0.2, 0.2
    np.fill_diagonal(many, 0)
    np.fill_diagonal(many, 1 - many.sum(axis=1))
    masses = np.array([1, 0.9, 0.45, 0.85, 1, 1, 1.1, 0.9, 0.7, 2, 1.3])
    sieves = ((0.55, 0.35, 0.6), (0.33, 0.35, 1), (0.09, 0.2, 2), (0.03, 0.1, 6))
    return [
        Design("two classes", binary, [200, 200], np.ones(2)),
        Design("few defects validated", binary, [380, 20], np.array([1, 0.5])),
        Design("11 classes, 4 fractions", many, [600] + [40] * 10, masses, 0.08, sieves),
    ]


class Lot:
    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.rng = rng
        classes = len(design.rates)
        self.sieve_masses, scanned, gathering = np.array(design.fractions, float).T
        defects = rng.uniform(0.002, design.most_defects) * rng.dirichlet(np.ones(classes - 1))
        mixes = np.outer(gathering, defects)
        mixes = np.column_stack([1 - mixes.sum(axis=1), mixes])
        by_mass = mixes * design.class_masses
        self.true_shares = self.sieve_masses @ (by_mass / by_mass.sum(axis=1, keepdims=True))
        self.fraction = self._draw(np.tile(scanned, (KERNELS, 1)))
        self.truth = self._draw(mixes[self.fraction])
        self.calls = self._draw(design.rates[self.truth])
        self.sizes = (design.class_masses[self.truth] * rng.lognormal(0, 0.15, KERNELS)) ** (2 / 3)
        # Wrong calls are the less certain ones, which is what makes targeted labels untypical.
        self.certainty = rng.beta(np.where(self.calls == self.truth, 30, 3), 1.2)
        self.keys = rng.random(KERNELS)
        self.confusion = rng.multinomial(design.validated, design.rates)

    def _draw(self, chances: NDArray[np.float64]) -> NDArray[np.int_]:
        return np.asarray((self.rng.random((KERNELS, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1))

    def table(self, labelled: NDArray[np.bool_], with_model: bool = True) -> Contamination:
        labels, audit = np.where(labelled, self.truth, UNKNOWN), audit_mask(self.keys, labelled)
        fractions = []
        for index, mass in enumerate(self.sieve_masses):
            rows = self.fraction == index
            calls = self.calls[rows] if with_model else None
            kernels = Kernels(self.sizes[rows], labels[rows], audit[rows], calls, self.confusion)
            fractions.append(Fraction(mass, kernels))
        return estimate_contamination(fractions, len(self.confusion), SOUND)

    def stages(self) -> Iterator[tuple[str, Contamination]]:
        flagged, nothing = self.calls != SOUND, np.zeros(KERNELS, bool)
        audit = self.keys.argsort().argsort() < LARGE_RANDOM_SAMPLE
        yield "before review", self.table(nothing)
        yield (
            "the surer half of the flagged",
            self.table(flagged & (self.certainty > np.median(self.certainty[flagged]))),
        )
        yield "flagged and 300 at random", self.table(flagged | audit)
        yield "all labelled", self.table(~nothing)
        yield "flagged only", self.table(flagged)
        spotted = (self.truth != SOUND) & (self.rng.random(KERNELS) < 0.5)
        yield "no model, random and by hand", self.table(audit | spotted, with_model=False)


def check(design: Design, lots: int) -> bool:
    """Print coverage and mean width by mass, for all defects together and for single classes."""
    rng = np.random.default_rng(0)
    results = defaultdict(list)
    for _ in range(lots):
        lot = Lot(design, rng)
        for stage, table in lot.stages():
            pairs = zip(table.whole.by_mass, lot.true_shares, strict=True)
            cells = [(s.low <= true <= s.high, s.high - s.low) if s else (0, 1) for s, true in pairs]
            results[stage].append([*cells[SOUND], *np.mean(cells[1:], axis=0)])
    seconds = best_seconds(lambda: lot.table(lot.keys < 0.05), repeats=10)
    print(f"\n{design.name}: {lots} simulated lots, {1000 * seconds:.1f} ms a table")
    print(f"{'':30}{'all defects':>24}{'each class':>24}")
    passed = True
    for stage, rows in results.items():
        coverage, width, class_coverage, class_width = np.mean(rows, axis=0)
        met = min(coverage, class_coverage) >= LEAST_COVERAGE
        met &= 100 * width <= WIDEST_POINTS.get((design.name, stage), 100)
        passed &= met
        print(
            f"{stage:30}{coverage:11.1%}{100 * width:6.2f} points{class_coverage:11.1%}"
            f"{100 * class_width:6.2f} points{'' if met else '  MISSED'}"
        )
    return passed


if __name__ == "__main__":
    verdicts = [check(design, int(sys.argv[1]) if sys.argv[1:] else 1000) for design in designs()]
    sys.exit(not all(verdicts))
