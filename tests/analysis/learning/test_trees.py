import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from analysis.learning.steps import Trees, softmax, trees_from_boosting, trees_from_forest


@pytest.mark.parametrize("classes", [2, 4])
def test_frozen_trees_agree_with_scikit_learn(classes):
    X, y = make_classification(400, n_informative=5, n_classes=classes, random_state=0)
    X = X.astype(np.float32).astype(np.float64)
    booster = HistGradientBoostingClassifier(max_iter=8).fit(X[:200], y[:200])
    forest = RandomForestClassifier(8, random_state=0).fit(X[:200], y[:200])
    np.testing.assert_allclose(softmax(trees_from_boosting(booster)(X)), booster.predict_proba(X))
    np.testing.assert_allclose(trees_from_forest(forest.estimators_)(X), forest.predict_proba(X))


def test_a_tree_with_a_loop_is_refused():
    with pytest.raises(ValueError, match="never reach a leaf"):
        Trees(
            np.zeros(1), np.zeros(2), np.zeros(2), np.array([[1, 1], [0, 0]]), np.zeros((2, 1)), np.zeros(1)
        )
