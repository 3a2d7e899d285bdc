"""Summarise an import plan as the JSON that the preview page and the API show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypedDict

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.readers.band_headings import spectrum_columns
from analysis.readers.tables import Table
from grainqc.samples.imports.attributes import code_columns
from grainqc.samples.imports.columns import has_importable_columns
from grainqc.samples.imports.planning import ImportPlan, PlannedChange
from grainqc.samples.imports.roles import ColumnRole, SheetColumn
from grainqc.samples.imports.rows import SheetFault
from grainqc.samples.imports.spectra import SpectraPreview
from grainqc.samples.lab_methods import MASS_OF_RATE, PADDY_MASS

MAX_LISTED = 500
MAX_ANALYTE_NAMES = 100
EXAMPLES_PER_COLUMN = 3
MAX_ACCENTED_NAMES = 12


class Counts(TypedDict):
    rows: int
    new_samples: int
    changed_samples: int
    new_values: int
    changed_values: int
    unchanged_values: int
    errors: int


class Preview(TypedDict):
    stamp: str
    refusal: str  # why it cannot be imported as it stands; blank if it can
    counts: Counts
    notes: list[str]
    examples: list[list[str]]  # of each column's cells
    analyte_names: list[str]  # where the rows name them
    new_samples: list[str]  # this list and the next five are cut at MAX_LISTED
    new_cultivars: list[str]
    new_lots: list[str]
    new_attributes: list[str]
    changes: list[dict[str, Any]]
    errors: list[dict[str, Any]]
    new_samples_by_crop: dict[str, int]
    bad_rows: list[int]
    encoding: str  # that the text was read in; blank for a workbook
    accented_names: list[str]  # the first few, to check the encoding by
    encoding_choices: dict[str, str]  # where it is in doubt: one name as each likely encoding reads it
    hidden_rows: list[int]
    has_spectra: bool
    spectra: SpectraPreview | None  # None unless they are to be imported


@dataclass
class PlanTotals:
    """What a preview needs of a sheet's plans: counts, all faults, and the first names and changes."""

    counts: Counter[str] = field(default_factory=Counter)
    new_samples_by_crop: Counter[str] = field(default_factory=Counter)
    new_samples: list[str] = field(default_factory=list)
    new_cultivars: list[str] = field(default_factory=list)
    new_lots: list[str] = field(default_factory=list)
    new_attributes: list[str] = field(default_factory=list)
    changes: list[PlannedChange] = field(default_factory=list)
    faults: list[SheetFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    spectra: SpectraPreview | None = None

    def add(self, plan: ImportPlan) -> None:
        self.counts.update(
            new_samples=len(plan.new_samples),
            changed_samples=len(plan.changed_samples),
            new_values=len(plan.new_values),
            changed_values=len(plan.changed_values),
            unchanged_values=plan.unchanged_values,
            repeated_samples=plan.repeated_samples,
        )
        self.new_samples_by_crop.update(sample.crop.name for sample in plan.new_samples)
        samples = plan.new_samples + plan.changed_samples
        cultivars = (s.cultivar.name for s in samples if s.cultivar and not s.cultivar.pk)
        lots = (s.lot.code for s in samples if s.lot and not s.lot.pk)
        self.new_samples = _first_distinct(chain(self.new_samples, (s.code for s in plan.new_samples)))
        self.new_cultivars = _first_distinct(chain(self.new_cultivars, cultivars))
        self.new_lots = _first_distinct(chain(self.new_lots, lots))
        self.new_attributes += (attribute.name for attribute in plan.new_attributes)
        self.changes = (self.changes + plan.changes)[:MAX_LISTED]
        self.faults += plan.faults
        self.notes = _first_distinct(self.notes + plan.notes)
        self.spectra = plan.spectra.preview if plan.spectra else None


def build_preview(
    plans: Iterable[ImportPlan], table: Table, columns: Sequence[SheetColumn], stamp: str
) -> Preview:
    plan = PlanTotals()
    for part in plans:
        plan.add(part)
    plan.faults = sorted(dict.fromkeys(plan.faults), key=lambda fault: fault.row or 0)
    return Preview(
        stamp=stamp,
        refusal=_refusal(plan, table, columns),
        counts=Counts(
            rows=len(table),
            new_samples=plan.counts["new_samples"],
            changed_samples=plan.counts["changed_samples"],
            new_values=plan.counts["new_values"],
            changed_values=plan.counts["changed_values"],
            unchanged_values=plan.counts["unchanged_values"],
            errors=len(plan.faults),
        ),
        notes=_notes(plan, table, columns),
        examples=[
            _first_distinct((text[:40] for text in table.texts(c.index)), EXAMPLES_PER_COLUMN)
            for c in columns
        ],
        analyte_names=_first_distinct(
            (name for c in columns for name in _analyte_names(table, c)), MAX_ANALYTE_NAMES
        ),
        new_samples=plan.new_samples,
        new_cultivars=plan.new_cultivars,
        new_lots=plan.new_lots,
        new_attributes=plan.new_attributes,
        changes=[change._asdict() for change in plan.changes],
        errors=[fault._asdict() for fault in plan.faults[:MAX_LISTED]],
        new_samples_by_crop=dict(plan.new_samples_by_crop),
        bad_rows=sorted({fault.row for fault in plan.faults if fault.row}),
        encoding=table.decoding.encoding,
        accented_names=_accented_names(table, columns),
        encoding_choices=_encoding_choices(table, columns),
        hidden_rows=list(table.hidden_rows),
        has_spectra=bool(spectrum_columns(table)),
        spectra=plan.spectra,
    )


def _accented_names(table: Table, columns: Sequence[SheetColumn]) -> list[str]:
    if not table.decoding.encoding:
        return []
    texts = chain(*(table.texts(column.index) for column in columns), table.header)
    return _first_distinct((text[:40] for text in texts if not text.isascii()), MAX_ACCENTED_NAMES)


def _encoding_choices(table: Table, columns: Sequence[SheetColumn]) -> dict[str, str]:
    return table.doubtful_readings([column.index for column in columns if column.holds])


def _analyte_names(table: Table, column: SheetColumn) -> list[str]:
    return table.categories(column.index) if column.holds == ColumnRole.ANALYTE else []


def _refusal(plan: PlanTotals, table: Table, columns: Sequence[SheetColumn]) -> str:
    """Return why the sheet cannot be imported, or an empty string if it can."""
    if choices := _encoding_choices(table, columns):
        names = " / ".join(f"“{text}” ({encoding})" for encoding, text in choices.items())
        return _("The file's encoding is not clear. Choose the one that spells this name right: %s.") % names
    if not has_importable_columns(table, columns):
        return _(
            "No column holds a lab value that GrainQC knows. "
            "Choose what each column holds. A column can also become a new analyte or attribute."
        )
    if plan.faults:
        first = plan.faults[0]
        row = _("row %d") % first.row if first.row else ""
        column = _("column “%s”") % first.column if first.column else ""
        where = ", ".join(filter(None, [table.name, row, column]))
        more = len(plan.faults) - 1
        others = ngettext(" There is %d more error.", " There are %d more errors.", more) % more
        return f"{where}: {first.message}{others if more else ''}"
    if plan.spectra and (plan.spectra["new"] or plan.spectra["moved"]):
        return ""
    has_values = any(plan.counts[f"{kind}_values"] for kind in ("new", "changed", "unchanged"))
    if not has_values and any(column.holds == ColumnRole.VALUE for column in columns):
        return _("There is nothing to import: the rows hold no values.")
    if not (plan.new_samples or plan.counts["new_values"] or plan.changes):
        return _("There is nothing to import: everything in this sheet is already stored.")
    return ""


def _notes(plan: PlanTotals, table: Table, columns: Sequence[SheetColumn]) -> list[str]:
    notes = list(plan.notes)
    keys = {column.analyte for column in columns}
    if keys & set(MASS_OF_RATE.values()) and PADDY_MASS not in keys:
        notes.append(_("No column holds the paddy mass. Milling rates cannot be calculated without it."))
    if len(parts := code_columns(columns)) > 1:
        message = _("No column holds a sample code, so each code is made from these columns: %s.")
        notes.append(message % ", ".join(column.label for column in parts))
    notes += table.unread_sheet_warnings
    if hidden := table.hidden_rows:
        numbers = ", ".join(map(str, hidden[:MAX_LISTED]))
        notes.append(
            _("Rows hidden in the workbook: %s. They are left out unless you put them back.") % numbers
        )
    notes += (
        _("Column “%s” is hidden in the workbook, so it is not imported.") % column.label
        for column in columns
        if column.index in table.hidden_columns and not column.holds
    )
    if count := plan.counts["repeated_samples"]:
        message = ngettext(
            "%d sample has several rows, which are stored as replicates.",
            "%d samples have several rows, which are stored as replicates.",
            count,
        )
        notes.append(message % count)
    return notes


def _first_distinct(texts: Iterable[str], limit: int = MAX_LISTED) -> list[str]:
    """Return the first distinct texts that are not blank."""
    return list(islice(dict.fromkeys(filter(None, texts)), limit))
