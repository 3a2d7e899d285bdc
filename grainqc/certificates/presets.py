"""Example specifications. They are not a standard: a lab edits them to match its contracts."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.db import transaction

from grainqc.certificates.models import Limit, Specification
from grainqc.certificates.services.specifications import publish_specification_version
from grainqc.samples.models import Analyte, Crop, Lab

LimitFields = dict[str, Any]


@transaction.atomic
def install_presets() -> None:
    if Specification.history.exists() or Lab.history.count() != 1:
        return
    examples = (
        ("Barley", "Malting barley", _malting_barley, "Polish class I and maltsters' intake tests"),
        ("Rice", "Paddy", _paddy, "a rice mill's purchase terms"),
        ("Wheat", "Milling wheat", _milling_wheat, "EU intervention quality and the groups of EN 15587"),
        ("Rice", "Milled rice", _milled_rice, "ISO 7301"),
    )
    for crop_name, name, limits, source in examples:
        if not (crop := Crop.objects.filter(name=crop_name).first()):
            continue
        specification = Specification.objects.create(
            name=f"{name} (example)", crop=crop, is_default=not crop.specifications.exists()
        )
        checks = [_analyte_limit(key, expected="no") for key in ("off_odour", "live_pests")]
        notes = f"Example limits, based on {source}."
        publish_specification_version(
            specification, None, [*checks, *limits(crop)], date(2000, 1, 1), notes=notes
        )


def _malting_barley(barley: Crop) -> list[LimitFields]:
    spoiled = ("sprouted", "embryo killed", "mould-infected")
    impurities = (*spoiled, "halves", "dehulled", "pest-damaged", "other seeds", "foreign matter")
    return [
        _analyte_limit("moisture", **_at_most("15", "16.5", "1.2"), per_unit=True),
        _analyte_limit("protein", **_at_most("11.5", "12", "2")),
        _analyte_limit("germinative_capacity", **_at_least("98")),
        _analyte_limit("test_weight", **_at_least("62"), required=False),
        {"kind": Limit.Kind.FULL, "per_unit": True, **_at_least("90", "85", "0.5")},
        {"kind": Limit.Kind.SCREENINGS, "per_unit": True, **_at_most("3", "6", "1")},
        _mass_limit(barley, "Impurities", *impurities, **_at_most("3", "5", "2")),
        _mass_limit(barley, "Other seeds", "other seeds", **_at_most("0.5", "1", "1")),
        _mass_limit(barley, "Sprouted, dead or mouldy", *spoiled, **_at_most("0.5")),
        _mass_limit(barley, "Ergot", "ergot", **_at_most("0"), decimals=2),
    ]


def _milling_wheat(wheat: Crop) -> list[LimitFields]:
    grain = ("shrivelled", "other cereals", "pest-damaged", "heat-damaged")
    miscellaneous = ("other seeds", "unsound", "Fusarium-damaged", "extraneous matter", "ergot")
    return [
        _analyte_limit("moisture", **_at_most("14.5", "16", "1.2"), per_unit=True),
        _analyte_limit("protein", **_at_least("11.5", "10.5", "2")),
        _analyte_limit("test_weight", **_at_least("76", "73", "0.5"), per_unit=True),
        _analyte_limit("falling_number", **_at_least("220")),
        _analyte_limit("DON", **_at_most("1000"), required=False),
        _mass_limit(wheat, "Broken grains", "broken", **_at_most("5")),
        _mass_limit(wheat, "Grain impurities", *grain, **_at_most("7")),
        _mass_limit(wheat, "Sprouted grains", "sprouted", **_at_most("4")),
        _mass_limit(wheat, "Miscellaneous impurities", *miscellaneous, **_at_most("3")),
        _mass_limit(wheat, "Ergot", "ergot", **_at_most("0.05")),
    ]


def _paddy(_rice: Crop) -> list[LimitFields]:
    return [
        _analyte_limit("moisture", **_at_most("14", "18", "1.2"), per_unit=True),
        _analyte_limit("BRR", **_at_least("77", "75", "1")),
        _analyte_limit("HRR", **_at_least("55", "44", "0.5"), per_unit=True),
    ]


def _milled_rice(rice: Crop) -> list[LimitFields]:
    most_percent = {
        "chalky": "5",
        "yellow or heat-damaged": "2",
        "immature": "2",
        "red": "12",
        "otherwise damaged": "3",
        "unhulled": "0.3",
        "foreign matter": "0.5",
    }
    return [
        _analyte_limit("moisture", **_at_most("15")),
        {"kind": Limit.Kind.TRAIT, "trait": "broken_percent", **_at_most("5", "15", "0.5"), "per_unit": True},
        *(
            _mass_limit(rice, name.capitalize(), name, **_at_most(most))
            for name, most in most_percent.items()
        ),
    ]


def _analyte_limit(key: str, **fields: Any) -> LimitFields:
    return {"analyte": Analyte.objects.get(key=key), **fields}


def _mass_limit(crop: Crop, name: str, *classes: str, **fields: Any) -> LimitFields:
    members = list(crop.defect_classes.filter(name__in=classes))
    return {"name": name, "kind": Limit.Kind.MASS, "classes": members, **fields}


def _at_most(*figures: str) -> LimitFields:
    """Take the most that is accepted and, for a deduct zone, its end and its deduction in percent."""
    return dict(zip(("accept_max", "deduct_max", "deduction_percent"), map(Decimal, figures), strict=False))


def _at_least(*figures: str) -> LimitFields:
    return dict(zip(("accept_min", "deduct_min", "deduction_percent"), map(Decimal, figures), strict=False))
