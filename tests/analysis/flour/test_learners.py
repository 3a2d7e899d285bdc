import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from analysis.flour.c45 import Node, TreeBuilder, learn_tree, pessimistic_errors
from analysis.flour.recipes import fit_c45, fit_knn, fit_svm


def problem(classes):
    X, y = make_classification(400, 55, n_informative=20, n_classes=classes, scale=None, random_state=0)
    return X[:300], y[:300], X[300:]


def written(node):
    if not node.branches:
        return node.counts.tolist()
    return (node.column, node.threshold, *map(written, node.branches))


def test_the_tree_for_iris_is_the_one_that_j48_is_known_for():
    X, y = load_iris(return_X_y=True)
    length, width = 2, 3
    assert written(learn_tree(X, y)) == (
        width,
        0.6,
        [50, 0, 0],
        (width, 1.7, (length, 4.9, [0, 47, 1], (width, 1.5, [0, 0, 3], [0, 2, 1])), [0, 1, 45]),
    )
    assert (fit_c45(X, y, 0)(X).argmax(axis=1) == y).sum() == 147


@pytest.mark.parametrize(("rows", "rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_a_pure_leaf_is_charged_as_in_quinlans_example(rows, rate):
    assert pessimistic_errors(np.array([rows, 0])) / rows == pytest.approx(rate, abs=5e-4)


def test_pruning_raises_a_branch_whose_test_serves_all_rows():
    X = np.column_stack([np.arange(40) % 10, np.arange(40)]).astype(float)
    y, unknown = (X[:, 1] > 19).astype(np.intp), Node(np.zeros(2, int))
    useful = Node(unknown.counts, 1, 19, (unknown, unknown))
    needless = Node(unknown.counts, 0, 8, (useful, unknown))
    assert written(TreeBuilder(X, y).prune(needless, np.arange(40))) == (1, 19, [20, 0], [0, 20])


def test_noise_gives_a_single_leaf():
    rng = np.random.default_rng(0)
    assert not learn_tree(rng.normal(size=(300, 3)), rng.integers(2, size=300)).branches


@pytest.mark.parametrize("classes", [2, 4])
def test_neighbours_match_scikit_learn_on_columns_scaled_to_their_range(classes):
    X, y, new = problem(classes)
    theirs = make_pipeline(MinMaxScaler(), KNeighborsClassifier(5)).fit(X, y)
    np.testing.assert_allclose(fit_knn(X, y, 0)(new), theirs.predict_proba(new))


@pytest.mark.parametrize("classes", [2, 4])
def test_support_vectors_match_libsvm_on_standardised_columns(classes):
    X, y, new = problem(classes)
    mean, deviation = X.mean(axis=0), X.std(axis=0, ddof=1)
    theirs = SVC(kernel="poly", gamma=0.02, degree=3).fit((X - mean) / deviation, y)
    called = fit_svm(X, y, 0)(new).argmax(axis=1)
    np.testing.assert_array_equal(called, theirs.predict((new - mean) / deviation))
