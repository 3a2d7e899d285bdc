"""Example specifications. They are not a standard: a lab edits them to match its contracts."""

from datetime import date
from decimal import Decimal
from typing import Any

from django.db import transaction

from grainqc.certificates.models import Limit, Specification
from grainqc.certificates.services.specifications import publish_specification_version
from grainqc.samples.models import Analyte, Crop, Lab


@transaction.atomic
def install_presets() -> None:
    if Specification.history.exists() or Lab.history.count() != 1:
        return
    examples = {"Barley": ("Malting barley", _malting_barley), "Rice": ("Paddy", _paddy)}
    for crop in Crop.objects.filter(name__in=examples):
        name, limits = examples[crop.name]
        specification = Specification.objects.create(name=f"{name} (example)", crop=crop, is_default=True)
        checks = [_analyte_limit(key) | {"expected": "no"} for key in ("off_odour", "live_pests")]
        publish_specification_version(specification, None, [*checks, *limits(crop)], date(2000, 1, 1))


def _malting_barley(barley: Crop) -> list[dict[str, Any]]:
    def sum_of(name: str, *classes: str, **figures: str) -> dict[str, Any]:
        members = list(barley.defect_classes.filter(name__in=classes))
        return {"name": name, "kind": Limit.Kind.MASS, "classes": members} | _decimals(figures)

    spoiled = ("sprouted", "embryo killed", "mould-infected")
    others = ("halves", "dehulled", "pest-damaged", "other seeds", "foreign matter")
    full_grain = _decimals({"accept_min": "90", "deduct_min": "85", "deduction_percent": "0.5"})
    return [
        _analyte_limit("moisture", accept_max="15", deduct_max="16.5", deduction_percent="1.2")
        | {"per_unit": True},
        _analyte_limit("protein", accept_max="11.5", deduct_max="12", deduction_percent="2"),
        _analyte_limit("germination", accept_min="95"),
        {"kind": Limit.Kind.FULL, "per_unit": True} | full_grain,
        sum_of("Impurities", *spoiled, *others, accept_max="3", deduct_max="5", deduction_percent="2"),
        sum_of("Other seeds", "other seeds", accept_max="0.5", deduct_max="1", deduction_percent="1"),
        sum_of("Sprouted, dead or mouldy", *spoiled, accept_max="0.5"),
    ]


def _paddy(_rice: Crop) -> list[dict[str, Any]]:
    return [
        _analyte_limit("moisture", accept_max="14", deduct_max="18", deduction_percent="1.2")
        | {"per_unit": True},
        _analyte_limit("BRR", accept_min="77", deduct_min="75", deduction_percent="1"),
        _analyte_limit("HRR", accept_min="55", deduct_min="44", deduction_percent="0.5") | {"per_unit": True},
    ]


def _analyte_limit(key: str, **figures: str) -> dict[str, Any]:
    return {"analyte": Analyte.objects.get(key=key)} | _decimals(figures)


def _decimals(figures: dict[str, str]) -> dict[str, Any]:
    return {name: Decimal(figure) for name, figure in figures.items()}
