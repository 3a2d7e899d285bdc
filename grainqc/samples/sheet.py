"""The page on which a sample's lab values are typed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Q

from grainqc.common.decimals import plain
from grainqc.samples.models import Analyte, DefectClass, LabValue, Sample, SizeFraction
from grainqc.samples.models.values import DAMAGE_COUNT, DAMAGE_MASS, SIEVE_MASS, TEST_PORTION
from grainqc.samples.values import Entry, stamp_of, values_of


@dataclass(frozen=True)
class Box:
    """One input on the lab values page."""

    name: str
    label: str
    text: str
    choices: list[str]
    entry: Entry | None = None  # which value it edits; None for an amount examined
    examined_in: str = ""  # the name of the input with this value's amount examined


@dataclass(frozen=True)
class Row:
    heading: str
    boxes: list[Box]


@dataclass(frozen=True)
class Grid:
    """The damage inputs of one analyte and replicate: a row per defect class, a column per fraction."""

    analyte: Analyte
    replicate: int
    headings: list[SizeFraction | None]
    examined: list[Box]
    rows: list[Row]

    @property
    def used(self) -> bool:
        return any(box.text for box in self.examined)


class ValueSheet:
    """The inputs for a sample's lab values. They show stored values, or posted ones after an error."""

    def __init__(self, sample: Sample, posted: Mapping[str, str] | None = None) -> None:
        self.sample, self.posted = sample, posted or {}
        self.values = values_of(sample)
        self.stamp = self.posted.get("stamp") or stamp_of(self.values)
        self._stored = {value.place: value for value in self.values}
        offered = Q(crop=None) | Q(crop_id=sample.crop_id)
        wanted = Q(offered, archived=False) | Q(pk__in={value.analyte_id for value in self.values})
        self._analytes = {analyte.key: analyte for analyte in Analyte.objects.filter(wanted)}

    @cached_property
    def fractions(self) -> list[SizeFraction]:
        return self.sample.fractions()

    @cached_property
    def sieve(self) -> list[Row]:
        """A row for the test portion and one for each size fraction, with an input per replicate."""
        if not self.fractions or not self._analytes.keys() >= {TEST_PORTION, SIEVE_MASS}:
            return []
        portion, mass = self._analytes[TEST_PORTION], self._analytes[SIEVE_MASS]
        entries = {portion.heading: Entry(portion, None)}
        entries |= {f"{fraction} ({mass.unit})": Entry(mass, None, fraction) for fraction in self.fractions}
        replicates = self._replicates([portion, mass])
        return [
            Row(
                heading,
                [self._box(replace(entry, replicate=n), _input_label(n, heading)) for n in replicates],
            )
            for heading, entry in entries.items()
        ]

    @cached_property
    def results(self) -> list[Row]:
        """A row per whole-sample analyte, with an input per replicate and one spare."""
        sample_analytes = [
            a for a in self._analytes.values() if a.scope == a.Scope.SAMPLE and a.key != TEST_PORTION
        ]
        replicates = self._replicates(sample_analytes)
        replicates.append(replicates[-1] + 1)
        return [
            Row(a.heading, [self._box(Entry(a, None, replicate=n), f"{a.heading}, {n}") for n in replicates])
            for a in sample_analytes
        ]

    @cached_property
    def damage(self) -> list[Grid]:
        recorded_class_ids = {value.defect_class_id for value in self.values}
        defects = self.sample.crop.defect_classes.filter(is_sound=False)
        classes = [defect for defect in defects if not defect.archived or defect.pk in recorded_class_ids]
        analytes = [self._analytes[key] for key in (DAMAGE_MASS, DAMAGE_COUNT) if key in self._analytes]
        return [self._grid(analyte, n, classes) for analyte in analytes for n in self._replicates([analyte])]

    def entries(self) -> list[Entry]:
        """Return the posted values. An emptied input withdraws its value; an absent one does not."""
        return [
            replace(box.entry, value=box.text or None, examined=self._examined(box))
            for box in self._boxes()
            if box.entry and box.name in self.posted
        ]

    def _examined(self, box: Box) -> object:
        if box.examined_in:
            return self.posted.get(box.examined_in, "").strip()
        stored = box.entry and self._stored.get(_entry_place(box.entry))
        return stored.examined if stored else None

    def _boxes(self) -> Iterator[Box]:
        for row in [*self.sieve, *self.results, *(row for grid in self.damage for row in grid.rows)]:
            yield from row.boxes

    def _replicates(self, analytes: list[Analyte]) -> list[int]:
        return sorted({1} | {value.replicate for value in self.values if value.analyte in analytes})

    def _grid(self, analyte: Analyte, replicate: int, classes: list[DefectClass]) -> Grid:
        columns: list[SizeFraction | None] = [None, *self.fractions]
        examined = {fraction: self._examined_box(analyte, fraction, replicate) for fraction in columns}

        def box(fraction: SizeFraction | None, defect: DefectClass) -> Box:
            label = _input_label(replicate, analyte, fraction, defect)
            return self._box(
                Entry(analyte, None, fraction, defect, replicate), label, examined[fraction].name
            )

        rows = [Row(defect.name, [box(fraction, defect) for fraction in columns]) for defect in classes]
        return Grid(analyte, replicate, columns, list(examined.values()), rows)

    def _examined_box(self, analyte: Analyte, fraction: SizeFraction | None, replicate: int) -> Box:
        name = f"examined-{analyte.pk}-{fraction.pk if fraction else 0}-{replicate}"
        portion_key = analyte, fraction, replicate
        here = (
            value for value in self.values if (value.analyte, value.fraction, value.replicate) == portion_key
        )
        stored = next((str(plain(value.examined)) for value in here if value.examined), "")
        label = _input_label(replicate, analyte, fraction, LabValue._meta.get_field("examined").verbose_name)
        return Box(name, label, self.posted.get(name, stored), [])

    def _box(self, entry: Entry, label: str, examined_in: str = "") -> Box:
        name = "value-" + "-".join(str(part or 0) for part in _entry_place(entry))
        stored = self._stored.get(_entry_place(entry))
        value = stored.value if stored else ""
        text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
        choices = ["yes", "no"] if entry.analyte.kind == Analyte.Kind.FLAG else entry.analyte.category_list
        return Box(name, label, self.posted.get(name, text).strip(), choices, entry, examined_in)


def _entry_place(entry: Entry) -> tuple[int, int | None, int | None, int]:
    fraction_id, class_id = (part.pk if part else None for part in (entry.fraction, entry.defect_class))
    return entry.analyte.pk, fraction_id, class_id, entry.replicate


def _input_label(replicate: int, *parts: object) -> str:
    return ", ".join(str(part) for part in (*parts, replicate > 1 and replicate) if part)
