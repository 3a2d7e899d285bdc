"""`auto` against PLSR by nested cross-validation on training rows alone, at full size and with 60 rows.

Judge a change to `auto` here, so that the test rows of `calibration_accuracy` stay unseen.
"""

import numpy as np
from scipy.stats import gmean

from analysis.learning.dataset import Dataset
from analysis.learning.estimator import Regressor
from analysis.spectra.auto import Auto
from analysis.spectra.plsr import Plsr
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.spectra_sets import SETS, read_set

FOLDS = 6
FEW_ROWS = 60


def splits(count: int) -> dict[str, list[np.ndarray]]:
    """Masks of the rows to fit on. The others are predicted."""
    rng = np.random.default_rng(0)
    folds = rng.permutation(count) % FOLDS
    few = [rng.permutation(count) < FEW_ROWS for _ in range(FOLDS)] if count > FEW_ROWS else []
    return {"full size": [folds != fold for fold in range(FOLDS)], f"{FEW_ROWS} rows": few}


def held_out_rmse(recipe: Regressor, dataset: Dataset, masks: list[np.ndarray]) -> np.ndarray:
    X, y = dataset.features.values, dataset.values
    errors = np.concatenate([y[~rows] - recipe.fit(X[rows], y[rows]).predict(X[~rows]) for rows in masks])
    return np.sqrt(np.mean(errors**2, axis=0))


def main() -> None:
    ratios: dict[str, list[float]] = {}
    sets = [(name, "spectra") for name in SETS if name != "corn-m5"]
    for name, folder in (*sets, ("wheat-a1", "instruments"), ("wheat-a3", "instruments")):
        training, _ = read_set(PUBLIC_DATA, name, folder)
        for size, masks in splits(len(training)).items():
            if masks:
                auto, plsr = (held_out_rmse(recipe, training, masks) for recipe in (Auto(), Plsr()))
                ratios.setdefault(size, []).extend(auto / plsr)
                print(f"{name:14} {size:10}", *(f"{ratio:6.3f}" for ratio in auto / plsr))
    for size, values in ratios.items():
        print(f"RMSE over PLSR's, {size}: {gmean(values):.3f}")


if __name__ == "__main__":
    main()
