import numpy as np
from sklearn.decomposition import PCA

from analysis.learning.pca import pca_scores


def test_scores_equal_scikit_learns():
    X = np.random.default_rng(0).normal(size=(30, 12)) * np.arange(1, 13)
    reference, found = PCA(4), pca_scores(X, 4)
    np.testing.assert_allclose(found.values, reference.fit_transform(X), atol=1e-9)
    np.testing.assert_allclose(found.explained, reference.explained_variance_ratio_)


def test_components_that_the_rows_lack_are_zero():
    found = pca_scores(np.ones((5, 2)), 4)
    assert found.values.shape == (5, 4)
    assert not found.values.any()
    assert not found.explained.any()
