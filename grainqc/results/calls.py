"""A model's call on each object of a scan, as a stored file."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.learning.model import Predicted
from grainqc.common.arrays import keep_arrays, read_arrays
from grainqc.results.models import Prediction

FORMAT_VERSION = 1


class Calls(NamedTuple):
    """The predicted class of each object in a scan, and its probability. Both have shape (objects,)."""

    class_ids: NDArray[np.int64]
    certainty: NDArray[np.float32]  # 0 for an object outside the model's domain, so it is reviewed early


def keep_calls(predicted: Predicted) -> str:
    """Store each object's class probabilities as a file, and return its SHA-256."""
    (probabilities,) = predicted.probabilities.values()
    arrays = {"probabilities": probabilities.astype(np.float32), "in_domain": predicted.in_domain}
    return keep_arrays("calls", FORMAT_VERSION, {}, arrays)


def calls_of(prediction: Prediction) -> Calls:
    """Read the predicted class of each object from the prediction's file."""
    return _read(prediction.calls_sha256, tuple(prediction.model.class_ids))


@lru_cache(maxsize=256)
def _read(sha256: str, class_ids: tuple[int, ...]) -> Calls:
    _, arrays = read_arrays(sha256, "calls", FORMAT_VERSION)
    probabilities = arrays["probabilities"]
    return Calls(
        np.array(class_ids)[probabilities.argmax(axis=1)], probabilities.max(axis=1) * arrays["in_domain"]
    )
