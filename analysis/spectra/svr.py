"""Support vector regression with a linear, radial or cubic kernel.

A grid search would solve hundreds of quadratic programmes. Instead, each kernel's ridge regression is
scored at every penalty in closed form, and only the best is solved as an SVR, with the C and ε that its
penalty and its errors imply.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.learning.estimator import targets_by_measured_rows
from analysis.learning.frozen import Step
from analysis.learning.steps import Join
from analysis.spectra.estimator import PretreatedRegressor
from analysis.spectra.ridge import Ridge

_KERNELS = (("rbf", 1.0), ("rbf", 0.1), ("rbf", 0.01), ("poly", 1.0), ("poly", 0.03))
# Under normal noise of deviation σ, the most efficient tube has ε = 0.6 σ, and
# its loss is as stiff as a ridge with penalty α when C = 1.5 σ / α.
_EPSILON_PER_SIGMA = 0.6
_PULL_PER_SIGMA = 1.5


class Svr(PretreatedRegressor):
    shared = False  # whether one kernel and penalty serve all targets

    def regress(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        ridges, squared_errors = {}, {}
        for rows, targets in targets_by_measured_rows(y):
            candidates = [Ridge.linear(X[rows]), *(Ridge.kernel(X[rows], *kernel) for kernel in _KERNELS)]
            errors = [ridge.held_out_errors(y[rows][:, targets], groups[rows]) for ridge in candidates]
            tables = np.moveaxis(np.square(errors).mean(axis=1), -1, 0)
            for target, table in zip(targets, tables, strict=True):
                ridges[target], squared_errors[target] = candidates, table  # (kernels, penalties)

        steps = []
        for target, values in enumerate(y.T):
            table = sum(squared_errors.values()) if self.shared else squared_errors[target]
            kernel, penalty = np.unravel_index(np.argmin(table), np.shape(table))
            ridge, sigma = ridges[target][kernel], np.sqrt(squared_errors[target][kernel, penalty])
            c = _PULL_PER_SIGMA * sigma / ridge.penalties[penalty]
            measured = values[np.isfinite(values)]
            steps.append(solve_svr(ridge, measured, c, _EPSILON_PER_SIGMA * sigma, ridge.penalties[penalty]))
            shape = ridge.similarity.shape if ridge.similarity else "linear"
            self.choices_[target] = f"{shape} kernel, C {c:.2g}"
        return Join(tuple(steps))


class SvrMulti(Svr):
    shared = True


def solve_svr(ridge: Ridge, y: NDArray, c: float, epsilon: float, penalty: float, rounds: int = 300) -> Step:
    """ε-SVR by ADMM, each round a ridge fit. Unlike libsvm, it is no slower when C is large.

    `penalty` only sets the rate of convergence; the solution does not depend on it.
    """
    kept = ridge.shrinkage(np.array([penalty]))[:, 0]
    aim, pull = y, np.zeros_like(y)
    for _ in range(rounds):
        coefficients, intercept = kept * (aim @ ridge.scores), aim.mean()
        excess = y - ridge.scores @ coefficients - intercept + pull
        pull = np.sign(excess) * np.clip(np.abs(excess) - epsilon, 0, c * penalty)
        aim = y - excess + 2 * pull
    return ridge.step(coefficients[:, None], np.array([intercept]))
