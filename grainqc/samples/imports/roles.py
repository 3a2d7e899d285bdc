"""The roles that a sheet's columns can have."""

from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy as _

from grainqc.samples.models import SheetImport


class ColumnRole(models.TextChoices):
    """What a column holds."""

    SAMPLE = "sample", _("Sample code")
    CROP = "crop", _("Crop")
    CULTIVAR = "cultivar", _("Variety")
    LOT = "lot", _("Lot")
    GROUP = "group", _("Plot or group")
    ATTRIBUTE = "attribute", _("Attribute")
    RECEIVED = "received", _("Date received")
    DATE = "date", _("Date, for new samples only")
    REPLICATE = "replicate", _("Replicate number")
    FRACTION = "fraction", _("Size fraction")
    CLASS = "class", _("Defect class")
    EXAMINED = "examined", _("Amount examined")
    ANALYTE = "analyte", _("Name of the analyte")
    VALUE = "value", _("Value of the analyte")
    UNIT = "unit", _("Unit of the value")
    BASIS = "basis", _("Moisture basis of the value")


REPEATABLE_ROLES = {"", ColumnRole.VALUE, ColumnRole.EXAMINED, ColumnRole.ATTRIBUTE}
NEW_ANALYTE = "new-analyte"  # a choice, which adds an analyte and makes the column its values


class ReadAs(models.TextChoices):
    """A user's override of the unit, moisture basis or date order that a column states."""

    FRACTIONS = "fractions", _("Fractions of 1")
    AS_IS = "as-is", _("As is")
    DRY = "dry", _("On dry matter")
    STORED = "stored", _("Already in the lab's unit and basis")
    DAY_FIRST = "day-first", _("Day/month/year")
    MONTH_FIRST = "month-first", _("Month/day/year")


DATE_ORDERS = (ReadAs.DAY_FIRST, ReadAs.MONTH_FIRST)


@dataclass(frozen=True)
class SheetColumn:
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
    attribute: str = ""  # a key; the import adds the attribute if there is none with it

    @property
    def label(self) -> str:
        return self.heading or str(self.index + 1)

    @property
    def role(self) -> str:
        """What it holds, with each attribute as a role of its own."""
        return f"{self.holds}:{self.attribute}" if self.attribute else self.holds


def sheet_columns(sheet: SheetImport) -> list[SheetColumn]:
    return [SheetColumn(**column) for column in sheet.columns]
