"""The principal component scores of a calibration's spectra, and what their points can be coloured by."""

from contextlib import suppress
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

import numpy as np

from analysis.learning.dataset import Dataset
from analysis.learning.pca import Scores, pca_scores
from analysis.learning.splits import evenly_spaced_indices
from analysis.spectra.steps import Snv
from grainqc.calibrations.models import FrozenDataset
from grainqc.calibrations.selectors.sample_properties import SampleProperty, sample_properties
from grainqc.common.charts import COLOURS
from grainqc.common.storage import stored_path
from grainqc.samples.selectors import group_names

COMPONENTS = 6
MAX_POINTS = 3000  # a browser draws more only slowly


class Colouring(NamedTuple):
    """A value for each point: all texts, or all numbers. None is unknown."""

    key: str
    label: str
    values: list[str | None] | list[float | None]
    continuous: bool = False


class DatasetScores(NamedTuple):
    rows: list[int]  # of the dataset
    scores: Scores
    lab_values: list[Colouring]


def dataset_scores(dataset: FrozenDataset, scatter_corrected: bool) -> DatasetScores:
    return _read_scores(dataset.sha256, scatter_corrected)


@lru_cache(maxsize=8)
def _read_scores(sha256: str, scatter_corrected: bool) -> DatasetScores:
    whole = Dataset.load(stored_path(sha256))
    shown = whole.take(rows := evenly_spaced_indices(len(whole), MAX_POINTS))
    spectra = shown.features.values.astype(np.float64)
    lab_values = [
        Colouring(
            f"value_{target.name}",
            f"{target.name} ({target.unit})" if target.unit else target.name,
            [value if isfinite(value) else None for value in column],
            continuous=True,
        )
        for target, column in zip(shown.targets, shown.values.T.tolist(), strict=True)
    ]
    scores = pca_scores(Snv()(spectra) if scatter_corrected else spectra, COMPONENTS)
    return DatasetScores(rows.tolist(), scores, lab_values)


def colourings(dataset: FrozenDataset, scores: DatasetScores) -> list[Colouring]:
    """Return all that the points can be coloured by. The first is the one to show by default."""
    ids = [dataset.row_samples[row] for row in scores.rows]
    found = [_property_colouring(one, ids) for one in sample_properties(ids)] + scores.lab_values
    return sorted(found, key=lambda one: not (one.continuous or 1 < len(set(one.values)) <= len(COLOURS)))


def _property_colouring(about: SampleProperty, ids: list[int]) -> Colouring:
    """Colour by name, or on a scale if an attribute holds more different numbers than there are colours."""
    names, places = group_names([about.texts.get(pk) for pk in ids])
    texts = [names[place] or None for place in places]
    if about.is_attribute and len(set(about.texts.values())) > len(COLOURS):
        with suppress(ValueError):
            numbers = np.asarray_chkfinite([float(text or 0) for text in texts]).tolist()
            known = [number if text else None for number, text in zip(numbers, texts, strict=True)]
            return Colouring(about.key, about.label, known, continuous=True)
    return Colouring(about.key, about.label, texts)
