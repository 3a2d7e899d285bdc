"""The sieves, crops and analytes that a new lab starts with. All of them can be edited."""

from decimal import Decimal
from typing import Any

from django.db import transaction

from grainqc.samples.lab_methods import MASS_OF_RATE, PADDY_MASS
from grainqc.samples.models import (
    DAMAGE_COUNT,
    DAMAGE_MASS,
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    Crop,
    Lab,
    SieveSet,
    SizeFraction,
)

BARLEY_FRACTIONS = (
    ("over 2.8 mm", "2.8", SizeFraction.CountsAs.FULL),
    ("2.5–2.8 mm", "2.5", SizeFraction.CountsAs.FULL),
    ("2.2–2.5 mm", "2.2", ""),
    ("pan", "0", SizeFraction.CountsAs.SCREENINGS),
)
# Modelled on the Besatz groups of EN 15587. Barley has `DEFAULT_CLASSES`.
WHEAT_CLASSES = (
    *("good", "broken", "shrivelled", "other cereals", "pest-damaged", "heat-damaged", "sprouted"),
    *("other seeds", "unsound", "Fusarium-damaged", "extraneous matter", "ergot"),
)
# Modelled on ISO 7301. Brokens are a trait, measured by length.
RICE_CLASSES = (
    *("good", "chalky", "yellow or heat-damaged", "immature", "red", "otherwise damaged"),
    *("unhulled", "hulled", "foreign matter"),
)


@transaction.atomic
def install_presets() -> None:
    if Lab.objects.exists():
        return
    sieves = SieveSet.objects.create(name="Barley slots 2.8, 2.5, 2.2 mm")
    for name, aperture_mm, counts_as in BARLEY_FRACTIONS:
        sieves.fractions.create(name=name, aperture_mm=Decimal(aperture_mm), counts_as=counts_as)
    barley = Crop.objects.create(name="Barley", sieve_set=sieves)
    (rice := Crop(name="Rice", measures_chalk=True)).save(classes=RICE_CLASSES)
    (wheat := Crop(name="Wheat")).save(classes=WHEAT_CLASSES)
    Lab.objects.create(name="Grain quality lab", default_crop=barley)
    for key, name, details in _preset_analytes(barley, rice, wheat):
        Analyte.objects.create(key=key, name=name, **details)


def _preset_analytes(barley: Crop, rice: Crop, wheat: Crop) -> list[tuple[str, str, dict[str, Any]]]:
    percent = {"unit": "%", "minimum": 0, "maximum": 100}
    grams = {"unit": "g", "minimum": 0, "decimals": 2, "built_in": True}
    milling = percent | {"crop": rice, "built_in": True}
    damage = grams | {"scope": Analyte.Scope.CLASS}
    wheat_test = {"decimals": 0, "crop": wheat}
    flag = {"kind": Analyte.Kind.FLAG}
    grain_type = {"kind": Analyte.Kind.CATEGORY, "categories": "malting, naked", "from_cultivar": True}
    return [
        ("moisture", "Moisture", percent | {"built_in": True}),
        ("protein", "Protein", percent | {"basis": Analyte.Basis.DRY}),
        ("germination", "Germination energy", percent | {"decimals": 0, "crop": barley}),
        ("BRR", "Brown rice rate", milling),
        ("MRR", "Milled rice rate", milling),
        ("HRR", "Head rice rate", milling),
        (PADDY_MASS, "Paddy mass", grams | {"crop": rice}),
        (MASS_OF_RATE["BRR"], "Brown rice mass", grams | {"crop": rice}),
        (MASS_OF_RATE["MRR"], "Milled rice mass", grams | {"crop": rice}),
        (MASS_OF_RATE["HRR"], "Head rice mass", grams | {"crop": rice}),
        ("off_odour", "Off odour", flag),
        ("live_pests", "Live pests", flag),
        ("type", "Type", grain_type | {"crop": barley}),
        (TEST_PORTION, "Test portion", grams),
        (SIEVE_MASS, "Sieve mass", grams | {"scope": Analyte.Scope.FRACTION}),
        (DAMAGE_COUNT, "Damage count", damage | {"unit": "kernels", "decimals": 0}),
        (DAMAGE_MASS, "Damage mass", damage),
        ("germinative_capacity", "Germinative capacity", percent | {"decimals": 0, "crop": barley}),
        ("test_weight", "Test weight", {"unit": "kg/hL", "minimum": 20, "maximum": 100}),
        ("falling_number", "Falling number", wheat_test | {"unit": "s", "minimum": 60, "maximum": 1000}),
        ("DON", "Deoxynivalenol", wheat_test | {"unit": "μg/kg", "minimum": 0}),
    ]
