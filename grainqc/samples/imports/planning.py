"""Work out what importing a sheet would change, and find its errors. Nothing is written here."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import Table, normalise_text
from grainqc.common.bulk import batches, clone_unsaved
from grainqc.common.caseless import fold
from grainqc.common.models import flag_label
from grainqc.samples.imports.columns import (
    ColumnRole,
    SheetColumn,
    column_mapping_errors,
    crop_key,
    has_importable_columns,
)
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.imports.rows import CellReading, RowReader, SheetFault, SheetRow
from grainqc.samples.imports.spectra import SpectraImporter
from grainqc.samples.lab_methods import VALUE_RULES
from grainqc.samples.models import Crop, Cultivar, Lab, LabValue, Lot, RuleError, Sample
from grainqc.samples.selectors import lots_by_code, reference_value, samples_by_code, zero_padded_codes
from grainqc.samples.services.locking import check_sample_editable
from grainqc.samples.services.values import ValueEntry, build_empty_value, set_value_fields

NO_CULTIVAR = {"unknown", "none", "?"}

Progress = Callable[[float], None]
ValuesByPlace = dict[tuple, LabValue]  # keyed by `LabValue.place`


class SampleDetailError(BadInputError):
    """An error in a sample's details. `holds` is the role of the column at fault, if any."""

    def __init__(self, holds: str, message: str) -> None:
        super().__init__(message)
        self.holds = holds


class SampleBuilder:
    """Builds unsaved samples from a sheet's crop, cultivar, lot, plot and date.

    It also builds the unsaved cultivars and lots that they need.
    """

    def __init__(
        self, rows: Sequence[SheetRow], crop: Crop | None, catalogue: Catalogue, updates_dates: bool
    ) -> None:
        self._crop, self._crops, self._updates_dates = crop, catalogue.crops, updates_dates
        self._lab, self._now = Lab.current(), timezone.now()
        self._zone = ZoneInfo(self._lab.time_zone)
        self._named_crops = {crop_key(crop.name): crop for crop in self._crops.values()}
        self._cultivars = {(each.crop_id, _name_key(each.name)): each for each in Cultivar.objects.all()}
        self._lots = lots_by_code(
            {row.details[ColumnRole.LOT] for row in rows if ColumnRole.LOT in row.details}
        )
        self._prototypes: dict[Crop, Sample] = {}
        self._padded = zero_padded_codes() if any(row.code.isdecimal() for row in rows) else {}

    def build(self, code: str, stored: Sample | None, named: dict[str, str], day: date | None) -> Sample:
        """Return the sample as it would be after the import. A blank cell keeps the stored detail."""
        if not stored and code in self._padded:
            message = _("Sample %(padded)s exists, so %(code)s may have lost its leading zeros.")
            raise SampleDetailError(ColumnRole.SAMPLE, message % {"padded": self._padded[code], "code": code})
        try:
            lot = self._lots.get(named.get(ColumnRole.LOT, ""))
        except BadInputError as error:
            raise SampleDetailError(ColumnRole.LOT, str(error)) from None
        crop = self._crop_of(stored, lot, named.get(ColumnRole.CROP, ""))
        sample = copy(stored) or self._new_sample(code, crop)
        sample.group = named.get(ColumnRole.GROUP, sample.group)
        if day and (self._updates_dates or not stored) and day != self.day_of(sample):
            sample.received_at = datetime.combine(day, time(12), self._zone)
        if (name := named.get(ColumnRole.CULTIVAR)) and name.lower() not in NO_CULTIVAR:
            if (key := (crop.pk, _name_key(name))) not in self._cultivars:
                self._cultivars[key] = Cultivar(crop=crop, name=name, created_at=self._now)
            sample.cultivar = self._cultivars[key]
        if lot_code := named.get(ColumnRole.LOT):
            if not lot:
                fields = self._new_record_fields() | {"received_at": sample.received_at}
                self._lots.add(lot := Lot(code=lot_code, crop=crop, **fields))
            if lot.locked_at and sample.lot != lot:
                raise SampleDetailError(
                    ColumnRole.LOT, _("Lot %s has been signed, so no sample can join it.") % lot
                )
            sample.lot, sample.cultivar = lot, sample.cultivar or lot.cultivar
            sample.simulated |= lot.simulated
        return sample

    def detail_texts(self, sample: Sample) -> dict[str, str]:
        """Return the details that a sheet can change, as text by label."""
        return {
            _("Cultivar"): str(sample.cultivar or ""),
            _("Lot"): str(sample.lot or ""),
            _("Plot or group"): sample.group,
            _("Date received"): str(self.day_of(sample)),
        }

    def day_of(self, sample: Sample) -> date:
        return sample.received_at.astimezone(self._zone).date()

    def _new_sample(self, code: str, crop: Crop) -> Sample:
        if crop not in self._prototypes:
            self._prototypes[crop] = Sample(crop=crop, sieve_set=crop.sieve_set, **self._new_record_fields())
        sample = clone_unsaved(self._prototypes[crop])
        sample.code = code
        return sample

    def _new_record_fields(self) -> dict[str, object]:
        return {"simulated": self._lab.simulated, "created_at": self._now, "received_at": self._now}

    def _crop_of(self, stored: Sample | None, lot: Lot | None, name: str) -> Crop:
        crop = self._named_crops.get(crop_key(name)) if name else None
        if name and not crop:
            raise SampleDetailError(ColumnRole.CROP, _("No crop is called “%s”. Add it under Setup.") % name)
        for holds, record in ((ColumnRole.CROP, stored), (ColumnRole.LOT, lot)):
            if record:
                record_crop = self._crops[record.crop_id]
                if crop and crop != record_crop:
                    names = {"origin": record, "its": record_crop, "crop": crop}
                    raise SampleDetailError(holds, _("%(origin)s is %(its)s, not %(crop)s.") % names)
                crop = record_crop
        if not (crop := crop or self._crop):
            raise SampleDetailError(
                "", _("Choose the crop of the new samples. If it is not listed, add it under Setup.")
            )
        return crop


