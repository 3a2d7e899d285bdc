from grainqc.samples.models.attributes import Attribute
from grainqc.samples.models.crops import Crop, Cultivar, DefectClass, SieveSet, SizeFraction
from grainqc.samples.models.imports import ImportPart, SheetImport
from grainqc.samples.models.lab import Lab
from grainqc.samples.models.samples import Lot, Sample, Supplier
from grainqc.samples.models.values import (
    DAMAGE_COUNT,
    DAMAGE_MASS,
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    LabValue,
    ParsedValue,
    RuleError,
)

__all__ = [
    "DAMAGE_COUNT",
    "DAMAGE_MASS",
    "SIEVE_MASS",
    "TEST_PORTION",
    "Analyte",
    "Attribute",
    "Crop",
    "Cultivar",
    "DefectClass",
    "ImportPart",
    "Lab",
    "LabValue",
    "Lot",
    "ParsedValue",
    "RuleError",
    "Sample",
    "SheetImport",
    "SieveSet",
    "SizeFraction",
    "Supplier",
]
