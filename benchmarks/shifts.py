"""Simulated: correcting and retraining after a bias, and intervals from few groups."""

import numpy as np

from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.monitoring import bias_onset, chart_sep, comparison_outcome, rmsep_difference
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from analysis.spectra.bands import band_columns

SEEDS = range(20)
BIAS = 1.1
# The first sample that is: checked, biased, new since the correction, and only tested on.
CHECKED, CHANGED, LATER, TESTED, COUNT = 40, 70, 83, 100, 300


def wheat_dataset(seed: int, offsets: np.ndarray, groups: np.ndarray) -> Dataset:
    wheat = simulate_wheat(len(offsets), seed=seed)
    features = Features(wheat.absorbance.astype(np.float32), band_columns(WAVELENGTHS_NM))
    return Dataset(features, [Target("protein")], wheat.protein + offsets, groups, np.arange(len(groups)))


def after_a_bias(seed: int) -> dict[str, float]:
    """Correct, compare and retrain with all samples, and with those since the estimated onset."""
    rows = np.arange(COUNT)
    data = wheat_dataset(seed, BIAS * (rows >= CHANGED), rows)

    def fit(start: int, stop: int) -> tuple[np.ndarray, float]:
        model = train(pipelines()["spectra"], data.take(rows[start:stop]), "plsr")
        (figures,) = model.report["regression"]
        errors = (data.values - model.predict(data.features, data.names).values)[:, 0]
        return errors, chart_sep(figures["secv"], figures["secv_freedom"])

    errors, sep = fit(0, CHECKED)
    onset = CHECKED + (bias_onset(errors[CHECKED:LATER] / sep) or 0)
    found = {"onset exact": float(onset == CHANGED), "onset within one": float(abs(onset - CHANGED) <= 1)}
    right = errors[CHANGED:LATER].mean()
    for name, start in (("all", 0), ("since", onset)):
        found[f"correction, {name}"] = errors[max(start, LATER - 20) : LATER].mean()
        new = np.r_[max(start, CHECKED) : CHANGED, LATER:TESTED]
        difference = rmsep_difference(errors[new], 0 * new, np.full(len(new), right), new)
        found[f"right correction recommended, {name}"] = comparison_outcome([difference]) == "better"
        found[f"RMSEP after retraining, {name}"] = np.sqrt(np.mean(fit(start, TESTED)[0][TESTED:] ** 2))
    return found


def coverage(seed: int, groups: int = 3, size: int = 12) -> float:
    """Return the share of new groups' values in their 95% intervals. A group shares an offset (SD 1)."""
    group = np.r_[np.repeat(np.arange(groups), size), groups + np.arange(200)]
    data = wheat_dataset(seed, np.random.default_rng([seed, 1]).normal(0, 1, group.max() + 1)[group], group)
    model, new = train(pipelines()["spectra"], data.take(group < groups), "plsr"), data.take(group >= groups)
    predicted = model.predict(new.features, new.names)
    return float(np.mean((predicted.low <= new.values) & (new.values <= predicted.high)))


def main() -> None:
    runs = [after_a_bias(seed) for seed in SEEDS]
    for name in runs[0]:
        values = np.array([run[name] for run in runs], float)
        print(f"{name}: mean {values.mean():.2f}, from {values.min():.2f} to {values.max():.2f}")
    print(f"Coverage with 3 groups: {np.mean([coverage(seed) for seed in range(60)]):.1%}")


if __name__ == "__main__":
    main()
