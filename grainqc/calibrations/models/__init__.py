from grainqc.calibrations.models.lifecycle import Comparison, Correction, Schedule, ScheduledRun
from grainqc.calibrations.models.revalidations import Revalidation
from grainqc.calibrations.models.shifts import Shift
from grainqc.calibrations.models.versions import (
    DAMAGED,
    OBJECT_CLASS,
    Binding,
    Exclusion,
    FrozenDataset,
    ModelVersion,
    TrainingRun,
)

__all__ = [
    "DAMAGED",
    "OBJECT_CLASS",
    "Binding",
    "Comparison",
    "Correction",
    "Exclusion",
    "FrozenDataset",
    "ModelVersion",
    "Revalidation",
    "Schedule",
    "ScheduledRun",
    "Shift",
    "TrainingRun",
]
