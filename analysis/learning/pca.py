"""Principal component scores, for a score plot."""

from typing import NamedTuple

import numpy as np

from analysis.learning.frozen import Matrix


class Scores(NamedTuple):
    values: Matrix  # (rows, components)
    explained: Matrix  # (components,): each one's share of the variance


def pca_scores(X: Matrix, components: int) -> Scores:
    """Return the scores of the mean-centred rows. Components that `X` lacks are zero.

    Each component's largest loading is positive, so that a plot does not flip between machines.
    """
    X = X - X.mean(axis=0)
    left, roots, directions = np.linalg.svd(X, full_matrices=False)
    signs = np.sign(directions[np.arange(len(roots)), np.abs(directions).argmax(axis=1)])
    missing = (0, max(components - len(roots), 0))
    return Scores(
        np.pad((left * roots * signs)[:, :components], ((0, 0), missing)),
        np.pad(roots[:components] ** 2 / (np.square(roots).sum() or 1), missing),
    )
