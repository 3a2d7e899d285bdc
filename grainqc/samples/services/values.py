"""Validate and store a sample's lab values."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.common.errors import StaleEditError
from grainqc.common.templatetags.formatting import display
from grainqc.samples.lab_methods import VALUE_RULES
from grainqc.samples.models import Analyte, DefectClass, LabValue, ParsedValue, Sample, SizeFraction
from grainqc.samples.selectors import lab_values_of, lab_values_stamp
from grainqc.samples.services.locking import lock_sample
from grainqc.samples.value_parsing import parse_decimal, parse_lab_value

MAX_REASON_LENGTH = 100  # of django-simple-history's column


@dataclass(frozen=True)
class ValueEntry:
    """A lab value as it was submitted, before parsing."""

    analyte: Analyte
    value: object  # as typed; None withdraws the stored value
    fraction: SizeFraction | None = None
    defect_class: DefectClass | None = None
    replicate: int = 1
    examined: object = None


@transaction.atomic
def record_values(
    sample: Sample, entries: Sequence[ValueEntry], by: User | None, seen: str = "", reason: str = ""
) -> list[LabValue]:
    """Store all the entries or none, and return all the sample's values.

    `seen` is the `lab_values_stamp` of the values that the user saw. If it is stale and the entries would
    change anything, this raises `StaleEditError`. The history shows the `reason`. It gives values that
    are withdrawn together the same time, so that they can be restored together.
    """
    sample = lock_sample(sample.pk)
    stored = {value.place: value for value in lab_values_of(sample)}
    wanted, given = dict(stored), set()
    for entry in entries:
        value = build_empty_value(sample, entry)
        if value.place in given:
            raise BadInputError(_("%s is given twice. Give each replicate its own number.") % value)
        given.add(value.place)
        if entry.value is None:
            wanted.pop(value.place, None)
        else:
            wanted[value.place] = _apply_entry(copy(stored.get(value.place, value)), entry)
    if seen and seen != lab_values_stamp(stored.values()):
        _refuse_differences(sample, stored, wanted)
    for rule in VALUE_RULES:
        rule(sample, list(wanted.values()))

    now = timezone.now()
    for value in (*stored.values(), *wanted.values()):
        vars(value)["_change_reason"] = reason[:MAX_REASON_LENGTH] or None
    for place in stored.keys() - wanted.keys():
        vars(stored[place])["_history_date"] = now
        stored[place].delete()
    for place, value in wanted.items():
        before = stored.get(place)
        if before is None or (before.value, before.examined) != (value.value, value.examined):
            value.entered_by, value.entered_at, value.imported_in = by, now, None
            value.revision += before is not None
            value.save()
    return list(wanted.values())


def _refuse_differences(sample: Sample, stored: dict[Any, LabValue], wanted: dict[Any, LabValue]) -> None:
    def shown(value: LabValue | None) -> str:
        if value is None:
            return ""
        return display(value.value) + (f" / {display(value.examined)}" if value.examined else "")

    differences = [
        (f"{value}, {value.replicate}" if value.replicate > 1 else value, now, yours)
        for place, value in (stored | wanted).items()
        if (now := shown(stored.get(place))) != (yours := shown(wanted.get(place)))
    ]
    if differences:
        raise StaleEditError(sample, differences)


def build_empty_value(sample: Sample, entry: ValueEntry) -> LabValue:
    """Return an unsaved, empty value for the entry, after checking that its fraction and class are valid."""
    analyte, fraction, defect_class = entry.analyte, entry.fraction, entry.defect_class
    if fraction:
        check_fraction(sample, fraction)
    if defect_class:
        check_defect_class(sample, defect_class)
    if (analyte.scope == Analyte.Scope.CLASS) != bool(defect_class):
        raise BadInputError(
            _("%s: damage counts and masses need a defect class. Other values cannot have one.") % analyte
        )
    if analyte.scope == Analyte.Scope.FRACTION and not fraction:
        raise BadInputError(_("%s needs a size fraction.") % analyte)
    return LabValue(
        sample=sample,
        analyte=analyte,
        fraction=fraction,
        defect_class=defect_class,
        replicate=entry.replicate,
    )


def _apply_entry(value: LabValue, entry: ValueEntry) -> LabValue:
    try:
        parsed = value.value
        # An unchanged value is not parsed again: it may be older than the analyte's valid range.
        if parsed is None or str(parsed) != str(entry.value):
            parsed = parse_lab_value(entry.analyte, entry.value)
        examined = None if entry.examined in (None, "") else parse_decimal(entry.examined)
    except BadInputError as error:
        raise BadInputError(f"{value}: {error}") from error
    return set_value_fields(value, parsed, examined)


def set_value_fields(value: LabValue, parsed: ParsedValue, examined: Decimal | None) -> LabValue:
    """Put a parsed value in the field for its type (number, category or flag), and clear the other two."""
    value.examined = examined
    value.number = parsed if isinstance(parsed, Decimal) else None
    value.category = parsed if isinstance(parsed, str) else ""
    value.flag = parsed if isinstance(parsed, bool) else None
    return value


def check_fraction(sample: Sample, fraction: SizeFraction) -> None:
    """Raise `BadInputError` unless the fraction is an active one of the sample's sieve set."""
    if fraction.sieve_set_id != sample.sieve_set_id or fraction.archived:
        names = {"fraction": fraction, "sample": sample}
        raise BadInputError(_("“%(fraction)s” is not a fraction of the sieves used for %(sample)s.") % names)


def check_defect_class(sample: Sample, defect_class: DefectClass) -> None:
    """Raise `BadInputError` unless the defect class belongs to the sample's crop."""
    if defect_class.crop_id != sample.crop_id:
        names = {"name": defect_class, "its": defect_class.crop, "crop": sample.crop}
        raise BadInputError(_("“%(name)s” is a class of %(its)s, not %(crop)s.") % names)