def _name_key(name: str) -> str:
    return fold(normalise_text(name))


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
    progress: Progress,
    spectra: SpectraImporter | None = None,
) -> ImportPlan:
    """Compare the sheet with the stored records. `left_out` holds the numbers of the rows to skip."""
    if not has_importable_columns(table, columns):
        return ImportPlan()
    catalogue = Catalogue()
    if faults := column_mapping_errors(columns, catalogue.analytes):
        return ImportPlan(faults=[SheetFault(None, "", message) for message in faults])
    code_column = next(column for column in columns if column.holds == ColumnRole.SAMPLE)
    stored = samples_by_code(" ".join(text.split()) for text in table.texts(code_column.index))
    reader = RowReader(table, columns, catalogue, stored.key)
    rows = list(reader.rows(left_out, with_spectra=bool(spectra)))
    by_sample: dict[str, list[SheetRow]] = defaultdict(list)
    for row in rows:
        by_sample[stored.key(row.code)].append(row)
    values = _values_by_sample(list(stored))
    details = SampleBuilder(rows, crop, catalogue, updates_dates=ColumnRole.RECEIVED in reader.by_role)
    faults_of_rows = reader.faults + (spectra.faults if spectra else [])
    planner = ImportPlanner(
        ImportPlan(faults=faults_of_rows, notes=list(reader.notes), spectra=spectra),
        catalogue,
        details,
        reader.by_role,
    )
    for done, own in enumerate(by_sample.values()):
        try:
            sample = stored.get(own[0].code)
        except BadInputError as error:
            planner.plan.faults += (SheetFault(row.number, code_column.label, str(error)) for row in own)
            continue
        planner.add(own, sample, values[sample.pk] if sample else {})
        progress(done / len(by_sample))
    planner.plan.faults = sorted(dict.fromkeys(planner.plan.faults), key=lambda fault: fault.row or 0)
    return planner.plan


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
