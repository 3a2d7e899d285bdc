"""An extraction's files: its feature matrix, and its outlines."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.features import Column, Features
from grainqc.captures.models import Extraction
from grainqc.common.arrays import keep_arrays, read_arrays
from grainqc.common.store import keep_bytes

FORMAT_VERSION = 1


class Measurements(NamedTuple):
    features: Features
    positions: NDArray[np.int32]


def keep_features(features: Features, positions: NDArray[np.int32]) -> str:
    manifest = {"columns": [vars(column) for column in features.columns], "mm_per_px": features.mm_per_px}
    return keep_arrays(
        "features", FORMAT_VERSION, manifest, {"values": features.values, "positions": positions}
    )


def keep_outlines(objects: Sequence[NDArray[np.int32]], excluded: Sequence[NDArray[np.int32]]) -> str:
    outlines = {
        "format_version": FORMAT_VERSION,
        "objects": [outline.ravel().tolist() for outline in objects],
        "excluded": [outline.ravel().tolist() for outline in excluded],
    }
    return keep_bytes(json.dumps(outlines, separators=(",", ":")).encode())


def measurements_of(extraction: Extraction) -> Measurements:
    return _read(extraction.features_sha256)


@lru_cache(maxsize=64)
def _read(sha256: str) -> Measurements:
    manifest, arrays = read_arrays(sha256, "features", FORMAT_VERSION)
    columns = tuple(Column(**column) for column in manifest["columns"])
    return Measurements(Features(arrays["values"], columns, manifest["mm_per_px"]), arrays["positions"])
