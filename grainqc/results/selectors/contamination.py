"""A sample's contamination table, estimated from its scans, people's labels and damage entered by hand.

The second half lays it out as rows and columns for the page, the API and the export.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.http import FileResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.learning.contamination.shares import (
    UNKNOWN,
    Contamination,
    Examination,
    Fraction,
    Kernels,
    Share,
    Shares,
    Sums,
    Tally,
    combine_examinations,
    complement_share,
)
from analysis.learning.contamination.table import estimate_contamination
from grainqc.calibrations.models import DAMAGED, ModelVersion
from grainqc.captures.models import Capture
from grainqc.common.exports import download_table
from grainqc.results.selectors.objects import NO_FRACTION, SampleObjects
from grainqc.samples.lab_methods import SieveResult, pooled_damage, sieve_result
from grainqc.samples.models import DAMAGE_COUNT, DAMAGE_MASS, DefectClass, LabValue, Sample, SizeFraction

SOUND_INDEX = 0  # the sound class comes first among the classes

SHARE_MEASURES = ("mass", "count")


@dataclass(frozen=True)
class ContaminationTable:
    """Each class's share of each fraction and of the whole sample.

    Each `Shares` has an entry for each class, followed by one for each requested sum of classes.
    """

    classes: list[DefectClass]
    fractions: dict[SizeFraction | None, Shares]  # None is what was examined unsieved
    whole: Shares
    sieving: SieveResult | None


def contamination_table(
    objects: SampleObjects, values: Sequence[LabValue], sums: Sequence[Sequence[int]] = ()
) -> ContaminationTable | None:
    """Estimate the table, or return None if nothing has been scanned or entered.

    Each of `sums` is a list of class ids whose combined share is also wanted.
    """
    class_index = {defect.pk: index for index, defect in enumerate(objects.classes)}
    members = [[class_index[class_id] for class_id in ids if class_id in class_index] for ids in sums]
    sieves = objects.sample.fractions()
    sieving = sieve_result(sieves, values)
    table = _Estimator(objects, values, class_index, sieving).table(sieves, members)
    if table and DAMAGED in objects.calls:
        # A sound-or-damaged model cannot estimate single defects, but can estimate the sound share.
        coarse_index = dict.fromkeys([*class_index, DAMAGED], 1) | {
            objects.classes[SOUND_INDEX].pk: SOUND_INDEX
        }
        if coarse := _Estimator(objects, values, coarse_index, sieving).table(sieves, []):
            for fine, rough in zip(*([t.whole, *t.fractions.values()] for t in (table, coarse)), strict=True):
                fine.by_count[SOUND_INDEX], fine.by_mass[SOUND_INDEX] = (
                    rough.by_count[SOUND_INDEX],
                    rough.by_mass[SOUND_INDEX],
                )
    return table


@dataclass(frozen=True)
class _Estimator:
    """Collects each fraction's evidence for the estimate. Classes with the same index are merged."""

    objects: SampleObjects
    values: Sequence[LabValue]
    class_index: dict[int, int]  # by class id
    sieving: SieveResult | None

    @property
    def class_count(self) -> int:
        return max(self.class_index.values()) + 1

    def table(self, sieves: list[SizeFraction], sums: list[list[int]]) -> ContaminationTable | None:
        fractions: dict[SizeFraction | None, Shares] = {}
        estimators: list[Examination] = []
        comparable = len(set(self.objects.units("area")[self.objects.counted])) <= 1

        def estimate(evidence: list[Fraction], wanted: Sums) -> Contamination:
            return estimate_contamination(evidence, self.class_count, SOUND_INDEX, wanted, comparable)

        def whole_estimator(evidence: list[Fraction]) -> Examination:
            return lambda wanted: estimate(evidence, wanted).whole

        # Grain examined unsieved gives a second estimate of the whole sample. It is not another fraction.
        parts: list[Sequence[SizeFraction | None]] = [sieves, [None]]
        for part in parts:
            evidence = [self._fraction(fraction) for fraction in part]
            if any(found.kernels or found.counted or found.weighed for found in evidence):
                shares = estimate(evidence, sums)
                fractions |= dict(zip(part, shares.fractions, strict=True))
                estimators.append(whole_estimator(evidence))
        if not estimators:
            return None
        whole = shares.whole if len(estimators) == 1 else combine_examinations(estimators, SOUND_INDEX, sums)
        return ContaminationTable(self.objects.classes, fractions, whole, self.sieving)

    def _fraction(self, fraction: SizeFraction | None) -> Fraction:
        fraction_id = fraction.pk if fraction else None
        return Fraction(
            mass_g=float(self.sieving.masses_g[fraction]) if self.sieving and fraction else None,
            kernels=self._kernels(fraction_id),
            counted=self._tally(DAMAGE_COUNT, fraction_id),
            weighed=self._tally(DAMAGE_MASS, fraction_id),
        )

    def _tally(self, key: str, fraction_id: int | None) -> Tally | None:
        by_class, examined = pooled_damage(self.values, key, fraction_id)
        amounts: dict[int, float] = {}
        for class_id, amount in by_class.items():
            amounts[self.class_index[class_id]] = amounts.get(self.class_index[class_id], 0) + float(amount)
        # If only some classes were entered, their sum under "damaged" would be taken for all defects.
        if not amounts or (DAMAGED in self.class_index and len(by_class) < len(self.objects.classes) - 1):
            return None
        return Tally(amounts, float(examined))

    def _kernels(self, fraction_id: int | None) -> Kernels | None:
        objects = self.objects
        here = objects.counted & (objects.fraction_ids == (fraction_id or NO_FRACTION))
        if not here.any():
            return None
        scans = [
            c for c in objects.captures if c.fraction_id == fraction_id and c.role == Capture.Role.PORTION
        ]
        one_unit = len(set(objects.units("area")[here])) == 1
        kernels = Kernels(
            sizes=objects.column("area")[here] if one_unit else np.ones(here.sum()),
            labels=self._indices(objects.labels[here]),
            audited=objects.audited[here],
            excluded=sum(scan.excluded_count for scan in scans),
        )
        # A fraction is corrected with one confusion matrix, so use the predictions of one model only.
        models = {
            objects.captures.index(scan): p.model for scan in scans if (p := objects.trusted_prediction(scan))
        }
        usable = Counter(m for m in models.values() if set(m.class_ids) <= self.class_index.keys())
        if not usable:
            return kernels
        model = usable.most_common(1)[0][0]
        by_model = np.isin(objects.scan[here], [scan for scan, own in models.items() if own == model])
        calls = np.where(by_model, self._indices(objects.calls[here]), UNKNOWN)
        return replace(kernels, calls=calls, confusion=self._confusion(model))

    def _confusion(self, model: ModelVersion) -> NDArray[np.float64]:
        indices = [self.class_index[class_id] for class_id in model.class_ids]
        confusion = np.zeros((self.class_count, self.class_count))
        np.add.at(confusion, np.ix_(indices, indices), model.report["classification"][0]["confusion"])
        return confusion

    def _indices(self, class_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        distinct, index = np.unique_inverse(class_ids)
        return np.array([self.class_index.get(class_id, UNKNOWN) for class_id in distinct.tolist()])[index]


@dataclass(frozen=True)
class ContaminationColumn:
    heading: str
    fraction_id: int | None  # None for the whole sample
    shares: Shares

    @property
    def is_whole_sample(self) -> bool:
        return self.fraction_id is None


@dataclass(frozen=True)
class ContaminationCell:
    column: ContaminationColumn
    share: Share | None
    url: str


@dataclass(frozen=True)
class ContaminationRow:
    name: str
    class_id: int  # DAMAGED for all defects together
    cells: list[ContaminationCell]  # one for each column
    is_sound: bool = False

    @property
    def is_total(self) -> bool:
        return self.class_id == DAMAGED

    @property
    def whole_share(self) -> Share | None:
        """The share of the whole sample, or None where it was not assessed."""
        return next(cell.share for cell in self.cells if cell.column.is_whole_sample)


def contamination_columns(table: ContaminationTable) -> list[ContaminationColumn]:
    """Return a column for the whole sample and, if it was sieved, one for each fraction."""
    parts = [
        ContaminationColumn(f.name if f else _("Unsieved"), f.pk if f else NO_FRACTION, s)
        for f, s in table.fractions.items()
    ]
    return [
        ContaminationColumn(_("Whole sample"), None, table.whole),
        *(parts if any(table.fractions) else []),
    ]


def contamination_rows(sample: Sample, table: ContaminationTable, by: str) -> list[ContaminationRow]:
    """Return rows for the sound class, all defects together, then each defect, by "mass" or "count"."""
    gallery = reverse("gallery", args=[sample.pk])

    def row(name: str, class_id: int, place: int) -> ContaminationRow:
        cells = []
        for column in contamination_columns(table):
            share = getattr(column.shares, f"by_{by}")[place]
            within = {} if column.fraction_id is None else {"fraction": column.fraction_id}
            url = f"{gallery}?{urlencode({'show': 'class', 'defect_class': class_id} | within)}"
            cells.append(
                ContaminationCell(column, complement_share(share) if class_id == DAMAGED else share, url)
            )
        return ContaminationRow(name, class_id, cells)

    sound, *defects = (row(defect.name, defect.pk, place) for place, defect in enumerate(table.classes))
    assessed = [defect.whole_share is not None for defect in defects]
    total = _("All assessed defects") if any(assessed) and not all(assessed) else _("All defects")
    return [replace(sound, is_sound=True), row(total, DAMAGED, SOUND_INDEX), *defects]


def assessed_defect_rows(rows: list[ContaminationRow]) -> list[ContaminationRow]:
    """Return the rows of the single defects that have a share of the whole sample."""
    return [row for row in rows if row.whole_share and not (row.is_sound or row.is_total)]


def contamination_records(sample: Sample, table: ContaminationTable) -> Iterator[dict[str, Any]]:
    """A record for each cell, by mass and by count. Shares are in per cent."""
    for by in SHARE_MEASURES:
        for row in contamination_rows(sample, table, by):
            for cell in row.cells:
                share = asdict(cell.share) if cell.share else {}
                percents = {
                    name: round(100 * share[name], 4) for name in ("value", "low", "high", "covered") if share
                }
                yield {
                    "defect_class": None if row.is_total else row.class_id,
                    "name": row.name,
                    "fraction": cell.column.fraction_id,
                    "part": cell.column.heading,
                    "by": by,
                    "share": share | percents or None,
                }


def contamination_download(
    sample: Sample, table: ContaminationTable | None, file_format: str
) -> FileResponse:
    figures = ("value", "low", "high", "n", "basis", "source", "provisional", "covered")
    header = ["sample", "class", "fraction", "by", "share_percent", "low_percent", "high_percent", "n"]
    header += ["basis", "source", "provisional", "mass_assessed_percent", "simulated"]
    rows = (
        [sample.code, record["name"], record["part"], record["by"]]
        + [(record["share"] or {"source": "not assessed"}).get(name) for name in figures]
        + [sample.simulated]
        for record in (contamination_records(sample, table) if table else ())
    )
    return download_table(f"{sample.code} contamination", file_format, header, rows)
