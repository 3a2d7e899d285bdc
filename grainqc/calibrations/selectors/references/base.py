"""The interface of both kinds of reference, and the steps that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Q
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.chosen_test_set import ChosenTestSet
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model, Predicted
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.captures.models import Capture
from grainqc.samples.models import Analyte, Sample

GroupOf = Callable[[Capture], str]
ArraysByTarget = dict[str, NDArray[Any]]  # numbers, names of classes, or ids of defect classes
CaptureOrSample = TypeVar("CaptureOrSample", Capture, Sample)


@dataclass(frozen=True)
class TrainingSet:
    """A run's dataset, the captures that it came from, and notes on what was left out."""

    dataset: Dataset
    captures: list[Capture]
    extraction_ids: list[int]
    notes: list[str]
    class_ids: list[int]
    row_samples: list[int] = field(default_factory=list)
    exclusions: list[dict[str, Any]] = field(default_factory=list)
    test: ChosenTestSet | None = None

    @property
    def frozen(self) -> Dataset:
        """The dataset as training sees it, and as it is stored: without the values of a test set."""
        return self.test.withhold(self.dataset) if self.test else self.dataset


@dataclass(frozen=True)
class HoldoutCase:
    """A sample with its lab values, or the randomly chosen objects of one scan with their labels."""

    sample: Sample
    group: str
    features: Features
    truth: ArraysByTarget


class References(ABC):
    """All that depends on whether a model learns objects' labels or samples' lab values."""

    @abstractmethod
    def check_targets(self, run: TrainingRun, analytes: Sequence[Analyte]) -> None:
        """Raise `BadInputError` unless the run can learn these analytes."""

    @abstractmethod
    def has_reference(self, model: ModelVersion) -> Q:
        """Return a filter for the captures whose samples have references for this model."""

    @abstractmethod
    def count_new(self, model: ModelVersion, since: datetime) -> int:
        """Count the references that this model could learn from, and that came after `since`."""

    @abstractmethod
    def training_set(self, run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> TrainingSet:
        """Build the run's dataset from those of the captures that have references."""

    @abstractmethod
    def advice_on_more_groups(self) -> str:
        """Return a sentence on how to get data from `%(more)d` more validation groups."""

    @abstractmethod
    def holdout_cases(
        self, version: ModelVersion, captures: Sequence[Capture], group_of: GroupOf
    ) -> Iterator[HoldoutCase]:
        """Yield the cases in these captures that the version can be scored on."""

    @abstractmethod
    def read_predictions(self, version: ModelVersion, model: Model, predicted: Predicted) -> ArraysByTarget:
        """Return a holdout case's predictions in the same form as its truth."""

    @abstractmethod
    def match_targets(
        self, model: Model, purpose: ModelVersion, basis: str
    ) -> tuple[list[Target], list[int]]:
        """Return an imported model's targets as this lab names them, and the ids of its defect classes."""


def drop_outdated(
    run: TrainingRun, captures: list[Capture], reference_kind: str
) -> tuple[list[Capture], list[str]]:
    """Return the captures that the current pipeline version measured, and a note on the rest."""
    current = [c for c in captures if c.measured and c.measured.pipeline_version == run.pipeline_spec.version]
    if not current:
        names = {"crop": run.crop, "instrument": run.instrument, "truth": reference_kind}
        raise BadInputError(
            _("No scan of %(crop)s from %(instrument)s has %(truth)s. Add them, and train again.") % names
        )
    return current, left_out_note(
        _("These were left out, because an earlier version of GrainQC measured them: %s."),
        captures,
        set(current),
    )


def align_features(
    run: TrainingRun, measured: dict[CaptureOrSample, Features]
) -> tuple[dict[CaptureOrSample, Features], list[str]]:
    """Keep the features whose resolution and wavelengths match the majority's, on shared columns.

    Also return notes on what was left out.
    """
    aligned = zip(measured, run.pipeline_spec.align_features(list(measured.values())), strict=True)
    matching = {owner: features for owner, features in aligned if features is not None}
    note = _("These were left out, because they have another resolution or other wavelengths: %s.")
    notes = left_out_note(note, measured, matching)
    shared, most = (
        len(next(iter(matching.values())).columns),
        max(len(measured[one].columns) for one in matching),
    )
    if shared < most:
        counts = {"shared": shared, "most": most}
        notes.append(
            _("Only the %(shared)d of %(most)d measurements that all samples have were used.") % counts
        )
    return matching, notes


def left_out_note(
    sentence: str, candidates: Iterable[CaptureOrSample], kept: Container[CaptureOrSample]
) -> list[str]:
    """Return `sentence` filled with up to ten of those that were not kept, or nothing if all were."""
    if not (others := [str(owner) for owner in candidates if owner not in kept]):
        return []
    return [sentence % (", ".join(others[:10]) + (f" (+{len(others) - 10})" if others[10:] else ""))]


def match_names(names: tuple[str, ...], known: list[str], owner: str) -> tuple[str, ...]:
    """Return the lab's spelling of each class name, ignoring case. Refuse an unknown name."""
    spelling = {name.casefold(): name for name in known}
    matched = tuple(spelling.pop(name.casefold(), "") for name in names)
    if "" in matched:
        words = {"name": names[matched.index("")], "owner": owner, "known": ", ".join(known)}
        raise BadInputError(
            _("The model has the class “%(name)s”, but %(owner)s has only these: %(known)s.") % words
        )
    return matched
