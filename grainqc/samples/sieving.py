"""The sieve test: masses per fraction, and the shares of full grain and screenings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from grainqc.common.decimals import plain
from grainqc.samples.models import LabValue, Sample, SizeFraction
from grainqc.samples.models.values import DAMAGE_MASS, SIEVE_MASS, TEST_PORTION, RuleError


@dataclass(frozen=True)
class Sieving:
    """The mass of each size fraction, and the shares that follow from them."""

    masses_g: dict[SizeFraction, Decimal]  # summed over the replicates in which every fraction was weighed

    @property
    def total_g(self) -> Decimal:
        return sum(self.masses_g.values(), Decimal(0))

    @property
    def percents(self) -> dict[SizeFraction, Decimal]:
        return {fraction: 100 * mass / self.total_g for fraction, mass in self.masses_g.items()}

    @property
    def full_percent(self) -> Decimal | None:
        return self._percent(SizeFraction.CountsAs.FULL)

    @property
    def screenings_percent(self) -> Decimal | None:
        return self._percent(SizeFraction.CountsAs.SCREENINGS)

    def _percent(self, counts_as: str) -> Decimal | None:
        masses = [mass for fraction, mass in self.masses_g.items() if fraction.counts_as == counts_as]
        return 100 * sum(masses, Decimal(0)) / self.total_g if masses else None


def sieving_of(fractions: Sequence[SizeFraction], values: Iterable[LabValue]) -> Sieving | None:
    """Return the sieve result, or None until one replicate has a mass for every fraction.

    Without the pan, for example, all the other shares would be too high.
    """
    complete = [
        masses for masses in _sieve_masses_by_replicate(values).values() if masses.keys() >= set(fractions)
    ]
    sieving = Sieving({f: plain(sum((masses[f] for masses in complete), Decimal(0))) for f in fractions})
    return sieving if sieving.total_g else None


def check_sieving(sample: Sample, values: Sequence[LabValue]) -> None:
    """Check that each replicate's sieve masses add up to its test portion, within the tolerance."""
    portions = {value.replicate: value.number for value in values if value.analyte.key == TEST_PORTION}
    for replicate, masses in _sieve_masses_by_replicate(values).items():
        if (portion := portions.get(replicate)) is None or sample.sieve_set is None:
            continue
        total, tolerance = sum(masses.values(), Decimal(0)), sample.sieve_set.tolerance_percent
        excess_g, allowed_g = total - portion, portion * tolerance / 100
        if excess_g > allowed_g or (excess_g < -allowed_g and masses.keys() >= set(sample.fractions())):
            message = _(
                "The sieve masses add up to %(total)s g, but the test portion is %(portion)s g; "
                "they may differ by %(tolerance)s%%."
            )
            figures = {"total": plain(total), "portion": plain(portion), "tolerance": plain(tolerance)}
            weighed = (value for value in values if value.analyte.key in (SIEVE_MASS, TEST_PORTION))
            raise RuleError(message % figures, (value for value in weighed if value.replicate == replicate))


def check_sorted_fractions(sample: Sample, values: Sequence[LabValue]) -> None:
    """Refuse the whole sieved mass as the amount examined of a small fraction.

    That mistake would make the defect shares of a fraction such as the pan almost zero.
    """
    found = [v for v in values if v.analyte.key == DAMAGE_MASS and v.fraction and v.number and v.examined]
    if not (found and sample.sieve_set):
        return
    for masses in _sieve_masses_by_replicate(values).values():
        total = sum(masses.values(), Decimal(0))
        for value in found:
            assert value.fraction
            assert value.examined
            is_the_whole = abs(value.examined - total) <= total * sample.sieve_set.tolerance_percent / 100
            if is_the_whole and (own := masses.get(value.fraction, total)) < total / 2:
                message = _(
                    "%(value)s: %(examined)s g is all that was sieved, and this fraction weighs %(own)s g. "
                    "Give the amount of the fraction that was examined."
                )
                figures = {"value": value, "examined": plain(value.examined), "own": plain(own)}
                raise RuleError(message % figures, [value])


def _sieve_masses_by_replicate(values: Iterable[LabValue]) -> dict[int, dict[SizeFraction, Decimal]]:
    masses: dict[int, dict[SizeFraction, Decimal]] = defaultdict(dict)
    for value in values:
        if value.analyte.key == SIEVE_MASS and value.fraction and value.number is not None:
            masses[value.replicate][value.fraction] = value.number
    return masses
