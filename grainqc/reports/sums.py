"""The SQL behind a report: sums for each step of the period, which add up to every figure."""

from collections import defaultdict, namedtuple
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, FloatField, Func, Max, Min, Q, QuerySet, Sum, Value, When
from django.db.models.functions import Cast, Coalesce, Greatest
from django.db.models.lookups import LessThanOrEqual

from grainqc.certificates.models import Result, Zone
from grainqc.reports.periods import Period, step_number
from grainqc.reports.selection import Selection

MILLING = ("BRR", "MRR", "HRR")
BANDS_H = (1, 4, 24, 72)  # the upper ends of the turnaround bands; one more takes the rest
REMEMBERED_STEPS = 256
NO_VALUE = Value(0.0)


class Sums(NamedTuple):
    """Of some lots, and of one value that each of them has."""

    lots: int = 0
    with_tonnage: int = 0
    tonnes: float = 0
    weighted: float = 0  # Σ value × tonnes
    plain: float = 0  # Σ value

    @property
    def mean(self) -> float | None:
        """Weighted by tonnage. Only where no lot has any do they all count alike."""
        if self.tonnes:
            return self.weighted / self.tonnes
        return self.plain / self.lots if self.lots else None


Row = tuple[Any, Sums]  # a named tuple that says which lots, and their sums


def total(rows: Iterable[Row]) -> Sums:
    return Sums(*map(sum, zip(*[sums for _key, sums in rows], strict=True)))


def split(rows: Iterable[Row], *names: str) -> dict[Any, list[Row]]:
    """By one part of their keys, or by a tuple of several."""
    part, groups = attrgetter(*names), defaultdict(list)
    for row in rows:
        groups[part(row[0])].append(row)
    return groups


def totals(rows: Iterable[Row], *names: str) -> dict[Any, Sums]:
    return {key: total(group) for key, group in split(rows, *names).items()}


@dataclass
class Signed:
    """The sums of some certificates."""

    outcomes: list[Row] = field(default_factory=list)  # `weighted` is the payable tonnes
    turnaround: list[Row] = field(default_factory=list)
    results: list[Row] = field(default_factory=list)
    supplier_results: list[Row] = field(default_factory=list)
    milling: list[Row] = field(default_factory=list)
    contamination: list[Row] = field(default_factory=list)


class Seconds(Func):
    """From the second moment to the first. On SQLite, Django's own subtraction calls Python for each row."""

    template, arg_joiner = "ROUND(EXTRACT(EPOCH FROM %(expressions)s))", " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s)) * 86400)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(", **context)


TURNAROUND_S = Greatest(Seconds("first_signed_at", "received_at"), 0.0)  # a receipt can be typed too late
TURNAROUND_BAND = Case(
    *(When(LessThanOrEqual(TURNAROUND_S, 3600 * hours), band) for band, hours in enumerate(BANDS_H)),
    default=len(BANDS_H),
)


def open_sums(selection: Selection, steps: list[Period]) -> list[Row]:
    lots = selection.open().annotate(step=step_number("received_at", steps))
    return _rows(lots, NO_VALUE, "step supplier simulated archived reopened")


def signed_sums(selection: Selection, steps: list[Period]) -> tuple[list[Signed], int]:
    """For each step; and how many certificates were left out, being simulated in a real lab or the reverse.

    Certificates never change, and one only gives way to another with a higher id. So the sum of their ids
    tells whether a step is as it was, and only the steps that are not need adding up again.
    """
    certificates = selection.signed().annotate(step=step_number("received_at", steps))
    stamps = certificates.values_list("step", "simulated").annotate(Count("id"), Sum("id"), Max("signed_at"))
    filters = tuple((selection.query | dict.fromkeys(selection.period.query)).items())
    slots, left_out = {}, 0
    for step, simulated, count, *stamp in stamps:
        if simulated == selection.simulated:
            slots[step] = remembered_sums(steps[step].start, steps[step].end, filters, *stamp)
        else:
            left_out += count
    if missing := [step for step, slot in slots.items() if not slot]:
        span = {"received_at__gte": steps[min(missing)].start, "received_at__lt": steps[max(missing)].end}
        added = _add_up(certificates.filter(simulated=selection.simulated, step__in=missing, **span))
        for step in missing:
            slots[step].append(added[step])
    return [slots[step][0] if step in slots else Signed() for step in range(len(steps))], left_out


def joined(parts: Iterable[Signed]) -> Signed:
    whole = Signed()
    for part in parts:
        for tally in fields(Signed):
            getattr(whole, tally.name).extend(getattr(part, tally.name))
    return whole


@lru_cache(REMEMBERED_STEPS)
def remembered_sums(*_key: object) -> list[Signed]:
    """Where a step's sums are kept, once they have been put there."""
    return []


def _add_up(certificates: QuerySet) -> dict[int, Signed]:
    results = certificates.annotate(
        value=F("results__value"),
        factor=F("results__factor"),
        zone=F("results__zone"),
        source=F("results__source"),
        beyond=Q(zone__in=(Zone.DEDUCT, Zone.REJECT)),
        predicted=Q(source=Result.Source.PREDICTED),
    ).filter(~Q(zone=Zone.INCOMPLETE), value__isnull=False)  # an incomplete figure is of part of the sample
    cells = certificates.annotate(
        value=F("contamination__percent"),
        fraction=F("contamination__fraction"),
        defect_class=F("contamination__defect_class"),
    ).filter(value__isnull=False)
    value, payable = F("value"), Cast("payable_tonnes", FloatField())
    tallies = {
        "outcomes": _rows(certificates, NO_VALUE, "step supplier outcome deciding_name", weighted=payable),
        "turnaround": _rows(certificates.annotate(band=TURNAROUND_BAND), TURNAROUND_S / 3600.0, "step band"),
        "results": _rows(
            results, value, "step crop factor specification beyond predicted", example=Min("results__id")
        ),
        "supplier_results": _rows(results.exclude(zone=""), value, "step crop factor supplier"),
        "milling": _rows(results.filter(factor__in=MILLING), value, "step crop factor cultivar"),
        "contamination": _rows(cells, value, "step crop cultivar fraction defect_class"),
    }
    steps: dict[int, Signed] = defaultdict(Signed)
    for name, rows in tallies.items():
        for step, own in split(rows, "step").items():
            setattr(steps[step], name, own)
    return steps


def _rows(records: QuerySet, value: Any, by: str, weighted: Any = None, **extras: Any) -> list[Row]:
    """Sum `value` for each combination of the fields named in `by`. Further aggregates join the key."""
    names, tonnes = [*by.split(), *extras], Cast("tonnes", FloatField())
    Key = namedtuple("Key", names)  # type: ignore[misc]
    sums = [Coalesce(Sum(term), 0.0) for term in (tonnes, weighted or value * tonnes, value)]
    columns = {
        f"sum_{name}": s for name, s in zip(Sums._fields, [Count("*"), Count("tonnes"), *sums], strict=True)
    }
    rows = records.values(*by.split()).annotate(**extras, **columns).values_list(*names, *columns)
    return [(Key(*row[: len(names)]), Sums(*row[len(names) :])) for row in rows]
