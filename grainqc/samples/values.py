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
    for value in values:
        analyte, number = value.analyte, value.number
        if number and 0 < number < 1 and analyte.key in NEVER_UNDER_ONE_PERCENT and analyte.unit == "%":
            raise RuleError(
                _("%(analyte)s is a percentage, and %(number)s looks like a fraction of 1 for %(percent)s%%.")
                % {"analyte": analyte, "number": plain(number), "percent": plain(100 * number)},
                [value],
            )


# Each is given a sample and all the values that it would have, whether typed or imported.
RULES = (check_percentages, check_milling, check_sieving, check_damage, check_sorted_fractions)


@dataclass(frozen=True)
class Entry:
    analyte: Analyte
    value: object  # as typed; None withdraws the value in this place
    fraction: SizeFraction | None = None
    defect_class: DefectClass | None = None
    replicate: int = 1
    examined: object = None


def values_of(sample: Sample) -> list[LabValue]:
    return list(sample.values.select_related("analyte", "fraction", "defect_class", "entered_by"))


def stamp_of(values: Iterable[LabValue]) -> str:
    """Changes whenever one of the values does."""
    return str(hash(tuple(sorted((value.pk, value.revision) for value in values))))


@transaction.atomic
def record_values(
    sample: Sample, entries: Sequence[Entry], by: User | None, seen: str = ""
) -> list[LabValue]:
    """Store all the entries or none, and return the sample's values. `seen` stamps those on screen."""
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
            wanted[value.place] = _filled(copy(stored.get(value.place, value)), entry)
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
    """An empty value in the entry's place, if the sample has such a place."""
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


def _filled(value: LabValue, entry: Entry) -> LabValue:
    try:
        read = value.value
        if read is None or str(read) != str(entry.value):  # one left as it is may predate the valid range
            read = read_value(entry.analyte, entry.value)
        examined = None if entry.examined in (None, "") else read_number(entry.examined)
    except BadInputError as error:
        raise BadInputError(f"{value}: {error}") from error
    return fill(value, read, examined)


def fill(value: LabValue, read: Value, examined: Decimal | None) -> LabValue:
    value.examined = examined
    value.number = read if isinstance(read, Decimal) else None
    value.category = read if isinstance(read, str) else ""
    value.flag = read if isinstance(read, bool) else None
    return value


def check_fraction(sample: Sample, fraction: SizeFraction) -> None:
    if fraction.sieve_set_id != sample.sieve_set_id or fraction.archived:
        names = {"fraction": fraction, "sample": sample}
        raise BadInputError(_("“%(fraction)s” is not a fraction of the sieves used for %(sample)s.") % names)


def check_class(sample: Sample, defect_class: DefectClass) -> None:
    if defect_class.crop_id != sample.crop_id:
        names = {"name": defect_class, "its": defect_class.crop, "crop": sample.crop}
        raise BadInputError(_("“%(name)s” is a class of %(its)s, not %(crop)s.") % names)
