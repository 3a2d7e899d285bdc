"""`auto` on the test rows of the public spectra, against plain PLSR and the published results."""

import numpy as np
from scipy.stats import gmean
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold

from analysis.learning.dataset import Dataset
from analysis.learning.training import train
from analysis.pipeline import pipelines
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.spectra_sets import PUBLISHED, SETS, read_set, rmse


def plain_plsr(training: Dataset, test: Dataset, target: int) -> float:
    search = GridSearchCV(
        PLSRegression(),
        {"n_components": range(1, 21)},
        cv=KFold(10, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
    )
    search.fit(training.features.values, training.values[:, target])
    return float(rmse(test.values[:, target], search.predict(test.features.values)))


def main() -> None:
    spectra = pipelines()["spectra"]
    to_plain, to_published, covered, models = {}, [], [], {}
    print(f"{'set':14} {'target':9} {'auto':>7} {'PLSR':>7} {'published':>9} {'covered':>8} {'in domain':>9}")
    for name in SETS:
        training, test = read_set(PUBLIC_DATA, name)
        models[name] = train(spectra, training)
        predicted = models[name].predict(test.features, test.names)
        inside = (predicted.low <= test.values) & (test.values <= predicted.high)
        covered += inside.ravel().tolist()
        for place, (target, error) in enumerate(
            zip(test.targets, rmse(test.values, predicted.values), strict=True)
        ):
            plain = plain_plsr(training, test, place)
            to_plain[name, target.name] = error / plain
            _, published = PUBLISHED.get((name, target.name), (None, None))
            to_published += [error / published] if published else []
            print(
                f"{name:14} {target.name:9} {error:7.4f} {plain:7.4f} {published or '':>9} "
                f"{inside[:, place].mean():8.0%} {predicted.in_domain.mean():9.0%}"
            )

    # A few of corn-m5's bands give its lab values almost exactly, which dominates a geometric mean.
    others = [ratio for (name, _), ratio in to_plain.items() if name != "corn-m5"]
    print(f"RMSEP over PLSR's: {gmean(list(to_plain.values())):.3f}; without corn-m5, {gmean(others):.3f}")
    print(f"RMSEP over the published: {gmean(to_published):.3f}")
    print(f"95% intervals cover {np.mean(covered):.1%} of {len(covered)}")
    other_instrument = read_set(PUBLIC_DATA, "corn-mp5")
    in_domain = [models["corn-m5"].predict(part.features, part.names).in_domain for part in other_instrument]
    print(f"The corn-m5 model flags {1 - np.concatenate(in_domain).mean():.0%} of corn-mp5")
    for figures in train(spectra, read_set(PUBLIC_DATA, "rice-scans")[0]).report["regression"]:
        print(f"rice-scans, {figures['target']}: {figures['verdict']}")


if __name__ == "__main__":
    main()
