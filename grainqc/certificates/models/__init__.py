from grainqc.certificates.models.certificates import (
    Certificate,
    Contamination,
    Outcome,
    Result,
    Standing,
    Zone,
)
from grainqc.certificates.models.deliveries import UsualSpecification, WeighbridgeSheet
from grainqc.certificates.models.specifications import Band, Limit, Specification, SpecificationVersion

__all__ = [
    "Band",
    "Certificate",
    "Contamination",
    "Limit",
    "Outcome",
    "Result",
    "Specification",
    "SpecificationVersion",
    "Standing",
    "UsualSpecification",
    "WeighbridgeSheet",
    "Zone",
]
