"""Which stretches of a spectrum bear on a target: automatic relevance determination (MacKay, 1992)."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack, qr
from scipy.ndimage import gaussian_filter1d

_ARD_ROUNDS = 10
_POOLED_SHARE = 1 / 200  # of the spectrum: neighbouring bands share their evidence


def band_relevance(X: NDArray, y: NDArray) -> NDArray[np.float64]:
    """Return the prior variance of each band's coefficient that best explains `y`. Both are standardised.

    This is automatic relevance determination (MacKay, 1992).
    """
    rows, bands = X.shape
    data = np.column_stack([X, y])
    data -= data.mean(axis=0)
    if rows > bands + 1:
        data = qr(data, mode="r")[0][: bands + 1]  # the same cross-products, in fewer rows
    X = data[:, :-1]
    relevance, noise = np.full(bands, 100 / bands), 0.05
    for _ in range(_ARD_ROUNDS):
        scaled = X * np.sqrt(relevance)
        covariance = scaled @ scaled.T
        covariance[np.diag_indices(len(X))] += noise + 1e-14 * np.trace(covariance)
        whiten, _ = lapack.dtrtri(cholesky(covariance, lower=True, check_finite=False), lower=1)
        white = whiten @ data
        coefficients = relevance * (white[:, -1] @ white[:, :-1])
        determined = relevance * np.square(white[:, :-1]).sum(axis=0)  # degrees of freedom spent per band
        residuals = noise * (white[:, -1] @ whiten)
        noise = max(residuals @ residuals / max(rows - 1 - determined.sum(), 1), 1e-8)
        squares, spent = gaussian_filter1d([coefficients**2, determined], bands * _POOLED_SHARE)
        relevance = squares / (spent + 1e-30)
    return relevance
