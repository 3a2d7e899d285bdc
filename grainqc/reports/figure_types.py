"""The types of a report's figures, as the API returns them. A name is None where the lots state none."""

from datetime import date
from typing import TypedDict


class Tonnage(TypedDict):
    """`tonnes` were delivered, in the lots that have a tonnage. Of them, `payable_tonnes` are paid for."""

    lots: int
    lots_without_tonnage: int
    tonnes: float
    payable_tonnes: float


class Outcomes(TypedDict):
    """Lots and tonnes by outcome, and `all` together. `deducted_tonnes` came off accepted lots."""

    accept: Tonnage
    deduct: Tonnage
    concession: Tonnage
    reject: Tonnage
    unsigned: Tonnage
    all: Tonnage
    deducted_tonnes: float


class StepFigures(TypedDict):
    label: str
    first: date
    last: date
    outcomes: Outcomes
    turnaround_hours: float | None


class Reason(TypedDict):
    name: str
    outcomes: Outcomes
    cumulative_percent: float


class WeightedMean(TypedDict):
    """A mean weighted by tonnage, and the lots that it covers."""

    mean: float | None
    lots: int
    lots_without_tonnage: int
    tonnes: float


class Scorecard(TypedDict):
    """A supplier's lots, and the share of its signed lots accepted in full, overall and by half period."""

    id: int | None
    name: str | None
    outcomes: Outcomes
    in_full_percent: float | None
    in_full_percent_earlier: float | None
    in_full_percent_later: float | None
    main_reason: str


class AppliedLimit(TypedDict):
    """A bound that was applied. `steps` says, for each step, whether any lot was judged by it."""

    bound: str
    value: float
    steps: list[bool]


class SupplierMean(WeightedMean):
    supplier_id: int | None


class FactorQuality(WeightedMean):
    crop_id: int
    crop: str
    factor: str
    name: str
    unit: str
    lots_beyond_limit: int
    lots_predicted: int
    limits: list[AppliedLimit]
    steps: list[WeightedMean]
    suppliers: list[SupplierMean]


class CultivarKey(TypedDict):
    crop_id: int
    crop: str
    cultivar_id: int | None
    cultivar: str | None


class DefectShare(CultivarKey, WeightedMean):
    """Percent by mass. A null fraction is the whole sample; a null defect class is all defects together."""

    fraction: str | None
    defect_class: str | None


class MillingYield(CultivarKey, WeightedMean):
    factor: str


class TurnaroundBand(TypedDict):
    up_to_hours: int | None
    lots: int


class Turnaround(TypedDict):
    """The time from a lot's receipt to its first certificate."""

    lots: int
    mean_hours: float | None
    bands: list[TurnaroundBand]


class ModelHealth(TypedDict):
    """`checked_samples` and `alarms` are the period's; `state` and `summary` are today's."""

    id: int
    name: str
    simulated: bool
    checked_samples: int
    alarms: int
    state: str
    summary: str


class LeftOut(TypedDict):
    """Counts of the lots left out: archived unsigned, or simulated in a real lab (or the reverse)."""

    archived: int
    other_kind: int


class ReportFigures(TypedDict):
    first: date
    last: date
    time_zone: str
    scope: str
    simulated: bool
    left_out: LeftOut
    reopened_lots: int
    outcomes: Outcomes
    steps: list[StepFigures]
    reasons: list[Reason]
    suppliers: list[Scorecard]
    quality: list[FactorQuality]
    contamination: list[DefectShare]
    milling: list[MillingYield]
    turnaround: Turnaround
    models: list[ModelHealth]
