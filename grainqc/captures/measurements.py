"""An extraction's files: its feature matrix, and its outlines."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.features import Column, Features
from grainqc.captures.models import Capture, Extraction
from grainqc.common.arrays import keep_arrays, read_arrays
from grainqc.common.errors import ConflictError
from grainqc.common.store import keep_bytes

FORMAT_VERSION = 1


class Measurements(NamedTuple):
    """An extraction's features, and each object's x and y in pixels, shape (objects, 2)."""

    features: Features
    positions: NDArray[np.int32]


def keep_features(features: Features, positions: NDArray[np.int32]) -> str:
    """Write a feature matrix and its objects' positions to the file store, and return the SHA-256."""
    manifest = {"columns": [vars(column) for column in features.columns], "mm_per_px": features.mm_per_px}
    return keep_arrays(
        "features", FORMAT_VERSION, manifest, {"values": features.values, "positions": positions}
    )


def keep_outlines(objects: Sequence[NDArray[np.int32]], excluded: Sequence[NDArray[np.int32]]) -> str:
    """Write the outlines of measured and excluded objects to the file store, and return the SHA-256."""
    outlines = {
        "format_version": FORMAT_VERSION,
        "objects": [outline.ravel().tolist() for outline in objects],
        "excluded": [outline.ravel().tolist() for outline in excluded],
    }
    return keep_bytes(json.dumps(outlines, separators=(",", ":")).encode())


def measurements_of(extraction: Extraction | None) -> Measurements:
    if extraction is None:
        raise ConflictError(_("That capture has not been measured."))
    return _read_measurements(extraction.features_sha256)


def features_of(captures: Iterable[Capture]) -> list[Features]:
    return [measurements_of(capture.extraction).features for capture in captures]


def cases_of(captures: Sequence[Capture]) -> Features:
    """Return the rows that a model takes for these captures of one sample.

    Raises `BadInputError` if the captures cannot be pooled.
    """
    return captures[0].method.cases(features_of(captures))


@lru_cache(maxsize=64)
def _read_measurements(sha256: str) -> Measurements:
    manifest, arrays = read_arrays(sha256, "features", FORMAT_VERSION)
    columns = _shared_columns(tuple((column["name"], column["unit"]) for column in manifest["columns"]))
    return Measurements(Features(arrays["values"], columns, manifest["mm_per_px"]), arrays["positions"])


@lru_cache(maxsize=16)
def _shared_columns(described: tuple[tuple[str, str], ...]) -> tuple[Column, ...]:
    """Return one shared tuple of columns: a copy per spectrum would take far more memory than its values."""
    return tuple(Column(name, unit) for name, unit in described)
