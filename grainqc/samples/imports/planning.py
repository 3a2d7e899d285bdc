"""Working out what a sheet would change, and what is wrong with it. Nothing is written here."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import Table
from grainqc.common.bulk import batches, clone
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import Column, Holds, gives_anything, mapping_faults
from grainqc.samples.imports.details import DetailError, Details
from grainqc.samples.imports.known import samples_coded
from grainqc.samples.imports.rows import Fault, Reading, Row, RowReader
from grainqc.samples.lock import check_open
from grainqc.samples.models import Crop, LabValue, Sample
from grainqc.samples.models.values import RuleError
from grainqc.samples.references import reference_value
from grainqc.samples.values import RULES, Entry, fill, placed

Progress = Callable[[float], None]
Values = dict[tuple, LabValue]  # by place


class Change(NamedTuple):
    row: int
    sample: str
    what: str
    before: str
    after: str


@dataclass
class Plan:
    new_samples: list[Sample] = field(default_factory=list)
    changed_samples: list[Sample] = field(default_factory=list)
    new_values: list[LabValue] = field(default_factory=list)
    changed_values: list[LabValue] = field(default_factory=list)
    unchanged_values: int = 0
    repeated_samples: int = 0  # those whose rows became replicates for want of a replicate column
    changes: list[Change] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class RowError(Exception):
    def __init__(self, row: int | None, column: str, message: object) -> None:
        self.fault = Fault(row, column, str(message))


def plan_import(
    table: Table, columns: Sequence[Column], crop: Crop | None, left_out: set[int], progress: Progress
) -> Plan:
    if not gives_anything(table, columns):
        return Plan()
    catalogue = Catalogue()
    if faults := mapping_faults(columns, catalogue.analytes):
        return Plan(faults=[Fault(None, "", message) for message in faults])
    reader = RowReader(table, columns, catalogue)
    rows = list(reader.rows(left_out))
    by_sample: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_sample[row.code.lower()].append(row)
    stored = samples_coded({row.code for row in rows})
    values = _values_by_sample(list(stored.values()))
    details = Details(rows, crop, catalogue, redates=Holds.RECEIVED in reader.single)
    planner = Planner(Plan(faults=reader.faults, notes=list(reader.notes)), catalogue, details, reader.single)
    for done, (code, own) in enumerate(by_sample.items()):
        sample = stored.get(code)
        planner.add(own, sample, values[sample.pk] if sample else {})
        progress(done / len(by_sample))
    planner.plan.faults = sorted(dict.fromkeys(planner.plan.faults), key=lambda fault: fault.row or 0)
    return planner.plan


def _values_by_sample(samples: list[Sample]) -> dict[int, Values]:
    found: dict[int, Values] = defaultdict(dict)
    related = LabValue.objects.prefetch_related("analyte", "fraction", "defect_class")
    for ids in batches(sample.pk for sample in samples):
        for value in related.filter(sample__in=ids):
            found[value.sample_id][value.place] = value
    return found


class Planner:
    def __init__(self, plan: Plan, catalogue: Catalogue, details: Details, single: dict[str, Column]) -> None:
        self.plan, self._details, self._single = plan, details, single
        self._moisture = catalogue.analytes["moisture"]
        self._fraction_named = cache(catalogue.fraction_named)
        self._class_named = cache(catalogue.class_named)
        self._empty: dict[tuple, LabValue] = {}

    def add(self, rows: list[Row], stored: Sample | None, values: Values) -> None:
        """Plan one sample. A row at fault is set aside and the rest tried again, to find every fault."""
        while rows:
            try:
                return self._add(rows, stored, values)
            except RowError as error:
                self.plan.faults.append(error.fault)
                rows = [row for row in rows if error.fault.row not in (None, row.number)]
        return None

    def _add(self, rows: list[Row], stored: Sample | None, values: Values) -> None:
        sample = self._sample(rows, stored)
        wanted, sources = self._wanted(sample, [reading for row in rows for reading in row.readings], values)
        new = [wanted[place] for place in sources if place not in values]
        changed = [
            wanted[place] for place in sources if place in values and wanted[place] is not values[place]
        ]
        changes = [
            Change(
                sources[value.place].row,
                sample.code,
                _label(value),
                _shown(values[value.place]),
                _shown(value),
            )
            for value in changed
        ]
        described = self._detail_changes(rows[0].number, stored, sample) if stored else []
        if new or changed or described:
            self._check(sample, wanted, sources, rows[0].number)

        plan = self.plan
        plan.new_samples += [] if stored else [sample]
        plan.changed_samples += [sample] if described else []
        plan.new_values += new
        plan.changed_values += changed
        plan.unchanged_values += len(sources) - len(new) - len(changed)
        plan.changes += described + changes
        if len(rows) > 1 and Holds.REPLICATE not in self._single:
            plan.repeated_samples += any(r.replicate > 1 for row in rows[1:] for r in row.readings)

    def _sample(self, rows: list[Row], stored: Sample | None) -> Sample:
        named: dict[str, str] = {}
        named_in = {Holds.SAMPLE.value: rows[0].number}
        for row in rows:
            for holds, name in row.details.items():
                first, number = named.setdefault(holds, name), named_in.setdefault(holds, row.number)
                if name.lower() != first.lower():
                    message = _("Row %(row)d gives this sample “%(first)s”, not “%(name)s”.")
                    names = {"row": number, "first": first, "name": name}
                    raise RowError(row.number, self._single[holds].label, message % names)
        day = min((row.day for row in rows if row.day), default=None)
        try:
            return self._details.sample(rows[0].code, stored, named, day)
        except DetailError as error:
            column = self._single[error.holds].label if error.holds else ""
            raise RowError(named_in.get(error.holds), column, error) from None

    def _detail_changes(self, row: int, stored: Sample, sample: Sample) -> list[Change]:
        before, after = self._details.described(stored), self._details.described(sample)
        return [
            Change(row, sample.code, key, before[key], after[key])
            for key in after
            if before[key] != after[key]
        ]

    def _wanted(
        self, sample: Sample, readings: list[Reading], stored: Values
    ) -> tuple[Values, dict[tuple, Reading]]:
        """All the values that the sample would have, and the reading behind each that the sheet gives."""
        wanted = dict(stored)
        sources: dict[tuple, Reading] = {}
        # Last those on another basis, which need the moisture that this sheet may bring.
        for reading in sorted(readings, key=lambda reading: bool(reading.conversion.basis)):
            try:
                value = self._value(sample, reading, wanted)
            except BadInputError as error:
                raise RowError(reading.row, reading.column, error) from None
            place = value.place
            present = wanted.get(place)
            if present is None:
                wanted[place] = value
            elif (present.value, present.examined) != (value.value, value.examined):
                if place in sources:
                    message = _("Row %(row)d already gives this sample's %(what)s as %(value)s.")
                    names = {"row": sources[place].row, "what": _label(value), "value": _shown(present)}
                    raise RowError(reading.row, reading.column, message % names)
                wanted[place] = fill(copy(present), value.value, value.examined)  # type: ignore[arg-type]
            sources.setdefault(place, reading)
        return wanted, sources

    def _value(self, sample: Sample, reading: Reading, others: Values) -> LabValue:
        conversion = reading.conversion
        where = conversion.analyte.key, reading.fraction, reading.defect_class, reading.replicate
        if (key := (sample.crop_id, sample.sieve_set_id, where)) not in self._empty:
            self._empty[key] = self._placed(sample, reading)
        value, read = clone(self._empty[key]), reading.value
        value.sample = sample
        if isinstance(read, Decimal):
            moisture = self._moisture_percent(sample, reading.replicate, others) if conversion.basis else None
            read = conversion.apply(read, moisture)
        return fill(value, read, reading.examined)

    def _placed(self, sample: Sample, reading: Reading) -> LabValue:
        """It is the same for all samples of one crop and set of sieves."""
        fraction, defect_class = None, None
        if reading.fraction and not (fraction := self._fraction_named(reading.fraction, sample.sieve_set_id)):
            names = {"fraction": reading.fraction, "sample": sample}
            raise BadInputError(
                _("“%(fraction)s” is not a fraction of the sieves used for %(sample)s.") % names
            )
        if (name := reading.defect_class) and not (defect_class := self._class_named(name, sample.crop_id)):
            names = {"name": name, "crop": sample.crop}
            raise BadInputError(_("“%(name)s” is not a defect class of %(crop)s.") % names)
        analyte = reading.conversion.analyte
        return placed(sample, Entry(analyte, None, fraction, defect_class, reading.replicate))

    def _moisture_percent(self, sample: Sample, replicate: int, values: Values) -> Decimal | None:
        """That replicate's own, or else the sample's."""
        own = values.get((self._moisture.pk, None, None, replicate))
        moisture = reference_value(sample, self._moisture, [own] if own else values.values())
        return moisture if isinstance(moisture, Decimal) else None

    def _check(self, sample: Sample, wanted: Values, sources: dict[tuple, Reading], first_row: int) -> None:
        values = list(wanted.values())
        try:
            check_open(sample)
            for rule in RULES:
                rule(sample, values)
        except BadInputError as error:
            culprits = error.values if isinstance(error, RuleError) else []
            source = next((sources[value.place] for value in culprits if value.place in sources), None)
            where = (source.row, source.column) if source else (first_row, self._single[Holds.SAMPLE].label)
            raise RowError(*where, error) from None


def _label(value: LabValue) -> str:
    if value.replicate == 1:
        return str(value)
    return _("%(what)s, replicate %(number)d") % {"what": value, "number": value.replicate}


def _shown(value: LabValue) -> str:
    if value.flag is not None:
        return _("yes") if value.flag else _("no")
    text = f"{value.value} {value.analyte.unit}".strip()
    return _("%(amount)s of %(all)g") % {"amount": text, "all": value.examined} if value.examined else text
