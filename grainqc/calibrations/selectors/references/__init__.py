"""What a model learns from and is scored on: people's labels of objects, or samples' lab values."""

from analysis.pipeline import Pipeline
from grainqc.calibrations.selectors.references.base import (
    ArraysByTarget,
    GroupOf,
    HoldoutCase,
    References,
    TrainingSet,
)
from grainqc.calibrations.selectors.references.lab_values import LabValues
from grainqc.calibrations.selectors.references.object_labels import ObjectLabels

__all__ = ["ArraysByTarget", "GroupOf", "HoldoutCase", "References", "TrainingSet", "references_for"]


def references_for(pipeline: Pipeline) -> References:
    return ObjectLabels() if pipeline.labels_objects else LabValues()
