"""Work out what importing a sheet would change, and find its errors. Nothing is written here."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.band_headings import spectrum_columns
from analysis.readers.tables import Table
from grainqc.common.bulk import batches, clone_unsaved
from grainqc.common.caseless import fold
from grainqc.common.models import flag_label
from grainqc.samples.imports.attributes import record_name
from grainqc.samples.imports.columns import column_mapping_errors, has_importable_columns
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.imports.roles import ColumnRole, SheetColumn
from grainqc.samples.imports.rows import CellReading, RowReader, SheetFault, SheetRow
from grainqc.samples.imports.sample_builder import SampleBuilder, SampleDetailError
from grainqc.samples.imports.spectra import SpectraImporter
from grainqc.samples.lab_methods import VALUE_RULES
from grainqc.samples.models import Attribute, Crop, LabValue, RuleError, Sample
from grainqc.samples.selectors import reference_value, samples_by_code
from grainqc.samples.services.locking import check_sample_editable
from grainqc.samples.services.values import ValueEntry, build_empty_value, set_value_fields

Progress = Callable[[float], None]
ValuesByPlace = dict[tuple, LabValue]  # keyed by `LabValue.place`


class PlannedChange(NamedTuple):
    """A stored value or detail that the import would overwrite, as text for the preview."""

    row: int
    sample: str
    what: str
    before: str
    after: str


@dataclass
class ImportPlan:
    """The unsaved records that an import would write, with its errors and notes."""

    new_samples: list[Sample] = field(default_factory=list)
    changed_samples: list[Sample] = field(default_factory=list)
    new_attributes: list[Attribute] = field(default_factory=list)
    new_values: list[LabValue] = field(default_factory=list)
    changed_values: list[LabValue] = field(default_factory=list)
    unchanged_values: int = 0
    repeated_samples: int = 0  # samples whose rows became replicates, with no replicate column
    changes: list[PlannedChange] = field(default_factory=list)
    faults: list[SheetFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    spectra: SpectraImporter | None = None


class RowError(Exception):
    def __init__(self, row: int | None, column: str, message: object) -> None:
        self.fault = SheetFault(row, column, str(message))


def plan_import(
    table: Table,
    columns: Sequence[SheetColumn],
    crop: Crop | None,
    left_out: set[int],
    parts: Sequence[Sequence[int]],
    progress: Progress,
    spectra: SpectraImporter | None = None,
) -> Iterator[ImportPlan]:
    """Compare the sheet with the stored records, and yield a plan for each of the `parts`.

    A part holds the indices of all rows of some samples. It is planned only when it is asked for, so a large
    sheet is never in memory as records. `left_out` holds the numbers of the rows to skip.
    """
    if not has_importable_columns(table, columns):
        return
    catalogue = Catalogue()
    if faults := column_mapping_errors(columns, catalogue.analytes, bool(spectrum_columns(table))):
        yield ImportPlan(faults=[SheetFault(None, "", message) for message in faults])
        return
    reader = RowReader(table, columns, catalogue)
    details = SampleBuilder(reader.codes, columns, crop, catalogue)
    by_role = {ColumnRole.SAMPLE.value: reader.code_column} | reader.by_role
    for number, indices in enumerate(parts):
        stored = samples_by_code(reader.codes[index] for index in indices)
        rows = list(reader.rows(indices, stored.key, left_out, with_spectra=bool(spectra)))
        by_sample: dict[str, list[SheetRow]] = defaultdict(list)
        for row in rows:
            by_sample[stored.key(row.code)].append(row)
        values = _values_by_sample(list(stored))
        details.prepare(rows)
        plan = ImportPlan(faults=reader.faults, notes=list(reader.notes), spectra=spectra)
        if number == 0:
            plan.faults += spectra.faults if spectra else []
            plan.new_attributes = [
                Attribute(key=column.attribute, name=record_name(column))
                for column in columns
                if column.attribute and column.attribute not in catalogue.attributes
            ]
        planner = ImportPlanner(plan, catalogue, details, by_role)
        for done, own in enumerate(by_sample.values()):
            try:
                sample = stored.get(own[0].code)
            except BadInputError as error:
                plan.faults += (SheetFault(row.number, reader.code_column.label, str(error)) for row in own)
                continue
            planner.add(own, sample, values[sample.pk] if sample else {})
            progress((number + done / len(by_sample)) / len(parts))
        yield plan


def _values_by_sample(samples: list[Sample]) -> dict[int, ValuesByPlace]:
    found: dict[int, ValuesByPlace] = defaultdict(dict)
    related = LabValue.objects.prefetch_related("analyte", "fraction", "defect_class")
    for ids in batches(sample.pk for sample in samples):
        for value in related.filter(sample__in=ids):
            found[value.sample_id][value.place] = value
    return found


class ImportPlanner:
    """Adds samples to an `ImportPlan`, one at a time."""

    def __init__(
        self, plan: ImportPlan, catalogue: Catalogue, details: SampleBuilder, by_role: dict[str, SheetColumn]
    ) -> None:
        self.plan, self._sample_builder, self._by_role = plan, details, by_role
        self._moisture = catalogue.analytes["moisture"]
        self._find_fraction = cache(catalogue.find_fraction)
        self._find_defect_class = cache(catalogue.find_defect_class)
        self._empty: dict[tuple, LabValue] = {}

    def add(self, rows: list[SheetRow], stored: Sample | None, values: ValuesByPlace) -> None:
        """Plan one sample. After an error, drop its row and try the rest again, to find every error."""
        while rows:
            try:
                return self._add(rows, stored, values)
            except RowError as error:
                self.plan.faults.append(error.fault)
                rows = [row for row in rows if error.fault.row not in (None, row.number)]
        return None

    def _add(self, rows: list[SheetRow], stored: Sample | None, values: ValuesByPlace) -> None:
        sample = self._sample(rows, stored)
        wanted, sources = self._merge_values(
            sample, [reading for row in rows for reading in row.readings], values
        )
        new = [wanted[place] for place in sources if place not in values]
        changed = [
            wanted[place] for place in sources if place in values and wanted[place] is not values[place]
        ]
        changes = [
            PlannedChange(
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
        if len(rows) > 1 and ColumnRole.REPLICATE not in self._by_role:
            plan.repeated_samples += any(r.replicate > 1 for row in rows[1:] for r in row.readings)

    def _sample(self, rows: list[SheetRow], stored: Sample | None) -> Sample:
        named: dict[str, str] = {}
        named_in = {ColumnRole.SAMPLE.value: rows[0].number}
        for row in rows:
            for holds, name in row.details.items():
                first, number = named.setdefault(holds, name), named_in.setdefault(holds, row.number)
                if fold(name) != fold(first):
                    message = _("Row %(row)d gives this sample “%(first)s”, not “%(name)s”.")
                    if self._by_role[holds].attribute:
                        message += " " + _("If these are two samples, give each its own code.")
                    names = {"row": number, "first": first, "name": name}
                    raise RowError(row.number, self._by_role[holds].label, message % names)
        day = min((row.day for row in rows if row.day), default=None)
        try:
            return self._sample_builder.build(rows[0].code, stored, named, day)
        except SampleDetailError as error:
            column = self._by_role[error.holds].label if error.holds else ""
            raise RowError(named_in.get(error.holds), column, error) from None

    def _detail_changes(self, row: int, stored: Sample, sample: Sample) -> list[PlannedChange]:
        before, after = self._sample_builder.detail_texts(stored), self._sample_builder.detail_texts(sample)
        return [
            PlannedChange(row, sample.code, key, before[key], after[key])
            for key in after
            if before[key] != after[key]
        ]

    def _merge_values(
        self, sample: Sample, readings: list[CellReading], stored: ValuesByPlace
    ) -> tuple[ValuesByPlace, dict[tuple, CellReading]]:
        """Return all the values that the sample would have, and the sheet's readings, both by place."""
        wanted = dict(stored)
        sources: dict[tuple, CellReading] = {}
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
                wanted[place] = set_value_fields(copy(present), value.value, value.examined)  # type: ignore[arg-type]
            sources.setdefault(place, reading)
        return wanted, sources

    def _value(self, sample: Sample, reading: CellReading, others: ValuesByPlace) -> LabValue:
        conversion = reading.conversion
        where = conversion.analyte.key, reading.fraction, reading.defect_class, reading.replicate
        if (key := (sample.crop_id, sample.sieve_set_id, where)) not in self._empty:
            self._empty[key] = self._empty_value(sample, reading)
        value, read = clone_unsaved(self._empty[key]), reading.value
        value.sample = sample
        if isinstance(read, Decimal):
            moisture = self._moisture_percent(sample, reading.replicate, others) if conversion.basis else None
            read = conversion.apply(read, moisture)
        return set_value_fields(value, read, reading.examined)

    def _empty_value(self, sample: Sample, reading: CellReading) -> LabValue:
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
        return build_empty_value(sample, ValueEntry(analyte, None, fraction, defect_class, reading.replicate))

    def _moisture_percent(self, sample: Sample, replicate: int, values: ValuesByPlace) -> Decimal | None:
        """Return the moisture of this replicate, or else the sample's mean."""
        own = values.get((self._moisture.pk, None, None, replicate))
        moisture = reference_value(sample, self._moisture, [own] if own else values.values())
        return moisture if isinstance(moisture, Decimal) else None

    def _check(
        self, sample: Sample, wanted: ValuesByPlace, sources: dict[tuple, CellReading], first_row: int
    ) -> None:
        values = list(wanted.values())
        try:
            check_sample_editable(sample)
            for rule in VALUE_RULES:
                rule(sample, values)
        except BadInputError as error:
            culprits = error.values if isinstance(error, RuleError) else []
            source = next((sources[value.place] for value in culprits if value.place in sources), None)
            where = (
                (source.row, source.column) if source else (first_row, self._by_role[ColumnRole.SAMPLE].label)
            )
            raise RowError(*where, error) from None


def _value_label(value: LabValue) -> str:
    if value.replicate == 1:
        return str(value)
    return _("%(what)s, replicate %(number)d") % {"what": value, "number": value.replicate}


def _value_text(value: LabValue) -> str:
    if value.flag is not None:
        return flag_label(value.flag)
    text = f"{value.value} {value.analyte.unit}".strip()
    return _("%(amount)s of %(all)g") % {"amount": text, "all": value.examined} if value.examined else text
