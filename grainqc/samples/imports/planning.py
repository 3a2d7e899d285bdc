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
Values = dict[tuple, LabValue]  # keyed by `LabValue.place`


class Change(NamedTuple):
    """A stored value or detail that the import would overwrite, as text for the preview."""

    row: int
    sample: str
    what: str
    before: str
    after: str


@dataclass
class Plan:
    """The unsaved records that an import would write, with its errors and notes."""

    new_samples: list[Sample] = field(default_factory=list)
    changed_samples: list[Sample] = field(default_factory=list)
    new_values: list[LabValue] = field(default_factory=list)
    changed_values: list[LabValue] = field(default_factory=list)
    unchanged_values: int = 0
    repeated_samples: int = 0  # samples whose rows became replicates, with no replicate column
    changes: list[Change] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class RowError(Exception):
    def __init__(self, row: int | None, column: str, message: object) -> None:
        self.fault = Fault(row, column, str(message))


def plan_import(
    table: Table, columns: Sequence[Column], crop: Crop | None, left_out: set[int], progress: Progress
) -> Plan:
    """Compare the sheet with the stored records. `left_out` holds the numbers of the rows to skip."""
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
    details = Details(rows, crop, catalogue, updates_dates=Holds.RECEIVED in reader.by_role)
    planner = Planner(
        Plan(faults=reader.faults, notes=list(reader.notes)), catalogue, details, reader.by_role
    )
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
    """Adds samples to an `ImportPlan`, one at a time."""

    def __init__(
        self, plan: Plan, catalogue: Catalogue, details: Details, by_role: dict[str, Column]
    ) -> None:
        self.plan, self._sample_builder, self._by_role = plan, details, by_role
        self._moisture = catalogue.analytes["moisture"]
        self._find_fraction = cache(catalogue.find_fraction)
        self._find_defect_class = cache(catalogue.find_defect_class)
        self._empty: dict[tuple, LabValue] = {}

    def add(self, rows: list[Row], stored: Sample | None, values: Values) -> None:
        """Plan one sample. After an error, drop its row and try the rest again, to find every error."""
        while rows:
            try:
                return self._add(rows, stored, values)
            except RowError as error:
                self.plan.faults.append(error.fault)
                rows = [row for row in rows if error.fault.row not in (None, row.number)]
        return None

    def _add(self, rows: list[Row], stored: Sample | None, values: Values) -> None:
        sample = self._sample(rows, stored)
        wanted, sources = self._merge_values(
            sample, [reading for row in rows for reading in row.readings], values
        )
        new = [wanted[place] for place in sources if place not in values]
        changed = [
            wanted[place] for place in sources if place in values and wanted[place] is not values[place]
        ]
        changes = [
            Change(
                sources[value.place].row,
                sample.code,
                _value_label(value),
                _value_text(values[value.place]),
                _value_text(value),
            )
            for value in changed
        ]
        detail_changes = self._detail_changes(rows[0].number, stored, sample) if stored else []
        if new or changed or detail_changes:
            self._check(sample, wanted, sources, rows[0].number)

        plan = self.plan
        plan.new_samples += [] if stored else [sample]
        plan.changed_samples += [sample] if detail_changes else []
        plan.new_values += new
        plan.changed_values += changed
        plan.unchanged_values += len(sources) - len(new) - len(changed)
        plan.changes += detail_changes + changes
        if len(rows) > 1 and Holds.REPLICATE not in self._by_role:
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
                    raise RowError(row.number, self._by_role[holds].label, message % names)
        day = min((row.day for row in rows if row.day), default=None)
        try:
            return self._sample_builder.build(rows[0].code, stored, named, day)
        except DetailError as error:
            column = self._by_role[error.holds].label if error.holds else ""
            raise RowError(named_in.get(error.holds), column, error) from None

    def _detail_changes(self, row: int, stored: Sample, sample: Sample) -> list[Change]:
        before, after = self._sample_builder.detail_texts(stored), self._sample_builder.detail_texts(sample)
        return [
            Change(row, sample.code, key, before[key], after[key])
            for key in after
            if before[key] != after[key]
        ]

    def _merge_values(
        self, sample: Sample, readings: list[Reading], stored: Values
    ) -> tuple[Values, dict[tuple, Reading]]:
        """Return all the values that the sample would have, and the sheet's readings, both by place."""
        wanted = dict(stored)
        sources: dict[tuple, Reading] = {}
        # Readings on another moisture basis go last, since they need a moisture that may be in this sheet.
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
                    names = {
                        "row": sources[place].row,
                        "what": _value_label(value),
                        "value": _value_text(present),
                    }
                    raise RowError(reading.row, reading.column, message % names)
                wanted[place] = fill(copy(present), value.value, value.examined)  # type: ignore[arg-type]
            sources.setdefault(place, reading)
        return wanted, sources

    def _value(self, sample: Sample, reading: Reading, others: Values) -> LabValue:
        conversion = reading.conversion
        where = conversion.analyte.key, reading.fraction, reading.defect_class, reading.replicate
        if (key := (sample.crop_id, sample.sieve_set_id, where)) not in self._empty:
            self._empty[key] = self._empty_value(sample, reading)
        value, read = clone(self._empty[key]), reading.value
        value.sample = sample
        if isinstance(read, Decimal):
            moisture = self._moisture_percent(sample, reading.replicate, others) if conversion.basis else None
            read = conversion.apply(read, moisture)
        return fill(value, read, reading.examined)

    def _empty_value(self, sample: Sample, reading: Reading) -> LabValue:
        """Return an empty value for the reading. It is the same for all samples of one crop and sieve set."""
        fraction, defect_class = None, None
        if reading.fraction and not (fraction := self._find_fraction(reading.fraction, sample.sieve_set_id)):
            names = {"fraction": reading.fraction, "sample": sample}
            raise BadInputError(
                _("“%(fraction)s” is not a fraction of the sieves used for %(sample)s.") % names
            )
        if (name := reading.defect_class) and not (
            defect_class := self._find_defect_class(name, sample.crop_id)
        ):
            names = {"name": name, "crop": sample.crop}
            raise BadInputError(_("“%(name)s” is not a defect class of %(crop)s.") % names)
        analyte = reading.conversion.analyte
        return placed(sample, Entry(analyte, None, fraction, defect_class, reading.replicate))

    def _moisture_percent(self, sample: Sample, replicate: int, values: Values) -> Decimal | None:
        """Return the moisture of this replicate, or else the sample's mean."""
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
            where = (source.row, source.column) if source else (first_row, self._by_role[Holds.SAMPLE].label)
            raise RowError(*where, error) from None


def _value_label(value: LabValue) -> str:
    if value.replicate == 1:
        return str(value)
    return _("%(what)s, replicate %(number)d") % {"what": value, "number": value.replicate}


def _value_text(value: LabValue) -> str:
    if value.flag is not None:
        return _("yes") if value.flag else _("no")
    text = f"{value.value} {value.analyte.unit}".strip()
    return _("%(amount)s of %(all)g") % {"amount": text, "all": value.examined} if value.examined else text
