"""What training says about a model. Plain JSON: it is kept in the model file and in the database."""

from typing import NotRequired, TypedDict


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
    confusion: list[list[int]]  # held-out counts, [true][called], in the order of `classes`
    accuracy: Rate
    balanced_accuracy: float


class Importance(TypedDict):
    column: str
    value: float  # held-out loss when the column is shuffled, less the loss when it is not
    spread: float  # its standard deviation over the folds


class Table(TypedDict):
    """Something particular to a recipe, ready to print."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


class HeldOutCall(TypedDict):
    """What a sample was called by a model that had not seen its group."""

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


class Report(TypedDict):
    validation: str  # a sentence: how the held-out figures were obtained
    rows: int
    groups: int
    seconds: float
    classification: list[ClassificationFigures]  # one per categorical target
    importance: list[Importance]  # largest first
    tables: list[Table]
    findings: list[str]
    fold_seconds: NotRequired[Duration]  # to train on one fold's rows and predict the rest
    held_out: NotRequired[list[HeldOutCall]]  # where whole samples are labelled
    test_set: NotRequired[list[ClassificationFigures]]  # where the recipe sets one aside; one per target
