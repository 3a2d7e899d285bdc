"""Which samples to send to the lab next."""

import numpy as np

from analysis.learning.frozen import Matrix
from analysis.learning.steps import Scale

_SELECTION_COMPONENTS = 20


def most_informative(measured: Matrix, unmeasured: Matrix, count: int) -> list[int]:
    """Choose up to `count` rows of `unmeasured` to send to the lab next, the most informative first.

    Each pick most lowers the variance with which a ridge regression on whitened principal components would
    predict all the rows, given the measured ones and the picks before it (a greedy I-optimal design).
    """
    X = np.vstack([measured, unmeasured]).astype(np.float64)
    directions, roots, _ = np.linalg.svd(Scale.standardising(X)(X), full_matrices=False)
    real = np.flatnonzero(roots > 1e-9 * roots[0])[: min(_SELECTION_COMPONENTS, max(len(X) // 2, 1))]
    scores = np.column_stack([directions[:, real] * np.sqrt(len(X)), np.ones(len(X))])
    known, offered = scores[: len(measured)], scores[len(measured) :]
    covariance = np.linalg.inv(known.T @ known + np.eye(scores.shape[1]))
    picks: list[int] = []
    for _ in range(min(count, len(offered))):
        covariances = offered @ covariance
        variances = 1 + np.vecdot(covariances, offered)
        gains = np.vecdot(covariances, covariances) / variances
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance -= np.outer(covariances[best], covariances[best]) / variances[best]
    return picks
