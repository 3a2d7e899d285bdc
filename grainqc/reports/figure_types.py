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


class Totals(TypedDict):
    """A period's lots and money. `amount` is null if no lot has one.

    `lots_without_amount` are accepted, but lack a weight or a price.
    """

    first: date
    last: date
    outcomes: Outcomes
    amount: float | None
    lots_without_amount: int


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
    """A supplier's lots, its score from 0 to 100, and the share of its signed lots accepted in full.

    `has_fallen` says that this share fell from the first half of the period to the second, beyond chance.
    """

    id: int | None
    name: str | None
    score: float | None
    outcomes: Outcomes
    amount: float | None
    in_full_percent: float | None
    in_full_percent_earlier: float | None
    in_full_percent_later: float | None
    has_fallen: bool
    main_reason: str


class FactorMean(WeightedMean):
    factor: str


class Destination(TypedDict):
    """The lots of one crop that went to a destination. Rejected lots are left out."""

    name: str
    crop_id: int
    crop: str
    outcomes: Outcomes
    quality: list[FactorMean]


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
    """Percent by mass. A null fraction is the whole sample.

    A null defect class is all defects together: what is not in the sound class, whose id it has.
    """

    fraction_id: int | None
    fraction: str | None
    defect_class_id: int
    defect_class: str | None


class MillingYield(CultivarKey, FactorMean):
    pass


class TurnaroundBand(TypedDict):
    up_to_hours: int | None
    lots: int


class Turnaround(TypedDict):
    """The time from a lot's receipt to its first certificate."""

    lots: int
    mean_hours: float | None
    bands: list[TurnaroundBand]


class SampleTotals(TypedDict):
    samples: int
    with_lab_values: int
    with_scans: int
    cultivars: int


class NamedSample(TypedDict):
    id: int
    code: str


class SampleList(TypedDict):
    """A number of samples, and the oldest few of them."""

    samples: int
    oldest: list[NamedSample]


class SampleMean(TypedDict):
    mean: float | None
    samples: int


class CultivarMean(SampleMean):
    cultivar_id: int | None
    cultivar: str | None


class SampleResult(SampleMean):
    """A column of the results table, by its `key`. With a `category`, means are the percent that have it."""

    crop_id: int
    crop: str
    key: str
    name: str
    category: str | None
    unit: str
    predicted: bool
    steps: list[SampleMean]
    cultivars: list[CultivarMean]


class SampleFigures(SampleTotals):
    """The samples that belong to no lot. The results of `updating` of them are not up to date yet."""

    previous: SampleTotals
    last_year: SampleTotals
    updating: int
    without_results: SampleList
    not_predicted: SampleList
    predicted_otherwise: SampleList
    results: list[SampleResult]


class LeftOut(TypedDict):
    """Counts of the lots left out: archived unsigned, or simulated in a real lab (or the reverse)."""

    archived: int
    other_kind: int


class ReportFigures(Totals):
    """`overdue_lots` have waited over three days for a signature. Each score starts at `starting_points`."""

    previous: Totals
    last_year: Totals
    time_zone: str
    scope: str
    simulated: bool
    left_out: LeftOut
    reopened_lots: int
    overdue_lots: int
    steps: list[StepFigures]
    reasons: list[Reason]
    starting_points: int
    suppliers: list[Scorecard]
    destinations: list[Destination]
    quality: list[FactorQuality]
    contamination: list[DefectShare]
    milling: list[MillingYield]
    turnaround: Turnaround
    samples: SampleFigures | None
