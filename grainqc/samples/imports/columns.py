"""What a sheet's columns can hold."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from analysis.readers.tables import Table

FEWEST_BANDS = 10  # a few numbered headings are sieves, years or replicates


class Holds(models.TextChoices):
    """What a column holds."""

    SAMPLE = "sample", _("Sample code")
    CROP = "crop", _("Crop")
    CULTIVAR = "cultivar", _("Cultivar")
    LOT = "lot", _("Lot")
    GROUP = "group", _("Plot or group")
    RECEIVED = "received", _("Date received")
    DATE = "date", _("Date, for new samples only")
    REPLICATE = "replicate", _("Replicate number")
    FRACTION = "fraction", _("Size fraction")
    CLASS = "class", _("Defect class")
    EXAMINED = "examined", _("Amount examined")
    ANALYTE = "analyte", _("Analyte's name")
    VALUE = "value", _("Analyte's value")
    UNIT = "unit", _("Value's unit")
    BASIS = "basis", _("Value's basis")


REPEATABLE = {"", Holds.VALUE, Holds.EXAMINED}


class ReadAs(models.TextChoices):
    """A user's override of the unit, moisture basis or date order that a column states."""

    FRACTIONS = "fractions", _("Fractions of 1")
    AS_IS = "as-is", _("As is")
    DRY = "dry", _("On dry matter")
    STORED = "stored", _("The analyte's unit and basis")
    DAY_FIRST = "day-first", _("Day/month/year")
    MONTH_FIRST = "month-first", _("Month/day/year")


DATE_ORDERS = (ReadAs.DAY_FIRST, ReadAs.MONTH_FIRST)


@dataclass(frozen=True)
class Column:
    """A sheet's column and its role. Stored as JSON in `SheetImport.columns`."""

    index: int  # among the table's columns that are not empty, from 0
    heading: str
    holds: str = ""  # a `ColumnRole`; blank to skip the column
    analyte: str = ""  # a key; blank where each row names its own analyte
    fraction: str = ""  # by name, as is the class: the samples may have different crops and sieves
    defect_class: str = ""
    read_as: str = ""  # blank: as the heading and the cells say
    # Where rows name their analytes: the key chosen for a name, or blank to skip its rows.
    names: dict[str, str] = field(default_factory=dict, hash=False)
    chosen: bool = False  # set by a user, and so reused for later sheets

    @property
    def label(self) -> str:
        return self.heading or str(self.index + 1)


def band_count(table: Table) -> int:
    """Return the number of wavelength columns, or 0 if too few headings are numbers to be a spectrum."""
    count = len(table.header_numbers())
    return count if count >= FEWEST_BANDS else 0


def blank_columns(table: Table) -> list[Column]:
    """Return every column but the wavelengths, with no role. A unit under a heading is appended to it."""
    bands = table.header_numbers() if band_count(table) else {}
    return [
        Column(index, f"{heading} ({unit.strip('()[]')})" if unit else heading)
        for index, (heading, unit) in enumerate(zip(table.header, table.units, strict=True))
        if index not in bands
    ]


def gives_anything(table: Table, columns: Sequence[Column]) -> bool:
    """Return whether the sheet has a column of values, or is a plain list of samples.

    A list of samples must have no unassigned column of numbers, which might be values that were missed.
    """
    held = {column.holds for column in columns}
    overlooked = (c for c in columns if not (c.holds or c.chosen) and table.is_numeric(c.index))
    return Holds.VALUE in held or (
        bool(held & {Holds.CULTIVAR, Holds.LOT, Holds.GROUP}) and not any(overlooked)
    )


def mapping_faults(columns: Sequence[Column], analyte_keys: Container[str]) -> list[str]:
    """Return the errors in the columns' roles that prevent any row from being read."""
    counts = Counter(column.holds for column in columns)
    faults: list[StrOrPromise] = [
        _("Only one column can hold “%s”.") % Holds(holds).label
        for holds, count in counts.items()
        if count > 1 and holds not in REPEATABLE
    ]
    gone = (column for column in columns if column.analyte and column.analyte not in analyte_keys)
    faults += [_("The analyte of “%s” no longer exists. Choose another.") % column.label for column in gone]
    if not counts[Holds.SAMPLE]:
        faults.append(_("Choose the column that holds the sample code."))
    is_long = any(column.holds == Holds.VALUE and not column.analyte for column in columns)
    if is_long and not (counts[Holds.ANALYTE] or counts[Holds.CLASS] or counts[Holds.FRACTION]):
        faults.append(_("Choose the analyte that the values are of, or the column that names it."))
    return list(map(str, faults))
