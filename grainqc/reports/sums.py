"""The SQL behind a report: sums for each step of the period, which add up to every figure."""

from collections import OrderedDict, defaultdict, namedtuple
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from threading import Lock
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, FloatField, Func, Max, Min, Q, QuerySet, Sum, Value, When
from django.db.models.functions import Cast, Coalesce, Greatest
from django.db.models.lookups import LessThanOrEqual

from grainqc.certificates.models import Result, Zone
from grainqc.reports.periods import Period, step_number
from grainqc.reports.selection import Selection

MILLING = ("BRR", "MRR", "HRR")
BANDS_H = (1, 4, 24, 72)  # the upper ends of the turnaround bands; one more takes the rest
MAX_CACHED_STEPS = 256
NO_VALUE = Value(0.0)


class Sums(NamedTuple):
    """Counts and sums over a group of lots, each of which has one value."""

    lots: int = 0
    with_tonnage: int = 0
    tonnes: float = 0
    weighted: float = 0  # Σ value × tonnes
    unweighted: float = 0  # Σ value

    @property
    def mean(self) -> float | None:
        """The mean weighted by tonnage, or the plain mean if no lot has a tonnage."""
        if self.tonnes:
            return self.weighted / self.tonnes
        return self.unweighted / self.lots if self.lots else None


Row = tuple[Any, Sums]  # a named tuple of the group's key fields, and the group's sums


def total(rows: Iterable[Row]) -> Sums:
    return Sums(*map(sum, zip(*[sums for _key, sums in rows], strict=True)))


def split(rows: Iterable[Row], *names: str) -> dict[Any, list[Row]]:
    """Group rows by one field of their keys, or by a tuple of several."""
    part, groups = attrgetter(*names), defaultdict(list)
    for row in rows:
        groups[part(row[0])].append(row)
    return groups


def totals(rows: Iterable[Row], *names: str) -> dict[Any, Sums]:
    return {key: total(group) for key, group in split(rows, *names).items()}


@dataclass
class Signed:
    """The grouped sums over a set of certificates."""

    outcomes: list[Row] = field(default_factory=list)  # `weighted` is the payable tonnes
    turnaround: list[Row] = field(default_factory=list)
    results: list[Row] = field(default_factory=list)
    supplier_results: list[Row] = field(default_factory=list)
    milling: list[Row] = field(default_factory=list)
    contamination: list[Row] = field(default_factory=list)


class StepSumsCache:
    """Holds the sums of the most recently used steps, in this process's memory.

    In a large lab, summing a year takes seconds, and a cached dashboard a tenth of one. Django's caches would
    pickle the rows on every read and write, and cannot pickle their keys, whose classes are made per query.
    """

    def __init__(self, max_steps: int) -> None:
        self._max_steps = max_steps
        self._sums: OrderedDict[Hashable, Signed] = OrderedDict()  # least recently used first
        self._lock = Lock()  # the web server's threads share the cache

    def get(self, key: Hashable) -> Signed | None:
        with self._lock:
            if key in self._sums:
                self._sums.move_to_end(key)
            return self._sums.get(key)

    def store(self, key: Hashable, sums: Signed) -> None:
        with self._lock:
            self._sums[key] = sums
            if len(self._sums) > self._max_steps:
                self._sums.popitem(last=False)

    def cache_clear(self) -> None:
        with self._lock:
            self._sums.clear()


remembered_sums = StepSumsCache(MAX_CACHED_STEPS)


class Seconds(Func):
    """The first datetime minus the second, in seconds.

    On SQLite, Django's own subtraction calls Python for each row.
    """

    template, arg_joiner = "ROUND(EXTRACT(EPOCH FROM %(expressions)s))", " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s)) * 86400)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(", **context)


TURNAROUND_S = Greatest(Seconds("first_signed_at", "received_at"), 0.0)  # a receipt may be dated too late
TURNAROUND_BAND = Case(
    *(When(LessThanOrEqual(TURNAROUND_S, 3600 * hours), band) for band, hours in enumerate(BANDS_H)),
    default=len(BANDS_H),
)


def open_sums(selection: Selection, steps: list[Period]) -> list[Row]:
    """Return the sums of the lots that wait for a signature, including archived and reopened ones."""
    lots = selection.open().annotate(step=step_number("received_at", steps))
    return _rows(lots, NO_VALUE, "step supplier simulated archived reopened")


def signed_sums(selection: Selection, steps: list[Period]) -> tuple[list[Signed], int]:
    """Return the certificates' sums for each step, and the number of certificates left out.

    Those left out are simulated in a real lab, or the reverse.

    Certificates never change, and one is only replaced by another with a higher id. So the sum of their ids
    shows whether a step has changed. It is part of the cache key, and only changed steps are summed again.
    """
    certificates = selection.signed().annotate(step=step_number("received_at", steps))
    stamps = certificates.values_list("step", "simulated").annotate(Count("id"), Sum("id"), Max("signed_at"))
    filters = tuple((selection.query | dict.fromkeys(selection.period.query)).items())
    keys, left_out = {}, 0
    for step, simulated, count, *stamp in stamps:
        if simulated == selection.simulated:
            keys[step] = (steps[step].start, steps[step].end, filters, *stamp)
        else:
            left_out += count
    by_step = {step: cached for step, key in keys.items() if (cached := remembered_sums.get(key))}
    if missing := [step for step in keys if step not in by_step]:
        span = {"received_at__gte": steps[min(missing)].start, "received_at__lt": steps[max(missing)].end}
        added = _add_up(certificates.filter(simulated=selection.simulated, step__in=missing, **span))
        for step in missing:
            by_step[step] = added[step]
            remembered_sums.store(keys[step], added[step])
    return [by_step.get(step, Signed()) for step in range(len(steps))], left_out


def joined(parts: Iterable[Signed]) -> Signed:
    whole = Signed()
    for part in parts:
        for tally in fields(Signed):
            getattr(whole, tally.name).extend(getattr(part, tally.name))
    return whole


def _add_up(certificates: QuerySet) -> dict[int, Signed]:
    results = certificates.annotate(
        value=F("results__value"),
        factor=F("results__factor"),
        zone=F("results__zone"),
        source=F("results__source"),
        beyond=Q(zone__in=(Zone.DEDUCT, Zone.REJECT)),
        predicted=Q(source=Result.Source.PREDICTED),
    ).filter(~Q(zone=Zone.INCOMPLETE), value__isnull=False)  # an incomplete result covers part of a sample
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
    """Sum `value` for each combination of the fields named in `by`. The `extras` aggregates join the key."""
    names, tonnes = [*by.split(), *extras], Cast("tonnes", FloatField())
    Key = namedtuple("Key", names)  # type: ignore[misc]
    sums = [Coalesce(Sum(term), 0.0) for term in (tonnes, weighted or value * tonnes, value)]
    columns = {
        f"sum_{name}": s for name, s in zip(Sums._fields, [Count("*"), Count("tonnes"), *sums], strict=True)
    }
    rows = records.values(*by.split()).annotate(**extras, **columns).values_list(*names, *columns)
    return [(Key(*row[: len(names)]), Sums(*row[len(names) :])) for row in rows]
