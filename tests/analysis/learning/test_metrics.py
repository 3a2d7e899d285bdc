import numpy as np
import pytest
from sklearn import metrics

from analysis.learning.dataset import Target
from analysis.learning.metrics import classification_figures, grouped_rate, wilson_interval


def test_figures_agree_with_scikit_learn():
    truth, called = np.random.default_rng(0).integers(3, size=(2, 200))
    result = classification_figures(Target("defect", classes=("a", "b", "c")), truth, called, np.arange(200))
    precision, recall, _, support = metrics.precision_recall_fscore_support(truth, called)
    assert result["confusion"] == metrics.confusion_matrix(truth, called).tolist()
    assert [one["precision"]["value"] for one in result["classes"]] == pytest.approx(precision)
    assert [one["recall"]["value"] for one in result["classes"]] == pytest.approx(recall)
    assert [one["recall"]["n"] for one in result["classes"]] == support.tolist()
    assert result["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, called))


def test_independent_rows_get_wilsons_interval():
    result = grouped_rate(np.arange(100) < 80, np.arange(100))
    assert (result["low"], result["high"]) == pytest.approx(wilson_interval(80, 100))


def test_groups_that_fail_as_one_count_about_as_single_rows():
    result = grouped_rate(np.arange(1000) < 800, np.arange(1000) // 100)
    assert (result["low"], result["high"]) == pytest.approx(wilson_interval(8, 10), abs=0.02)
    assert result["n"] == 1000
