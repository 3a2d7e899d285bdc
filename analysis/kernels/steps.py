"""The steps that only kernel models hold."""

from dataclasses import dataclass

import numpy as np

from analysis.learning.frozen import Matrix, Step


@dataclass(frozen=True, eq=False)
class Compress(Step):
    """Leaves values well under each column's `knee` as they are, and grows as a logarithm beyond it."""

    knee: Matrix

    def __call__(self, X: Matrix) -> Matrix:
        return self.knee * np.arcsinh(X / self.knee)


STEPS = (Compress,)
