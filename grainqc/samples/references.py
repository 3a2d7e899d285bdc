"""A sample's one value for an analyte: what models learn from, and what specifications read."""

from collections.abc import Iterable
from decimal import Decimal

from grainqc.samples.milling import MASS_OF_RATE, PADDY_MASS, rates_of
from grainqc.samples.models import Analyte, LabValue, Sample
from grainqc.samples.models.values import Value


def reference_value(sample: Sample, analyte: Analyte, values: Iterable[LabValue]) -> Value | None:
    """Return the sample's single value for an analyte, which models train on and specifications read.

    Numbers give the mean of the replicates. A flag is true if any replicate is. A category is returned only
    if all replicates agree. With no value, an analyte may default to the cultivar's type.
    """
    own: list[Value | None]
    if analyte.key in MASS_OF_RATE:
        own = [rate.percent for rate in rates_of(analyte.key, values).values()]
    else:
        own = [v.value for v in values if v.analyte_id == analyte.pk and v.fraction_id is None]
    if not own:
        return _cultivar_type(sample, analyte)
    if analyte.kind == Analyte.Kind.NUMBER:
        return sum((Decimal(value or 0) for value in own), Decimal(0)) / len(own)
    if analyte.kind == Analyte.Kind.FLAG:
        return any(own)
    return own[0] if len(set(own)) == 1 else None


def measured_analytes(values: Iterable[LabValue]) -> list[Analyte]:
    """Return the whole-sample analytes of these values, and the milling rates that their masses may give."""
    keys = {value.analyte.key for value in values}
    keys |= {rate for rate, mass in MASS_OF_RATE.items() if mass in keys}
    return list(Analyte.objects.filter(key__in=keys, scope=Analyte.Scope.SAMPLE))


def source_keys(analyte: Analyte) -> list[str]:
    """Return the keys of the analytes that `reference_value` reads: a milling rate also uses two masses."""
    masses = [MASS_OF_RATE[analyte.key], PADDY_MASS] if analyte.key in MASS_OF_RATE else []
    return [analyte.key, *masses]


def _cultivar_type(sample: Sample, analyte: Analyte) -> str | None:
    if not (analyte.from_cultivar and sample.cultivar and (kind := sample.cultivar.type.strip())):
        return None
    return next(
        (name for name in analyte.category_list if name.casefold() == kind.casefold()), kind.casefold()
    )
