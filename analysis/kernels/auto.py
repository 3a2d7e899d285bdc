"""The default kernel recipe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.steps import Activation, Chain
from analysis.learning.trees import from_boosting


class Auto(Classifier):
    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def learn(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        booster = HistGradientBoostingClassifier(
            learning_rate=0.25,
            max_iter=max(25, 200 // len(self.classes_)),
            max_depth=4,
            min_samples_leaf=min(10, max(1, len(y) // 20)),
            l2_regularization=1.0,
            max_features=0.3,
            early_stopping=False,
            random_state=self.seed,
        )
        return Chain((from_boosting(booster.fit(X, y)), Activation("softmax")))
