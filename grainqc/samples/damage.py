"""Defects that a person sorted out, then counted or weighed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from django.utils.translation import gettext as _

from grainqc.common.decimals import plain
from grainqc.samples.models import Analyte, LabValue, Sample
from grainqc.samples.models.values import DAMAGE_COUNT, RuleError

Sorting = tuple[str, int | None, int]  # analyte key, fraction and replicate


def sortings(values: Iterable[LabValue]) -> dict[Sorting, list[LabValue]]:
    """Group the damage values by the portion that they were sorted from."""
    found: dict[Sorting, list[LabValue]] = defaultdict(list)
    for value in values:
        if value.analyte.scope == Analyte.Scope.CLASS:
            found[value.analyte.key, value.fraction_id, value.replicate].append(value)
    return found


def damage_of(
    values: Iterable[LabValue], key: str, fraction_id: int | None
) -> tuple[dict[int, Decimal], Decimal]:
    """Return the amount of each defect class, by its id, and the amount examined, summed over replicates.

    `key` is that of the damage count (in kernels) or the damage mass (in grams).
    """
    replicates = [found for place, found in sortings(values).items() if place[:2] == (key, fraction_id)]
    amounts: dict[int, Decimal] = defaultdict(Decimal)
    for value in (value for replicate in replicates for value in replicate):
        amounts[value.defect_class_id or 0] += value.number or 0
    # Leave out a class that some replicate did not assess: its share of the total examined is unknown.
    assessed = [{value.defect_class_id for value in replicate} for replicate in replicates]
    in_all = {
        class_id: amount for class_id, amount in amounts.items() if all(class_id in ids for ids in assessed)
    }
    return in_all, sum((replicate[0].examined or Decimal(0) for replicate in replicates), Decimal(0))


def check_damage(sample: Sample, values: Sequence[LabValue]) -> None:
    """Check that each sorted portion has one amount examined, and that its defects fit within it."""
    for found in sortings(values).values():
        first = found[0]
        where = ", ".join(str(part) for part in (first.analyte, first.fraction) if part)
        amounts = [value.number or Decimal(0) for value in found]
        if any(value.defect_class and value.defect_class.is_sound for value in found):
            raise RuleError(_("%s: give only the defects. The rest counts as sound.") % where, found)
        if (
            not first.examined
            or first.examined < 0
            or any(value.examined != first.examined for value in found)
        ):
            raise RuleError(_("%s: give the amount examined, the same for every class.") % where, found)
        if first.analyte.key == DAMAGE_COUNT and any(amount % 1 for amount in [*amounts, first.examined]):
            raise RuleError(_("%s: kernels are counted in whole numbers.") % where, found)
        if (total := sum(amounts, Decimal(0))) > first.examined:
            figures = {"where": where, "total": plain(total), "examined": plain(first.examined)}
            raise RuleError(
                _("%(where)s: the defects add up to %(total)s, of only %(examined)s examined.") % figures,
                found,
            )
