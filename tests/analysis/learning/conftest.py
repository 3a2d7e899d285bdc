import numpy as np
import pytest

from analysis.features import Column, Features
from analysis.learning.dataset import Dataset, Target

COLUMNS = (Column("area", "mm2"), Column("hue"), Column("noise"), Column("constant"))
DEFECT = Target("defect", classes=("good", "mouldy", "half"))


def _kernels(classes=None, groups=None, seed=0):
    rng = np.random.default_rng(seed)
    classes = np.arange(240) % 3 if classes is None else np.asarray(classes)
    groups = [f"lot-{row % 8}" for row in range(len(classes))] if groups is None else groups
    values = rng.normal(size=(len(classes), len(COLUMNS))) * [1, 1, 1, 0]
    values[:, 0] += np.where(classes == 2, 10, 20)
    values[:, 1] += np.where(classes == 1, 10, 0)
    names = [f"scan-of-{group}" for group in groups]
    return Dataset(Features(values.astype(np.float32), COLUMNS, 25.4 / 600), [DEFECT], classes, groups, names)


@pytest.fixture(scope="session")
def kernels():
    """Makes kernels at 600 dpi, of which halves are small and mouldy ones differ in hue."""
    return _kernels
