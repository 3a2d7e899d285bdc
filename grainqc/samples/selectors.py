"""Read-only queries: lots and samples by code, lab values, reference values and the sheet template."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Replace
from django.db.models.lookups import IExact, IRegex, Lookup
from django.http import FileResponse
from django.utils.translation import gettext as _

from grainqc.common.bulk import batches
from grainqc.common.caseless import CaselessIndex, fold
from grainqc.common.exports import download_table
from grainqc.samples.lab_methods import MASS_OF_RATE, PADDY_MASS, milling_rates
from grainqc.samples.models import (
    DAMAGE_MASS,
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    Attribute,
    Crop,
    LabValue,
    Lot,
    ParsedValue,
    Sample,
    SizeFraction,
)

RECENT_SAMPLES = 2000
MAX_SUGGESTED_TEXTS = 200


def filter_by_codes(records: QuerySet, codes: Iterable[str], ignoring: str = "") -> Iterator[QuerySet]:
    """Yield querysets, one per batch of codes, of the records with these codes in any letter case.

    The characters in `ignoring` are removed from the stored codes first, which costs a full table scan.
    Each also holds the few records that have an older twin, and so no folded code.
    """
    folded: F | Func = F("folded_code")
    for character in ignoring:
        folded = Replace(folded, Value(character), output_field=TextField())
    for batch in batches(sorted(set(map(fold, codes)))):
        yield records.alias(folded=folded).filter(Q(folded__in=batch) | Q(folded_code=None)).order_by()


def samples_by_code(codes: Iterable[str]) -> CaselessIndex[Sample]:
    samples = Sample.objects.select_related("lot", "cultivar", "sieve_set")
    return CaselessIndex("code", chain.from_iterable(filter_by_codes(samples, codes)))


def lots_by_code(codes: Iterable[str]) -> CaselessIndex[Lot]:
    lots = Lot.objects.select_related("cultivar")
    return CaselessIndex("code", chain.from_iterable(filter_by_codes(lots, codes)))


def zero_padded_codes() -> dict[str, str]:
    """Return sample codes such as 007, keyed by the form without leading zeros that spreadsheets save."""
    codes = Sample.objects.filter(code__gte="0", code__lt="1").order_by().values_list("code", flat=True)
    return {code.lstrip("0"): code for code in codes if code.isdecimal()}


def active_attributes() -> list[Attribute]:
    return list(Attribute.objects.filter(archived=False))


def attributes_of(sample_ids: Iterable[int]) -> dict[int, dict[str, str]]:
    """Return each sample's attributes, as texts by key, by the sample's id. A missing one has no key."""
    found = (Sample.objects.filter(pk__in=batch).order_by() for batch in batches(set(sample_ids)))
    return {pk: texts for samples in found for pk, texts in samples.values_list("pk", "attributes")}


def recent_attribute_texts() -> dict[str, list[str]]:
    """Return the texts that the latest samples have for each attribute that is not archived, by its key."""
    if not (keys := [attribute.key for attribute in active_attributes()]):
        return {}
    recent = Sample.objects.alias(json=Cast("attributes", TextField())).exclude(json="{}").order_by("-id")
    texts = defaultdict(set)
    for attributes in recent.values_list("attributes", flat=True)[:RECENT_SAMPLES]:
        for key, text in attributes.items():
            texts[key].add(text)
    return {key: sorted(texts[key], key=natural_order)[:MAX_SUGGESTED_TEXTS] for key in keys}


def natural_order(name: str) -> tuple[bool, list[str | int]]:
    """Return a key that sorts block 2 before block 10, and a blank name last."""
    parts = re.split(r"([0-9]+)", fold(name))
    return not name, [int(part) if place % 2 else part for place, part in enumerate(parts)]


def group_names(values: Sequence[object]) -> tuple[list[str], list[int]]:
    """Return the distinct values as sorted texts, and each value's index in them. Case does not matter."""
    texts = {value: "" if value is None else str(value) for value in set(values)}
    spellings = {fold(text): text for text in sorted(texts.values(), reverse=True)}
    names = sorted(spellings.values(), key=natural_order)
    index = {fold(name): place for place, name in enumerate(names)}
    index_of = {value: index[fold(text)] for value, text in texts.items()}
    return names, [index_of[value] for value in values]


def equal_text(expression: Any, text: str) -> Lookup:
    """Return a filter for the rows where `expression`, as text, is `text` in any letter case."""
    value = Cast(expression, TextField())
    return IExact(value, text) if text.isascii() else IRegex(value, f"^{re.escape(text)}$")


def lab_values_of(sample: Sample) -> list[LabValue]:
    return list(sample.values.select_related("analyte", "fraction", "defect_class", "entered_by"))


def lab_values_stamp(values: Iterable[LabValue]) -> str:
    """Return a token that changes whenever one of the values does, to detect concurrent edits."""
    return str(hash(tuple(sorted((value.pk, value.revision) for value in values))))


def reference_value(sample: Sample, analyte: Analyte, values: Iterable[LabValue]) -> ParsedValue | None:
    """Return the sample's single value for an analyte, which models train on and specifications read.

    Numbers give the mean of the replicates. A flag is true if any replicate is. A category is returned only
    if all replicates agree. With no value, an analyte may default to the cultivar's type.
    """
    own: list[ParsedValue | None]
    if analyte.key in MASS_OF_RATE:
        own = [rate.percent for rate in milling_rates(analyte.key, values).values()]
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


def source_analyte_keys(analyte: Analyte) -> list[str]:
    """Return the keys of the analytes that `reference_value` reads: a milling rate also uses two masses."""
    masses = [MASS_OF_RATE[analyte.key], PADDY_MASS] if analyte.key in MASS_OF_RATE else []
    return [analyte.key, *masses]


def _cultivar_type(sample: Sample, analyte: Analyte) -> str | None:
    if not (analyte.from_cultivar and sample.cultivar and (kind := sample.cultivar.type.strip())):
        return None
    return next(
        (name for name in analyte.category_list if name.casefold() == kind.casefold()), kind.casefold()
    )


def sheet_template_download(crop: Crop, file_format: str) -> FileResponse:
    """Return an empty lab sheet for the crop, with headings that the import recognises."""
    analytes = {a.key: a for a in Analyte.objects.filter(archived=False) if a.crop_id in (None, crop.pk)}
    fractions = SizeFraction.objects.filter(sieve_set_id=crop.sieve_set_id or 0, archived=False)
    headings = ["Sample", "Replicate", "Cultivar", "Lot", "Plot", "Date received"]
    headings += [attribute.name for attribute in active_attributes()]
    headings += [a.heading for a in analytes.values() if a.scope == a.Scope.SAMPLE and a.key != TEST_PORTION]
    if fractions and analytes.keys() >= {TEST_PORTION, SIEVE_MASS}:
        headings += [analytes[TEST_PORTION].heading, *(f"Sieve mass, {part} (g)" for part in fractions)]
    if DAMAGE_MASS in analytes:
        defects = crop.defect_classes.filter(is_sound=False, archived=False)
        headings += ["Amount examined (g)", *(f"{defect} (g)" for defect in defects)]
    return download_table(_("%s lab sheet") % crop, file_format, headings, [])
