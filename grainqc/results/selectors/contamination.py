"""A sample's contamination table, estimated from its scans, people's labels and damage entered by hand.

The second half lays it out as rows and columns for the page, the API and the export.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.http import FileResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from analysis.learning.contamination.portion import PortionSum
from analysis.learning.contamination.shares import (
    Contamination,
    Examination,
    Fraction,
    Share,
    Shares,
    Sums,
    Tally,
    combine_examinations,
    complement_share,
)
from analysis.learning.contamination.table import estimate_contamination, portion_sum
from grainqc.calibrations.models import DAMAGED
from grainqc.common.exports import download_table
from grainqc.results.selectors.objects import NO_FRACTION, SampleObjects
from grainqc.results.selectors.portion import ScannedPortion
from grainqc.results.selectors.track_records import SOUND_INDEX
from grainqc.samples.lab_methods import SieveResult, pooled_damage, sieve_result
from grainqc.samples.models import DAMAGE_COUNT, DAMAGE_MASS, DefectClass, LabValue, Sample, SizeFraction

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
    estimator: "_Estimator"

    def portion_sum(self, members: Collection[int], by_mass: bool) -> PortionSum | None:
        """Return the evidence on a sum of classes from the scans that cover most of the test portion.

        None if nothing was scanned for it. Fractions count only with their sieve masses.
        """
        sieved, unsieved = self.estimator.examinations
        sums = [
            portion_sum(fractions, members, by_mass, self.estimator.comparable_sizes)
            for fractions in ([sieved, unsieved] if self.sieving else [unsieved])
        ]
        best = max(sums, key=lambda total: (round(total.covered, 9), not total.parts, total.kernels))
        return best if best.parts else None


def contamination_table(
    objects: SampleObjects, values: Sequence[LabValue], sums: Sequence[Sequence[int]] = ()
) -> ContaminationTable | None:
    """Estimate the table, or return None if nothing has been scanned or entered.

    Each of `sums` is a list of class ids whose combined share is also wanted.
    """
    class_index = objects.class_index
    members = [[class_index[class_id] for class_id in ids if class_id in class_index] for ids in sums]
    sieves = objects.sample.fractions()
    sieving = sieve_result(sieves, values)
    table = _Estimator(objects.portion, values, sieves, sieving).table(members)
    if table and DAMAGED in objects.calls:
        # A sound-or-damaged model cannot estimate single defects, but can estimate the sound share.
        coarse_index = dict.fromkeys([*class_index, DAMAGED], 1) | {
            objects.classes[SOUND_INDEX].pk: SOUND_INDEX
        }
        if coarse := _Estimator(ScannedPortion(objects, coarse_index), values, sieves, sieving).table([]):
            for fine, rough in zip(*([t.whole, *t.fractions.values()] for t in (table, coarse)), strict=True):
                for shares, (sound, _damaged) in (
                    (fine.by_count, rough.by_count),
                    (fine.by_mass, rough.by_mass),
                ):
                    shares[SOUND_INDEX] = _leaving_room_for(sound, shares[SOUND_INDEX + 1 : len(class_index)])
    return table


def _leaving_room_for(sound: Share | None, defects: Sequence[Share | None]) -> Share | None:
    """Return the sound share, lowered if need be, so that single defects never add up to more than all."""
    known = [share for share in defects if share]
    if not sound or sound.value <= (rest := max(1 - sum(share.value for share in known), 0.0)):
        return sound
    return replace(sound, value=rest, low=max(sound.low - (sound.value - rest), 0.0))


@dataclass(frozen=True)
class _Estimator:
    """Collects each fraction's evidence for the estimate. Classes with the same index are merged."""

    portion: ScannedPortion
    values: Sequence[LabValue]
    sieves: list[SizeFraction]
    sieving: SieveResult | None

    @cached_property
    def examinations(self) -> tuple[list[Fraction], list[Fraction]]:
        """The evidence by sieve fraction, and that on unsieved grain, which is a second look at the whole."""
        return [self._fraction(sieve) for sieve in self.sieves], [self._fraction(None)]

    @cached_property
    def comparable_sizes(self) -> bool:
        objects = self.portion.objects
        return len(set(objects.units("area")[objects.counted])) <= 1

    def table(self, sums: list[list[int]]) -> ContaminationTable | None:
        fractions: dict[SizeFraction | None, Shares] = {}
        estimators: list[Examination] = []
        class_count = max(self.portion.class_index.values()) + 1

        def estimate(evidence: list[Fraction], wanted: Sums) -> Contamination:
            return estimate_contamination(evidence, class_count, SOUND_INDEX, wanted, self.comparable_sizes)

        def whole_estimator(evidence: list[Fraction]) -> Examination:
            return lambda wanted: estimate(evidence, wanted).whole

        parts: list[Sequence[SizeFraction | None]] = [self.sieves, [None]]
        for part, evidence in zip(parts, self.examinations, strict=True):
            if any(found.kernels or found.counted or found.weighed for found in evidence):
                shares = estimate(evidence, sums)
                fractions |= dict(zip(part, shares.fractions, strict=True))
                estimators.append(whole_estimator(evidence))
        if not estimators:
            return None
        whole = shares.whole if len(estimators) == 1 else combine_examinations(estimators, SOUND_INDEX, sums)
        return ContaminationTable(self.portion.objects.classes, fractions, whole, self.sieving, self)

    def _fraction(self, fraction: SizeFraction | None) -> Fraction:
        fraction_id = fraction.pk if fraction else None
        return Fraction(
            mass_g=float(self.sieving.masses_g[fraction]) if self.sieving and fraction else None,
            kernels=self.portion.kernels(fraction_id),
            counted=self._tally(DAMAGE_COUNT, fraction_id),
            weighed=self._tally(DAMAGE_MASS, fraction_id),
        )

    def _tally(self, key: str, fraction_id: int | None) -> Tally | None:
        by_class, examined = pooled_damage(self.values, key, fraction_id)
        amounts: dict[int, float] = {}
        class_index = self.portion.class_index
        for class_id, amount in by_class.items():
            amounts[class_index[class_id]] = amounts.get(class_index[class_id], 0) + float(amount)
        # If only some classes were entered, their sum under "damaged" would be taken for all defects.
        if not amounts or (DAMAGED in class_index and len(by_class) < len(self.portion.objects.classes) - 1):
            return None
        return Tally(amounts, float(examined))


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
