"""The milling test: brown, milled and head rice as shares of the cleaned paddy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from django.utils.translation import gettext as _

from grainqc.common.decimals import plain
from grainqc.samples.models import LabValue, Sample
from grainqc.samples.models.values import RuleError

PADDY_MASS = "paddy_mass"
MASS_OF_RATE = {"BRR": "brown_mass", "MRR": "milled_mass", "HRR": "head_mass"}  # in falling order
MASSES = (PADDY_MASS, *MASS_OF_RATE.values())
ROUNDING_PERCENT = Decimal("0.5")  # a rate beside its masses may be rounded to a whole number

Milling = dict[str, LabValue]  # one replicate's values, by analyte key


class Rate(NamedTuple):
    percent: Decimal
    sources: list[LabValue]


def rates_of(key: str, values: Iterable[LabValue]) -> dict[int, Rate]:
    """BRR, MRR or HRR by replicate: from the masses where both were weighed, or else as it was given."""
    return _rates(key, _millings(values))


def contradicted_by(key: str, percents: Mapping[str, float]) -> str:
    """The other rate with which this one breaks HRR ≤ MRR ≤ BRR, if there is one."""
    for whole, part in combinations([rate for rate in MASS_OF_RATE if rate in percents], 2):
        if key in (whole, part) and percents[part] > percents[whole]:
            return part if key == whole else whole
    return ""


def check_milling(sample: Sample, values: Sequence[LabValue]) -> None:
    if not (millings := _millings(values)):
        return
    for milling in millings.values():
        _check_masses(milling)
    rates = {key: _rates(key, millings) for key in MASS_OF_RATE}
    for whole, part in combinations(rates, 2):
        wholes, parts = rates[whole], rates[part]
        pairs = [(wholes[replicate], parts[replicate]) for replicate in wholes if replicate in parts]
        if wholes and parts and not pairs:
            pairs = [(max(wholes.values(), key=_percent), min(parts.values(), key=_percent))]
        for larger, smaller in pairs:
            if smaller.percent > larger.percent:
                raise RuleError(
                    _(
                        "%(part)s %(high)s%% is above %(whole)s %(low)s%%, which milling cannot give: "
                        "HRR ≤ MRR ≤ BRR. Are they swapped, or is one a share of something other than paddy?"
                    )
                    % {"part": part, "high": _shown(smaller), "whole": whole, "low": _shown(larger)},
                    smaller.sources + larger.sources,
                )


def _check_masses(milling: Milling) -> None:
    if PADDY_MASS in milling and not milling[PADDY_MASS].number:
        raise RuleError(_("The paddy mass must be above 0 g."), [milling[PADDY_MASS]])
    for whole, part in combinations([milling[key] for key in MASSES if key in milling], 2):
        if _number(part) > _number(whole):
            raise RuleError(
                _("%(part)s, %(high)s g, is above the %(whole)s that it came from, %(low)s g.")
                % {"part": part, "high": part.value, "whole": str(whole).lower(), "low": whole.value},
                [part, whole],
            )
    for key in MASS_OF_RATE:
        given, weighed = milling.get(key), _weighed(key, milling)
        if given and weighed and abs(_number(given) - weighed.percent) > ROUNDING_PERCENT:
            raise RuleError(
                _("%(rate)s is given as %(given)s%%, but the masses make it %(weighed)s%% of the paddy.")
                % {"rate": key, "given": given.value, "weighed": _shown(weighed)},
                [given, *weighed.sources],
            )


def _millings(values: Iterable[LabValue]) -> dict[int, Milling]:
    millings: dict[int, Milling] = defaultdict(dict)
    for value in values:
        key = value.analyte.key
        if (key in MASS_OF_RATE or key in MASSES) and value.fraction_id is None:
            millings[value.replicate][key] = value
    return millings


def _rates(key: str, millings: dict[int, Milling]) -> dict[int, Rate]:
    rates = {}
    for replicate, milling in millings.items():
        if weighed := _weighed(key, milling):
            rates[replicate] = weighed
        elif given := milling.get(key):
            rates[replicate] = Rate(_number(given), [given])
    return rates


def _weighed(key: str, milling: Milling) -> Rate | None:
    mass, paddy = milling.get(MASS_OF_RATE[key]), milling.get(PADDY_MASS)
    return Rate(100 * _number(mass) / _number(paddy), [mass, paddy]) if mass and paddy else None


def _number(value: LabValue) -> Decimal:
    return value.number or Decimal(0)


def _percent(rate: Rate) -> Decimal:
    return rate.percent


def _shown(rate: Rate) -> Decimal:
    return plain(round(rate.percent, 2))
