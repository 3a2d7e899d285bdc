"""How soon monitoring catches a fault, how seldom it cries wolf, and what "measure next" gains."""

from collections.abc import Callable

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from analysis.learning.metrics import wilson_interval
from analysis.learning.monitoring import (
    chart_sep,
    classification_cusum,
    comparison_outcome,
    error_rate_difference,
    regression_cusum,
    rmsep_difference,
    run_calibration_tests,
    select_informative_samples,
)
from analysis.learning.training import train
from analysis.pipeline import pipelines
from benchmarks.public_data import PUBLIC_DATA
from benchmarks.spectra_sets import read_set, rmse

RUNS = 4000
PICK_SETS = ("perten-barley", "perten-corn", "perten-wheat", "corn-m5", "wheat-kalivas", "wheat-kernels")
PICK_RUNS = 400
rng = np.random.default_rng(1)


def share(happens: Callable[..., object], *settings: float) -> str:
    return f"{np.mean([bool(happens(*settings)) for _ in range(RUNS)]):.2%}"


def calibration_stopped(samples: int, targets: int, bias: float, values: int) -> bool:
    """The first target has the bias. Each SEP is an estimate from the calibration's samples."""
    seps = [chart_sep(rng.normal(size=samples).std(ddof=1), samples - 1) for _ in range(targets)]
    errors = rng.normal(size=(targets, values))
    errors[0] += bias
    return any(regression_cusum(own / sep, targets).max() >= 1 for own, sep in zip(errors, seps, strict=True))


def classifier_stopped(validated_on: int, calls: int, error: float, samples: int) -> bool:
    """It erred on 5% when it was validated. The error rate of kernels also varies from sample to sample."""
    tolerated = wilson_interval(rng.binomial(validated_on, 0.05), validated_on)[1]
    wrong = rng.binomial(calls, rng.beta(20 * error, 20 * (1 - error), samples))
    return (
        classification_cusum(
            np.full(samples, float(calls)), wrong.astype(float), np.full(samples, tolerated)
        ).max()
        >= 1
    )


def calibration_recommended(groups: int, ratio: float, drift: float = 0) -> bool:
    """Half of the champion's error variance is the lab's, which the challenger shares."""
    lab, old, new = rng.normal(0, np.sqrt([[0.5], [0.5], [max(ratio**2 - 0.5, 0)]]), (3, groups))
    return comparison_outcome([rmsep_difference(lab, old + drift, new, np.arange(groups))]) == "better"


def classifier_recommended(groups: int, ratio: float) -> bool:
    old, new = rng.random((2, groups)) < [[0.2], [0.2 * ratio]]
    return (
        comparison_outcome([error_rate_difference(np.zeros(groups), old, new, np.arange(groups))]) == "better"
    )


def simulated() -> None:
    for samples, targets in ((20, 1), (60, 1), (60, 3), (150, 1)):
        print(
            f"Calibration of {samples} samples, {targets} targets: "
            "a bias of 1.5 SEP caught within 20 values "
            f"{share(calibration_stopped, samples, targets, 1.5, 20)}, "
            f"healthy seasons of 200 stopped {share(calibration_stopped, samples, targets, 0, 200)}"
        )
    for name, validated_on, calls, samples in (("Flour", 60, 1, 30), ("Kernels", 1000, 300, 10)):
        print(
            f"{name}: errors up from 5% to 50% caught within {samples} samples "
            f"{share(classifier_stopped, validated_on, calls, 0.5, samples)}, "
            f"healthy seasons of 200 stopped {share(classifier_stopped, validated_on, calls, 0.05, 200)}"
        )
    for name, recommended in (
        ("calibration", calibration_recommended),
        ("classifier", classifier_recommended),
    ):
        for groups in (8, 20, 60):
            shares = (f"×{ratio} {share(recommended, groups, ratio)}" for ratio in (0.75, 1, 1.1, 1.25, 1.5))
            print(f"Challenger {name} recommended on {groups} groups, by its true error:", ", ".join(shares))
    for groups in (8, 20, 60):
        recommended_share = share(calibration_recommended, groups, 1, 2)
        print(f"A sound challenger against a bias of 2 SEP, on {groups} groups: {recommended_share}")


def real_drift() -> None:
    spectra = pipelines()["spectra"]
    training, test = read_set(PUBLIC_DATA, "corn-m5")
    for recipe in ("auto", "plsr"):
        model = train(spectra, training, recipe)
        own, *other = (
            ~model.predict(rows.features, rows.names).in_domain
            for rows in (test, *read_set(PUBLIC_DATA, "corn-mp5"))
        )
        print(
            f"corn-m5, {recipe}: out of domain are {np.concatenate(other).mean():.0%} of corn-mp5 "
            f"and {own.mean():.0%} of its own test rows"
        )

    training, test = read_set(PUBLIC_DATA, "wheat-kernels")
    model = train(spectra, training, "plsr")
    (figures,), predicted = model.report["regression"], model.predict(test.features, test.names)
    for which, rows in (("test rows", np.ones(len(test), bool)), ("of them in domain", predicted.in_domain)):
        pair = test.values[rows, 0], predicted.values[rows, 0]
        tests = run_calibration_tests(*pair, figures["secv"], figures["secv_freedom"])
        print(
            f"wheat-kernels, plsr, {tests.n} {which}: bias {tests.bias:+.3f}, "
            f"limit {tests.bias_limit:.3f}, fails {tests.failed}"
        )


def gain_of_picks(name: str) -> float:
    """The RMSEP on the test rows after 15 + 15 picks, over that after 15 + 15 random samples."""
    training, test = read_set(PUBLIC_DATA, name)
    X, y = training.features.values.astype(np.float64), training.values

    def rmsep(rows: np.ndarray) -> list[np.ndarray]:
        fits = (PLSRegression(10).fit(X[rows], column) for column in y[rows].T)
        return [
            rmse(truth, fit.predict(test.features.values))
            for fit, truth in zip(fits, test.values.T, strict=True)
        ]

    picked, random = [], []
    for _ in range(PICK_RUNS):
        first, rest = np.split(rng.permutation(len(X)), [15])
        picked.append(rmsep(np.r_[first, rest[select_informative_samples(X[first], X[rest], 15)]]))
        random.append(rmsep(np.r_[first, rest[:15]]))
    return float(np.mean(np.mean(picked, axis=0) / np.mean(random, axis=0)))


def main() -> None:
    simulated()
    real_drift()
    gains = {name: gain_of_picks(name) for name in PICK_SETS}
    each = ", ".join(f"{name} {gain:.2f}" for name, gain in gains.items())
    print(f"Measure next, RMSEP over that of random picks: {np.mean(list(gains.values())):.2f} ({each})")


if __name__ == "__main__":
    main()
