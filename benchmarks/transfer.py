"""Transfer with ten standards, against a full recalibration, on the test rows of the public instruments."""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from analysis.learning.dataset import Dataset
from analysis.learning.model import Model
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.spectra.standards import Standards, rank_standards
from analysis.spectra.transfer import prepare_transfer, train_transferred
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.spectra_sets import read_set, rmse

PAIRS = (
    ("instruments", "wheat-a1", "wheat-a2"),
    ("instruments", "wheat-a1", "wheat-a3"),
    ("spectra", "corn-m5", "corn-mp5"),
)
BAD_SCANS = {"wheat-a2": "20140190"}  # it must be withheld, so it has no error to count
STANDARDS = 10


class Outcome(NamedTuple):
    ratio: float  # of RMSEP to a full recalibration's; the geometric mean over targets
    covered: float
    flagged: float


def score(model: Model, test: Dataset, recalibrated: np.ndarray) -> Outcome:
    predicted = model.predict(test.features, test.names)
    covered = (predicted.low <= test.values) & (test.values <= predicted.high)
    ratio = gmean(rmse(test.values, predicted.values) / recalibrated)
    return Outcome(ratio, covered.mean(), 1 - predicted.in_domain.mean())


def picked_rows(model: Model, training: Dataset) -> np.ndarray:
    """The standards that the product would propose from the training rows."""
    predicted = model.predict(training.features, training.names)
    usual = np.flatnonzero(predicted.in_domain)
    spectra = training.features.values[usual].astype(np.float64)
    return usual[rank_standards(spectra, predicted.values[usual])[:STANDARDS]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1, help="sets of standards chosen at random")
    draws = parser.parse_args().draws
    spectra = pipelines()["spectra"]
    outcomes: dict[str, list[Outcome]] = {}
    print(f"{'':22} {'standards':10} {'RMSEP ratio':>11} {'covered':>8} {'flagged':>8}")
    for folder, old_name, new_name in PAIRS:
        old, _ = read_set(PUBLIC_DATA, old_name, folder)
        new, all_test = read_set(PUBLIC_DATA, new_name, folder)
        is_bad = all_test.names == BAD_SCANS.get(new_name)
        test, source = all_test.take(~is_bad), train(spectra, old)
        recalibrated = rmse(test.values, train(spectra, new).predict(test.features, test.names).values)
        chosen = [("picked", picked_rows(source, old))]
        chosen += [
            ("random", np.random.default_rng(seed).permutation(len(old))[:STANDARDS]) for seed in range(draws)
        ]
        pair = f"{old_name} → {new_name}"
        for how, rows in [("none", None), *chosen]:
            model = source
            if rows is not None:
                standards = Standards(old.names[rows], old.features.take(rows), new.features.take(rows))
                model = train_transferred(prepare_transfer(old, standards))
                assert not model.predict(all_test.features, all_test.names).in_domain[is_bad].any()
            outcomes.setdefault(how, []).append(one := score(model, test, recalibrated))
            print(
                f"{pair:22} {how:10} {one.ratio:11.3f} {one.covered:8.1%} {one.flagged:8.1%}",
                flush=True,
            )
    for how, own in outcomes.items():
        ratios, covered, flagged = np.transpose(own)
        print(f"{'all':22} {how:10} {gmean(ratios):11.3f} {covered.mean():8.1%} {flagged.mean():8.1%}")


if __name__ == "__main__":
    main()
