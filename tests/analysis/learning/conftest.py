from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from analysis.features import FeatureColumn, Features
from analysis.kernels.pipeline import PIPELINE
from analysis.learning.dataset import Dataset, Target
from analysis.learning.estimator import Classifier
from analysis.learning.steps import trees_from_forest
from analysis.pipeline import Recipe

COLUMNS = (
    FeatureColumn("area", "mm2"),
    FeatureColumn("hue"),
    FeatureColumn("noise"),
    FeatureColumn("constant"),
)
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


class Forest(Classifier):
    def __init__(self, seed=0):
        self.seed = seed

    def learn(self, X, y, groups):
        forest = RandomForestClassifier(9, max_features=2, random_state=self.seed)
        return trees_from_forest(forest.fit(X, y).estimators_)


@pytest.fixture(scope="session")
def pipeline():
    """The kernel pipeline with a quick default recipe that learns its training rows by heart."""
    return replace(PIPELINE, recipes=(Recipe("auto", "", Forest), *PIPELINE.recipes[1:]))
