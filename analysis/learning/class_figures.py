"""How often a classifier's calls are right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.dataset import Target
from analysis.learning.rates import wilson
from analysis.learning.report import ClassFigures, ClassificationFigures, Rate


def figures(
    target: Target,
    truth: NDArray[np.intp],
    predicted: NDArray[Any],
    groups: NDArray[Any],
    scored: NDArray[np.bool_] | None = None,
) -> ClassificationFigures:
    """Return the confusion matrix, precision, recall and accuracy over the `scored` rows.

    A prediction of NaN (a tie) counts as wrong, and is in no cell of the matrix.
    """
    labels = range(len(target.classes))
    group_counts = [len(np.unique(groups[truth == label])) for label in labels]
    if scored is not None:
        truth, predicted, groups = truth[scored], predicted[scored], groups[scored]
    right = predicted == truth
    classes: list[ClassFigures] = [
        {
            "name": target.classes[label],
            "groups": group_counts[label],
            "precision": rate(right[predicted == label], groups[predicted == label]),
            "recall": rate(right[truth == label], groups[truth == label]),
        }
        for label in labels
    ]
    return {
        "target": target.name,
        "classes": classes,
        "confusion": [
            [int((predicted[truth == true] == column).sum()) for column in labels] for true in labels
        ],
        "accuracy": rate(right, groups),
        "balanced_accuracy": float(np.mean([right[truth == label].mean() for label in np.unique(truth)])),
    }


def rate(successes: NDArray[np.bool_], groups: NDArray[Any]) -> Rate:
    """Return the share of successes with its 95% Wilson interval.

    The interval is widened by the design effect where rows of one group succeed or fail together.
    """
    n = len(successes)
    if not n:
        return {"value": None, "low": 0.0, "high": 1.0, "n": 0}
    value = float(successes.mean())
    surplus = np.bincount(np.unique_inverse(groups)[1], successes - value)
    design_effect = 1.0
    if len(surplus) > 1 and 0 < value < 1:
        between_groups = (surplus**2).sum() / (1 - 1 / len(surplus))
        design_effect = max(1.0, between_groups / (n * value * (1 - value) / (1 - 1 / n)))
    low, high = wilson(value * n / design_effect, n / design_effect)
    return {"value": value, "low": low, "high": high, "n": n}
