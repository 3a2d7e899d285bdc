"""The training report, and the formatting of its rates and column names.

A report is plain JSON, stored in the model file and in the database.
"""

import re
from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

Grade = Literal["unusable", "ranking", "screening", "control"]

_COMMON_TITLE_RULES = {"_": " ", r"\bsd\b": "SD", r"\b(max|min)\b": r"\1imum"}


class Rate(TypedDict):
    """A proportion from 0 to 1, with its 95% interval. `value` is None when n is 0."""

    value: float | None
    low: float
    high: float
    n: int


class ClassFigures(TypedDict):
    name: str
    groups: int  # how many groups hold an example; with one, the class could not be validated
    precision: Rate
    recall: Rate


class ClassificationFigures(TypedDict):
    target: str
    classes: list[ClassFigures]
    confusion: list[list[int]]  # held-out counts, [true][predicted], in the order of `classes`
    accuracy: Rate
    balanced_accuracy: float


class SetFigures(TypedDict):
    """Regression metrics over samples, with replicates averaged.

    Error = measured − predicted. A metric is None where there are too few samples.
    """

    n: int
    r: float | None
    rmse: float | None
    bias: float | None
    sep: float | None
    rpd: float | None
    # Points to plot, at most 1,000. A sample is identified by the index of its first row in the dataset.
    rows: list[int]
    measured: list[float]
    predicted: list[float]


class RegressionFigures(TypedDict):
    target: str
    unit: str
    choice: str  # what tuning chose, such as "12 components"
    seconds: float  # to tune and fit once, for all targets together
    low: float  # the calibrated range
    high: float
    training: SetFigures  # this and the next two are of a fit on the training set alone
    validation: SetFigures
    test: SetFigures
    cross_validation: SetFigures
    without_slips: NotRequired[SetFigures]  # the cross-validation less the target's slips, if it has any
    secv: float  # the cross-validated SEP
    secv_freedom: int
    grade: Grade
    usable: bool
    verdict: str  # a sentence: what the model is good enough for


class Outlier(TypedDict):
    """A row flagged for a person to check. It was trained on like any other row."""

    row: int
    kind: Literal["box-plot", "residual", "t2", "q", "copy"]
    target: str  # empty for T², Q and a copy, which concern the row's features
    partner: NotRequired[int]  # of a copy: the row that it repeats
    message: str


class Slip(TypedDict):
    """A lab value or a scan that the recipe gave no weight. Validation, grade and intervals include it."""

    row: int  # a value's is the first row of its sample
    kind: Literal["swap", "decimal", "value", "scan"]  # "value" is a wrong value with no likely cause
    target: str  # empty for a scan, which has none of the next four either
    partner: int | None  # the row of the other sample of a swap, which has its own entry
    measured: float | None
    predicted: float | None  # in cross-validation
    likely: float | None  # the partner's value, or the value with its decimal point moved
    message: str


class RankedBand(TypedDict):
    wavelength_nm: float
    mean_abs: float
    best_rank: int  # over the refits, from 1
    worst_rank: int
    refits_in_top: int
    values: list[float]  # for a beeswarm: the SHAP values of at most 100 spectra
    levels: list[float]  # and how high each of them is at this band, from 0 (lowest) to 1


class Ranking(TypedDict):
    """The bands that matter most for one target, by mean absolute SHAP value."""

    target: str
    baseline: float  # the prediction for the mean spectrum, from which SHAP values count
    mean_abs: list[float]  # per band, in the target's unit
    top: list[RankedBand]  # the 20 largest first
    stability: float  # the mean Jaccard index of `top` with a refit's


class ShapSummary(TypedDict):
    """The section that spectra recipes add to a report. It is only for display; predicting never reads it."""

    wavelengths_nm: list[float]
    mean_spectrum: list[float]
    rows: int  # how many spectra were explained
    refits: int
    targets: list[Ranking]


class Importance(TypedDict):
    column: str
    value: float  # held-out loss when the column is shuffled, less the loss when it is not
    spread: float  # its standard deviation over the folds


class RecipeTable(TypedDict):
    """A recipe's own table in the report, with its cells already formatted."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


class HeldOutPrediction(TypedDict):
    """A sample's predicted class, from a model that was fitted without its group."""

    target: str
    row: int  # the sample's first row in the dataset, which has its name
    true: str
    called: str | None  # None if undecided
    share: float  # of the vote or probability, for the true class
    in_test_set: bool


class Duration(TypedDict):
    """The mean of n timings in seconds, with its 95% interval."""

    value: float
    low: float
    high: float
    n: int


class TransferFigures(TypedDict):
    """Root mean square figures of one target, in its unit."""

    target: str
    disagreement: float  # between the two instruments, on standards that were held out
    added_error: float  # by this transfer and any before it; its square adds to the cross-validation's
    expected_error: float  # on the new instrument; the grade and the intervals follow it


class TransferSummary(TypedDict):
    standards: int  # how many were used; a report names no sample
    targets: list[TransferFigures]


class Report(TypedDict):
    validation: str  # a sentence: how the held-out figures were obtained
    rows: int
    groups: int
    seconds: float
    classification: list[ClassificationFigures]  # one per categorical target
    regression: list[RegressionFigures]  # one per numeric target
    outliers: list[Outlier]  # by row
    slips: NotRequired[list[Slip]]  # of a calibration, by row; none is repeated in `outliers`
    importance: list[Importance]  # largest first
    tables: list[RecipeTable]
    findings: list[str]
    simulated: NotRequired[bool]  # set on export from a lab whose data is simulated
    shap: NotRequired[ShapSummary]  # of a calibration
    fold_seconds: NotRequired[Duration]  # to train on one fold's rows and predict the rest
    held_out: NotRequired[list[HeldOutPrediction]]  # where whole samples are labelled
    test_set: NotRequired[list[ClassificationFigures]]  # the recipe's or the user's; one per target
    transfer: NotRequired[TransferSummary]  # of a calibration that was moved to another instrument
    chosen_test_set: NotRequired[str]  # such as "site = North", or blank once exported; no fit saw it


def describe_rate(rate: Rate) -> str:
    if rate["value"] is None:
        return "unknown (n = 0)"
    return "{value:.1%} ({low:.1%}–{high:.1%}, n = {n:,})".format(**rate)


def column_title(rules: Mapping[str, str], name: str) -> str:
    """Return a column's name in words, for charts.

    `rules` are the pipeline's regular expressions with their replacements, and apply in order.
    """
    for pattern, replacement in {**rules, **_COMMON_TITLE_RULES}.items():
        name = re.sub(pattern, replacement, name)
    return name if name[1:2] == "*" else name[:1].upper() + name[1:]  # a* and b* keep their case
