from grainqc.calibrations.models.lifecycle import Comparison, Correction, Schedule, ScheduledRun
from grainqc.calibrations.models.revalidations import Revalidation
from grainqc.calibrations.models.shifts import Shift
from grainqc.calibrations.models.transfers import WANTED_STANDARDS, Transfer, lamp_changed_at
from grainqc.calibrations.models.versions import (
    DAMAGED,
    OBJECT_CLASS,
    Exclusion,
    FrozenDataset,
    ModelPurpose,
    ModelVersion,
    TrainingRun,
)

__all__ = [
    "DAMAGED",
    "OBJECT_CLASS",
    "WANTED_STANDARDS",
    "Comparison",
    "Correction",
    "Exclusion",
    "FrozenDataset",
    "ModelPurpose",
    "ModelVersion",
    "Revalidation",
    "Schedule",
    "ScheduledRun",
    "Shift",
    "TrainingRun",
    "Transfer",
    "lamp_changed_at",
]
