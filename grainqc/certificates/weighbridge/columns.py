"""Guess what each column of a weighbridge's sheet holds, and the unit of its weights."""

import re

from django.db import models
from django.utils.translation import gettext_lazy as _

from analysis.readers.tables import Table
from grainqc.certificates.models import WeighbridgeSheet
from grainqc.samples.imports.headings import normalize_words

Unit = WeighbridgeSheet.Unit


class Holds(models.TextChoices):
    """What a column holds. Most are fields of `Lot`."""

    CODE = "code", _("Lot code")
    TICKET = "ticket", _("Ticket")
    DATE = "date", _("Date")
    TIME = "time", _("Time")
    VEHICLE = "vehicle", _("Vehicle")
    SUPPLIER = "supplier", _("Supplier")
    CROP = "crop", _("Crop")
    CULTIVAR = "cultivar", _("Variety")
    GROSS = "gross_tonnes", _("Gross")
    TARE = "tare_tonnes", _("Tare")
    NET = "tonnes", _("Net")
    DESTINATION = "destination", _("Destination")


WEIGHTS = (Holds.GROSS, Holds.TARE, Holds.NET)
HEADINGS = {  # without units and filler words; the likelier first
    Holds.CODE: "lot, delivery",
    Holds.TICKET: "ticket, weigh ticket, weighbridge ticket, scale ticket, docket, slip, transaction",
    Holds.DATE: "date, date time, date in, date time in, received, arrived, arrival, datetime, timestamp",
    Holds.TIME: "time, time in, arrival time",
    Holds.VEHICLE: "vehicle, vehicle reg, vehicle registration, registration, reg, plate, truck, lorry",
    Holds.SUPPLIER: "supplier, grower, farmer, farm, producer, vendor, customer",
    Holds.CROP: "crop, commodity, product, material, grain",
    Holds.CULTIVAR: "variety, cultivar",
    Holds.GROSS: "gross, brutto, brut, bruto, loaded",
    Holds.TARE: "tare, tara, empty",
    Holds.NET: "net, nett, netto, neto, tonnage, quantity",
    Holds.DESTINATION: "destination, silo, bin, store, storage",
}
FILLER_WORDS = {"and", "code", "id", "mass", "name", "no", "nr", "num", "number", "weight", "wt"}
UNIT_WORDS = (
    dict.fromkeys(("kg", "kgs", "kilos", "kilograms"), Unit.KG.value)
    | dict.fromkeys(("t", "mt", "tonne", "tonnes", "ton", "tons"), Unit.TONNES.value)
    | {word: word for word in ("lb", "lbs", "pounds", "bu", "bushels", "cwt", "dt", "q", "quintals", "g")}
)
UNIT_SUFFIX = re.compile(r"(?<=\d)\s*([a-zA-Z]+)$")


def guess_columns(table: Table) -> list[str]:
    """Return what each column holds, judged by its heading. It is blank where that is not known."""
    names = [_core_heading(heading) for heading in table.header]
    columns = [""] * len(names)
    for holds, known in HEADINGS.items():
        if found := [names.index(name) for name in known.split(", ") if name in names]:
            columns[found[0]] = holds.value
    if Holds.TIME in columns and Holds.DATE not in columns:  # “Time in” then holds the date too
        columns[columns.index(Holds.TIME)] = Holds.DATE.value
    return columns


def stated_unit(table: Table, column: int) -> str:
    """Return the unit in a column's heading or under it, or "" if there is none."""
    words = normalize_words(f"{table.header[column]} {table.units[column]}").split()
    return next((UNIT_WORDS[word] for word in reversed(words) if word in UNIT_WORDS), "")


def split_unit(text: str) -> tuple[str, str]:
    """Split a cell such as “25400 kg” into its number and its unit, which may be blank."""
    suffix = UNIT_SUFFIX.search(text)
    unit = UNIT_WORDS.get(suffix[1].lower(), "") if suffix else ""
    return (text[: suffix.start()] if suffix and unit else text), unit


def _core_heading(heading: str) -> str:
    words = normalize_words(heading).split()
    core = " ".join(word for word in words if word not in FILLER_WORDS and word not in UNIT_WORDS)
    core = core.removesuffix(" in") if any(word in UNIT_WORDS for word in words) else core  # “Net in kg”
    return core or ("tonnage" if {"weight", "tonnes", "tons"} & set(words) else "")
