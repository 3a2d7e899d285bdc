"""Recording a sample's lab values."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.common.decimals import plain
from grainqc.common.errors import ConflictError
from grainqc.samples.damage import check_damage
from grainqc.samples.lock import hold_sample
from grainqc.samples.milling import MASS_OF_RATE, check_milling
from grainqc.samples.models import Analyte, DefectClass, LabValue, Sample, SizeFraction
from grainqc.samples.models.values import RuleError, Value
from grainqc.samples.sieving import check_sieving, check_sorted_fractions
from grainqc.samples.typed import read_number, read_value

NEVER_UNDER_ONE_PERCENT = {"moisture", "protein", "germination", *MASS_OF_RATE}


def check_percentages(sample: Sample, values: Sequence[LabValue]) -> None:
    """Refuse a percentage that looks like a fraction of 1, such as a moisture of 0.12."""
    for value in values:
        analyte, number = value.analyte, value.number
        if number and 0 < number < 1 and analyte.key in NEVER_UNDER_ONE_PERCENT and analyte.unit == "%":
            raise RuleError(
                _("%(analyte)s is a percentage, and %(number)s looks like a fraction of 1 for %(percent)s%%.")
                % {"analyte": analyte, "number": plain(number), "percent": plain(100 * number)},
                [value],
            )


# Run on all the values that a sample would have, whether typed or imported.
RULES = (check_percentages, check_milling, check_sieving, check_damage, check_sorted_fractions)


@dataclass(frozen=True)
class Entry:
    """A lab value as it was submitted, before parsing."""

    analyte: Analyte
    value: object  # as typed; None withdraws the stored value
    fraction: SizeFraction | None = None
    defect_class: DefectClass | None = None
    replicate: int = 1
    examined: object = None


def values_of(sample: Sample) -> list[LabValue]:
    return list(sample.values.select_related("analyte", "fraction", "defect_class", "entered_by"))


def stamp_of(values: Iterable[LabValue]) -> str:
    """Return a token that changes whenever one of the values does, to detect concurrent edits."""
    return str(hash(tuple(sorted((value.pk, value.revision) for value in values))))


@transaction.atomic
def record_values(
    sample: Sample, entries: Sequence[Entry], by: User | None, seen: str = ""
) -> list[LabValue]:
    """Store all the entries or none, and return all the sample's values.

    `seen` is the `lab_values_stamp` of the values that the user saw. If it is stale, nothing is stored.
    """
    sample = hold_sample(sample.pk)
    stored = {value.place: value for value in values_of(sample)}
    if seen and seen != stamp_of(stored.values()):
        raise ConflictError(_("Someone else changed this sample's values meanwhile. Reload to see theirs."))

    wanted, given = dict(stored), set()
    for entry in entries:
        value = placed(sample, entry)
        if value.place in given:
            raise BadInputError(_("%s is given twice. Give each replicate its own number.") % value)
        given.add(value.place)
        if entry.value is None:
            wanted.pop(value.place, None)
        else:
            wanted[value.place] = _apply_entry(copy(stored.get(value.place, value)), entry)
    for rule in RULES:
        rule(sample, list(wanted.values()))

    for place in stored.keys() - wanted.keys():
        stored[place].delete()
    for place, value in wanted.items():
        before = stored.get(place)
        if before is None or (before.value, before.examined) != (value.value, value.examined):
            value.entered_by, value.entered_at, value.imported_in = by, timezone.now(), None
            value.revision += before is not None
            value.save()
    return list(wanted.values())


def placed(sample: Sample, entry: Entry) -> LabValue:
    """Return an unsaved, empty value for the entry, after checking that its fraction and class are valid."""
    analyte, fraction, defect_class = entry.analyte, entry.fraction, entry.defect_class
    if fraction:
        check_fraction(sample, fraction)
    if defect_class:
        check_class(sample, defect_class)
    if (analyte.scope == Analyte.Scope.CLASS) != bool(defect_class):
        raise BadInputError(
            _("%s: a defect class goes with damage counts and masses, and only with them.") % analyte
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


def _apply_entry(value: LabValue, entry: Entry) -> LabValue:
    try:
        parsed = value.value
        # An unchanged value is not parsed again: it may be older than the analyte's valid range.
        if parsed is None or str(parsed) != str(entry.value):
            parsed = read_value(entry.analyte, entry.value)
        examined = None if entry.examined in (None, "") else read_number(entry.examined)
    except BadInputError as error:
        raise BadInputError(f"{value}: {error}") from error
    return fill(value, parsed, examined)


def fill(value: LabValue, parsed: Value, examined: Decimal | None) -> LabValue:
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


def check_class(sample: Sample, defect_class: DefectClass) -> None:
    """Raise `BadInputError` unless the defect class belongs to the sample's crop."""
    if defect_class.crop_id != sample.crop_id:
        names = {"name": defect_class, "its": defect_class.crop, "crop": sample.crop}
        raise BadInputError(_("“%(name)s” is a class of %(its)s, not %(crop)s.") % names)
