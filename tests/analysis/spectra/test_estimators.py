"""Each regression and pretreatment against an independent implementation or a published result."""

import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVR

from analysis.errors import BadInputError
from analysis.learning.splits import group_folds
from analysis.spectra.auto import Auto
from analysis.spectra.networks import Bpnn, Cnn
from analysis.spectra.plsr import Plsr, PlsrMulti
from analysis.spectra.relevance import band_relevance
from analysis.spectra.ridge import Ridge
from analysis.spectra.steps import Msc, SavitzkyGolay
from analysis.spectra.svr import Svr, SvrMulti, solve_svr
from benchmarks.spectra_sets import PUBLISHED, read_set, rmse


def mixtures(rows, bands=30, seed=0):
    """Centred spectra of four substances, and the amounts of two."""
    rng = np.random.default_rng(seed)
    amounts = rng.normal(size=(rows, 4))
    X = amounts @ np.sin(np.outer([1, 2, 3, 5], np.linspace(0, 4, bands))) + rng.normal(
        0, 0.05, (rows, bands)
    )
    return X - X.mean(axis=0), amounts[:, :2] + rng.normal(0, 0.05, (rows, 2))


@pytest.mark.parametrize(("name", "target"), PUBLISHED)
def test_plsr_reproduces_the_published_error(public_data, name, target):
    options, published = PUBLISHED[name, target]
    training, test = read_set(public_data, name)
    predicted = Plsr(**options).fit(training.features.values, training.values).predict(test.features.values)
    place = [one.name for one in test.targets].index(target)
    assert rmse(test.values, predicted)[place] == pytest.approx(published, abs=1e-4)


def test_shared_components_are_scikit_learns():
    X, y = mixtures(50)
    theirs = PLSRegression(3, tol=1e-20, max_iter=5000).fit(X, y).predict(X)
    np.testing.assert_allclose(PlsrMulti(components=3).fit(X, y).predict(X), theirs, atol=1e-6)


def test_plsr_takes_the_components_with_the_least_grouped_error():
    X, y = mixtures(60)
    X, y, groups = X / X.std(axis=0), y[:, 0], np.arange(60) // 3
    folds = {"groups": group_folds(groups, 10, 0), "cv": LeaveOneGroupOut()}
    errors = [
        rmse(y, cross_val_predict(PLSRegression(count, scale=False), X, y, **folds)) for count in range(1, 21)
    ]
    assert Plsr().fit(X, y, groups).choices_ == [f"{np.argmin(errors) + 1} components"]


@pytest.mark.parametrize(("rows", "group_size"), [(20, 1), (50, 3), (150, 50), (330, 110)])
def test_held_out_errors_are_those_of_refitting_without_each_group(rows, group_size):
    X, y = mixtures(rows)
    groups, fitted = np.arange(rows) // group_size, Ridge.linear(X)
    refits = cross_val_predict(PlainRidge(fitted.penalties[15]), X, y, groups=groups, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(fitted.held_out_errors(y, groups)[:, 15], y - refits, atol=1e-6)


@pytest.mark.parametrize("shape", ["linear", "rbf", "poly"])
def test_support_vector_regression_is_libsvms(shape):
    X, y = mixtures(60)
    fitted = Ridge.linear(X[:50]) if shape == "linear" else Ridge.kernel(X[:50], shape, 1.0)
    gamma = 1 / X[:50].var(axis=0).sum()
    theirs = SVR(kernel=shape, gamma=gamma, coef0=1, C=2, epsilon=0.05, tol=1e-6).fit(X[:50], y[:50, 0])
    ours = solve_svr(fitted, y[:50, 0], c=2, epsilon=0.05, penalty=0.04)
    np.testing.assert_allclose(ours(X)[:, 0], theirs.predict(X), atol=0.01)


def test_joint_tuning_gives_every_target_one_kernel():
    X, y = mixtures(80)
    y[:, 1] = np.sin(2 * y[:, 1])
    kernels = [{choice.split()[0] for choice in recipe().fit(X, y).choices_} for recipe in (Svr, SvrMulti)]
    assert [len(chosen) for chosen in kernels] == [2, 1]


def test_with_many_rows_a_kernel_keeps_few_landmarks_and_its_accuracy(monkeypatch):
    X, y = mixtures(400)
    monkeypatch.setattr("analysis.spectra.ridge.MAX_LANDMARKS", 80)
    fitted, y = Ridge.kernel(X[:300], "rbf", 0.1), y**2
    penalties, _ = fitted.tune(y[:300], np.arange(300))
    step = fitted.step(fitted.solve(y[:300], penalties), y[:300].mean(axis=0))
    assert len(fitted.similarity.landmarks) == 80
    assert (rmse(y[300:], step(X[300:])) < 0.2 * y.std(axis=0)).all()


@pytest.mark.parametrize("recipe", [Auto, Svr, Bpnn, Cnn])
def test_a_curved_relation_is_learned_better_than_by_plsr(recipe):
    X, y = mixtures(250)
    y = y[:, :1] + 0.4 * y[:, :1] ** 2
    ours, linear = (rmse(y[150:], one().fit(X[:150], y[:150]).predict(X[150:])) for one in (recipe, Plsr))
    assert ours < 0.6 * linear


def test_a_seed_repeats_a_network():
    X, y = mixtures(30)
    first, again, other = (Cnn(seed).fit(X, y[:, 0]).predict(X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("rows", [40, 150])
def test_relevance_falls_on_the_bands_that_matter(rows):
    X = np.random.default_rng(0).normal(size=(rows, 80))
    y = X[:, 10] - X[:, 55] + np.random.default_rng(1).normal(0, 0.05, rows)
    assert set(band_relevance(X, y / y.std()).argsort()[-2:]) == {10, 55}


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_savitzky_golay_is_scipys(derivative):
    X, _ = mixtures(3)
    np.testing.assert_allclose(
        SavitzkyGolay(9, derivative)(X), savgol_filter(X, 9, 2, derivative), atol=1e-10
    )


def test_extended_msc_undoes_gain_and_a_curved_baseline():
    position = np.linspace(0, 1, 40)
    reference = np.sin(9 * position)
    scattered = 1.7 * reference + 0.3 - position + 2 * position**2
    np.testing.assert_allclose(Msc(reference, degree=2)(scattered[None])[0], reference, atol=1e-10)


@pytest.mark.parametrize(
    ("estimator", "bands", "cause"),
    [(Plsr(window=8), 30, "odd"), (Plsr(window=31), 30, "at most 30"), (Cnn(), 18, "19 bands")],
)
def test_too_few_bands_or_an_even_window_is_refused(estimator, bands, cause):
    with pytest.raises(BadInputError, match=cause):
        estimator.fit(*mixtures(20, bands))


@pytest.mark.parametrize("shape", ["rbf", "matern", "poly"])
def test_landmarks_that_span_the_rows_give_the_exact_kernel_fit(shape, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(20, 5)), 4, axis=0), rng.normal(size=(80, 1))
    exact = Ridge.kernel(X, shape, 0.5)
    monkeypatch.setattr("analysis.spectra.ridge.MAX_LANDMARKS", 40)
    fits = [
        ridge.step(ridge.solve(y, np.array([0.1])), y.mean(axis=0))(X + 0.1)
        for ridge in (exact, Ridge.kernel(X, shape, 0.5))
    ]
    np.testing.assert_allclose(*fits, atol=1e-7)
