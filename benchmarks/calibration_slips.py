"""What slips in the training rows cost `auto` on the test rows of the public spectra."""

import numpy as np
from scipy.stats import gmean

from analysis.learning.estimator import Regressor
from analysis.spectra.auto import Auto
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.spectra_sets import SETS, read_set, rmse

SEEDS = 8


class Unscreened(Auto):
    screen = Regressor.screen


def add_slips(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Swap two pairs, move a decimal point and spoil a scan, all at random. Also returns their six rows."""
    rng = np.random.default_rng(seed)
    X, y, rows = X.copy(), y.copy(), rng.permutation(len(X))[:7]
    typo, scan, other = rows[4:]
    y[rows[:4]] = y[rows[[1, 0, 3, 2]]]
    y[typo] *= (10, 0.1)[seed % 2]
    noise = rng.normal(0, 0.1 * X.std(axis=0).mean(), X.shape[1])
    another_sample, reversed_bands, noisy, badly_packed = (
        X[other],
        X[scan, ::-1],
        X[scan] + noise,
        1.5 * X[scan] + 0.1,
    )
    X[scan] = (another_sample, reversed_bands, noisy, badly_packed)[seed // 2 % 4]
    return X, y, rows[:6]


def main() -> None:
    with_slips, when_clean, found, others = {}, [], [], []
    print(
        f"{'set':14} {'target':9} {'rows':>5} {'RMSEP':>7} {'unscreened':>10} {'with slips, as a ratio':>22}"
    )
    for name, folder in (*((name, "spectra") for name in SETS), ("wheat-a1", "instruments")):
        training, test = read_set(PUBLIC_DATA, name, folder)
        X, y = training.features.values, training.values
        clean, unscreened = (
            rmse(test.values, recipe().fit(X, y).predict(test.features.values))
            for recipe in (Auto, Unscreened)
        )
        when_clean += list(clean / unscreened)
        ratios = []
        for seed in range(SEEDS):
            *spoiled, rows = add_slips(X, y, seed)
            fit = Auto().fit(*spoiled)
            ratios.append(rmse(test.values, fit.predict(test.features.values)) / clean)
            named = fit.screening_.ignored.sum(axis=1) > 0
            found.append(named[rows].sum())
            others.append(named.sum() - found[-1])
        with_slips[name] = gmean(ratios)
        for target, *figures in zip(test.targets, clean, unscreened, with_slips[name], strict=True):
            print(f"{name:14} {target.name:9} {len(X):5}", "{:7.4f} {:10.4f} {:22.3f}".format(*figures))

    overall = gmean(np.concatenate(list(with_slips.values())))
    rest = gmean(np.concatenate([ratios for name, ratios in with_slips.items() if name != "corn-m5"]))
    print(f"RMSEP with slips over the clean one: {overall:.3f}; without corn-m5, {rest:.3f}")
    print(f"Clean RMSEP over that with no screening: {gmean(when_clean):.3f}")
    print(f"Named in a fit: {np.mean(found):.1f} of the 6 rows with a slip, and {np.mean(others):.1f} others")


if __name__ == "__main__":
    main()
