from grainqc.samples.models.crops import Crop, Cultivar, DefectClass, SieveSet, SizeFraction
from grainqc.samples.models.imports import SheetImport
from grainqc.samples.models.lab import Lab
from grainqc.samples.models.samples import Lot, Sample, Supplier
from grainqc.samples.models.values import Analyte, LabValue

__all__ = [
    "Analyte",
    "Crop",
    "Cultivar",
    "DefectClass",
    "Lab",
    "LabValue",
    "Lot",
    "Sample",
    "SheetImport",
    "SieveSet",
    "SizeFraction",
    "Supplier",
]
