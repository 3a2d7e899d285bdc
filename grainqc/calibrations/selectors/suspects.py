"""The lab values and scans that a calibration gave no weight, and what people have done about them since."""

from collections import defaultdict
from dataclasses import dataclass
from math import isclose
from typing import Any, Literal

from analysis.learning.report import Slip
from grainqc.calibrations.models import FrozenDataset, ModelVersion
from grainqc.calibrations.selectors.validation import DatasetRow, dataset_rows
from grainqc.captures.models import Capture
from grainqc.samples.lab_methods import PADDY_MASS
from grainqc.samples.models import Analyte, LabValue, Sample
from grainqc.samples.selectors import reference_value, source_analyte_keys

MAX_SUSPECTS = 100


@dataclass(frozen=True)
class SuspectValue:
    slip: Slip
    row: DatasetRow
    analyte: Analyte | None
    sample: Sample | None  # None in an imported model
    stored: list[LabValue]  # those that give the sample's value today
    current: float | None
    withdrawn: list[Any]  # the history's copies of the values that were last withdrawn

    @property
    def state(self) -> Literal["unknown", "unchanged", "withdrawn", "corrected"]:
        if not (self.sample and self.analyte):
            return "unknown"
        if self.current is None:
            return "withdrawn"
        return "unchanged" if isclose(self.current, self.slip["measured"] or 0, rel_tol=1e-6) else "corrected"


@dataclass(frozen=True)
class Suspect:
    """One thing to check: a pair of samples that may be swapped, a sample's lab values, or its scans."""

    key: str  # names it within its model
    kind: str  # as in `Slip`
    rows: list[DatasetRow]
    values: list[SuspectValue]
    captures: list[Capture]
    signed: bool

    @property
    def can_withdraw(self) -> bool:
        return any(value.state == "unchanged" for value in self.values)

    @property
    def can_restore(self) -> bool:
        return any(value.withdrawn for value in self.values)

    @property
    def is_changed(self) -> bool:
        """Whether a new training would get other data for it."""
        changed = any(value.state in ("withdrawn", "corrected") for value in self.values)
        return changed or any(capture.archived for capture in self.captures)


def find_suspects(version: ModelVersion) -> list[Suspect]:
    """Return the suspects, in the dataset's order. Models of release 0.1.0 have none."""
    grouped: dict[tuple[str, tuple[int, ...]], list[Slip]] = defaultdict(list)
    for slip in version.report.get("slips", ()):
        pair = {slip["row"], slip["row"] if slip["partner"] is None else slip["partner"]}
        grouped[slip["kind"], tuple(sorted(pair))].append(slip)
    if not (shown := list(grouped)[:MAX_SUSPECTS]):
        return []

    run = version.origin.run
    rows = dataset_rows(run, {row for _kind, own in shown for row in own})
    ids = [row.sample_id for row in rows.values() if row.sample_id]
    samples = Sample.objects.prefetch_related("values__analyte").in_bulk(ids)
    analytes = {analyte.key: analyte for analyte in version.analytes()}
    captures, removals = _scans_and_removals(run.dataset, ids) if run and run.dataset else ([], [])

    def suspect_value(slip: Slip) -> SuspectValue:
        row, analyte = rows[slip["row"]], analytes.get(slip["target"])
        if not (analyte and (sample := samples.get(row.sample_id))):
            return SuspectValue(slip, row, analyte, None, [], None, [])
        keys = set(source_analyte_keys(analyte)) - {PADDY_MASS} | {analyte.key}  # other rates need the paddy
        values = sample.values.all()
        stored = [value for value in values if value.analyte.key in keys and not value.fraction_id]
        if (current := reference_value(sample, analyte, values)) is not None:
            return SuspectValue(slip, row, analyte, sample, stored, float(current), [])
        own = [one for one in removals if one.sample_id == sample.pk and one.analyte.key in keys]
        last = [one for one in own if one.history_date == own[0].history_date]
        return SuspectValue(slip, row, analyte, sample, stored, None, last)

    suspects = []
    for kind, own in shown:
        own_ids = {rows[row].sample_id for row in own} & samples.keys()
        suspects.append(
            Suspect(
                key="-".join([kind, *map(str, own)]),
                kind=kind,
                rows=[rows[row] for row in own],
                values=[] if kind == "scan" else [suspect_value(slip) for slip in grouped[kind, own]],
                captures=[one for one in captures if kind == "scan" and one.sample_id in own_ids],
                signed=any(samples[pk].locked_at for pk in own_ids),
            )
        )
    return suspects


def _scans_and_removals(dataset: FrozenDataset, sample_ids: list[int]) -> tuple[list[Capture], list[Any]]:
    """Return the samples' captures in the dataset, and the lab values withdrawn since, the latest first."""
    used = dataset.extractions.filter(capture__sample__in=sample_ids).values("capture")
    removals = LabValue.history.filter(
        sample__in=sample_ids, fraction=None, history_type="-", history_date__gte=dataset.created_at
    )
    return (
        list(Capture.objects.filter(pk__in=used).order_by("id")),
        list(removals.select_related("analyte", "history_user").order_by("-history_date")),
    )
