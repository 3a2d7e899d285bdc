"""Select a report's lots, and sum them in SQL for each step (day, week, month or year) of its period.

Each lot counts once: as its current certificate states it, or else as it was entered. A weight that
the certificate does not state is the lot's own. Every figure of a report is added up from these sums.
"""

from collections import OrderedDict, defaultdict, namedtuple
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from threading import Lock
from typing import Any, NamedTuple

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    FilteredRelation,
    FloatField,
    Func,
    Max,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    Value,
    When,
)
from django.db.models.functions import Cast, Coalesce, Greatest
from django.db.models.lookups import LessThanOrEqual
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from analysis.milling import MILLING_RATES
from grainqc.certificates.models import Certificate, Result, Zone
from grainqc.certificates.selectors.settlement import settlement_columns
from grainqc.reports.periods import Period, step_number
from grainqc.samples.models import Lot

REPORT_FILTER_FIELDS = ("crop", "cultivar", "supplier", "crop_year")
NULL_QUERY_VALUE = "null"  # in a query string, selects the lots with no supplier or no cultivar
SIGNED, UNSIGNED = "signed", "unsigned"  # extra outcome filters: any outcome, and none yet

LOTS_WITH_OUTCOME = Lot.objects.alias(
    signed=FilteredRelation("certificates", condition=Q(certificates__current=True))
).annotate(
    outcome=Coalesce("signed__outcome", Value(UNSIGNED)),
    decided_by=F("signed__deciding_name"),
    **settlement_columns(certificate="signed__", lot=""),
    deduction_percent=F("signed__deduction_percent"),
    certificate=F("signed__id"),
    certificate_number=F("signed__number"),
)

TURNAROUND_BANDS_H = (1, 4, 24, 72)  # the upper ends of the turnaround bands; one more takes the rest
MAX_CACHED_STEPS = 256
NO_VALUE = Value(0.0)


@dataclass(frozen=True)
class ReportSelection:
    """Which lots a report covers: a period of receipt, and filters."""

    period: Period
    simulated: bool  # whether the lab is simulated; lots of the other kind are only counted as left out
    filters: dict[str, Any]  # the filters that are set; each is a record, a year or None

    @property
    def query(self) -> dict[str, Any]:
        chosen = {
            name: getattr(value, "pk", value) or NULL_QUERY_VALUE for name, value in self.filters.items()
        }
        return self.period.query | chosen

    @property
    def scope(self) -> str:
        """The filters in words."""
        chosen = (
            f"{capfirst(Certificate._meta.get_field(name).verbose_name)}: {value or _('not stated')}"  # type: ignore[union-attr]
            for name, value in self.filters.items()
        )
        return " · ".join(chosen) or _("All lots")

    def signed(self) -> QuerySet[Certificate]:
        return self._within(Certificate.objects.filter(current=True))

    def open(self) -> QuerySet:
        """Return the lots that wait for a signature. A `reopened` one is also among the signed ones."""
        certificate = Certificate.objects.filter(current=True, lot=OuterRef("pk"))
        return self._within(Lot.objects.filter(locked_at=None).annotate(reopened=Exists(certificate)))

    def _within(self, records: QuerySet) -> QuerySet:
        return records.filter(
            received_at__gte=self.period.start, received_at__lt=self.period.end, **self.filters
        ).order_by()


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


SumRow = tuple[Any, Sums]  # a named tuple of the group's key fields, and the group's sums


def sum_rows(rows: Iterable[SumRow]) -> Sums:
    return Sums(*map(sum, zip(*[sums for _key, sums in rows], strict=True)))


def group_rows(rows: Iterable[SumRow], *names: str) -> dict[Any, list[SumRow]]:
    """Group rows by one field of their keys, or by a tuple of several."""
    part, groups = attrgetter(*names), defaultdict(list)
    for row in rows:
        groups[part(row[0])].append(row)
    return groups


def sum_rows_by(rows: Iterable[SumRow], *names: str) -> dict[Any, Sums]:
    return {key: sum_rows(group) for key, group in group_rows(rows, *names).items()}


@dataclass
class CertificateSums:
    """The grouped sums over a set of certificates."""

    outcomes: list[SumRow] = field(default_factory=list)  # `weighted` is the payable tonnes
    turnaround: list[SumRow] = field(default_factory=list)
    results: list[SumRow] = field(default_factory=list)
    supplier_results: list[SumRow] = field(default_factory=list)
    milling: list[SumRow] = field(default_factory=list)
    contamination: list[SumRow] = field(default_factory=list)


class StepSumsCache:
    """Holds the sums of the most recently used steps, in this process's memory.

    In a large lab, summing a year takes seconds, and a cached dashboard a tenth of one. Django's caches would
    pickle the rows on every read and write, and cannot pickle their keys, whose classes are made per query.
    """

    def __init__(self, max_steps: int) -> None:
        self._max_steps = max_steps
        self._sums: OrderedDict[Hashable, CertificateSums] = OrderedDict()  # least recently used first
        self._lock = Lock()  # the web server's threads share the cache

    def get(self, key: Hashable) -> CertificateSums | None:
        with self._lock:
            if key in self._sums:
                self._sums.move_to_end(key)
            return self._sums.get(key)

    def store(self, key: Hashable, sums: CertificateSums) -> None:
        with self._lock:
            self._sums[key] = sums
            if len(self._sums) > self._max_steps:
                self._sums.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._sums.clear()


step_sums_cache = StepSumsCache(MAX_CACHED_STEPS)


class SecondsBetween(Func):
    """The first datetime minus the second, in seconds.

    On SQLite, Django's own subtraction calls Python for each row.
    """

    template, arg_joiner = "ROUND(EXTRACT(EPOCH FROM %(expressions)s))", " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s)) * 86400)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(", **context)


TURNAROUND_S = Greatest(
    SecondsBetween("first_signed_at", "received_at"), 0.0
)  # a receipt may be dated too late
TURNAROUND_BAND = Case(
    *(
        When(LessThanOrEqual(TURNAROUND_S, 3600 * hours), band)
        for band, hours in enumerate(TURNAROUND_BANDS_H)
    ),
    default=len(TURNAROUND_BANDS_H),
)


def unsigned_sums(selection: ReportSelection, steps: list[Period]) -> list[SumRow]:
    """Return the sums of the lots that wait for a signature, including archived and reopened ones."""
    lots = selection.open().annotate(step=step_number("received_at", steps), counted_tonnes=F("tonnes"))
    return _grouped_sums(lots, NO_VALUE, "step supplier simulated archived reopened")


def signed_sums(selection: ReportSelection, steps: list[Period]) -> tuple[list[CertificateSums], int]:
    """Return the certificates' sums for each step, and the number of certificates left out.

    Those left out are simulated in a real lab, or the reverse.

    Certificates never change, and one is only replaced by another with a higher id. So the sum of their ids
    shows whether a step has changed, as the sum of their lots' revisions does for weights entered later. Both
    are part of the cache key, and only changed steps are summed again.
    """
    certificates = selection.signed().annotate(step=step_number("received_at", steps))
    stamps = certificates.values_list("step", "simulated").annotate(
        Count("id"), Sum("id"), Max("signed_at"), Sum("lot__revision")
    )
    filters = tuple((selection.query | dict.fromkeys(selection.period.query)).items())
    keys, left_out = {}, 0
    for step, simulated, count, *stamp in stamps:
        if simulated == selection.simulated:
            keys[step] = (steps[step].start, steps[step].end, filters, *stamp)
        else:
            left_out += count
    by_step = {step: cached for step, key in keys.items() if (cached := step_sums_cache.get(key))}
    if missing := [step for step in keys if step not in by_step]:
        span = {"received_at__gte": steps[min(missing)].start, "received_at__lt": steps[max(missing)].end}
        added = _query_sums_by_step(
            certificates.filter(simulated=selection.simulated, step__in=missing, **span)
        )
        for step in missing:
            by_step[step] = added[step]
            step_sums_cache.store(keys[step], added[step])
    return [by_step.get(step, CertificateSums()) for step in range(len(steps))], left_out


def merge_sums(parts: Iterable[CertificateSums]) -> CertificateSums:
    whole = CertificateSums()
    for part in parts:
        for tally in fields(CertificateSums):
            getattr(whole, tally.name).extend(getattr(part, tally.name))
    return whole


def _query_sums_by_step(certificates: QuerySet) -> dict[int, CertificateSums]:
    settled = settlement_columns()
    certificates = certificates.alias(counted_tonnes=settled["counted_tonnes"])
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
    value, payable = F("value"), Cast(settled["settled_tonnes"], FloatField())
    tallies = {
        "outcomes": _grouped_sums(
            certificates, NO_VALUE, "step supplier outcome deciding_name", weighted=payable
        ),
        "turnaround": _grouped_sums(
            certificates.annotate(band=TURNAROUND_BAND), TURNAROUND_S / 3600.0, "step band"
        ),
        "results": _grouped_sums(
            results, value, "step crop factor specification beyond predicted", example=Min("results__id")
        ),
        "supplier_results": _grouped_sums(results.exclude(zone=""), value, "step crop factor supplier"),
        "milling": _grouped_sums(
            results.filter(factor__in=list(MILLING_RATES)), value, "step crop factor cultivar"
        ),
        "contamination": _grouped_sums(cells, value, "step crop cultivar fraction defect_class"),
    }
    steps: dict[int, CertificateSums] = defaultdict(CertificateSums)
    for name, rows in tallies.items():
        for step, own in group_rows(rows, "step").items():
            setattr(steps[step], name, own)
    return steps


def _grouped_sums(
    records: QuerySet, value: Any, by: str, weighted: Any = None, **extras: Any
) -> list[SumRow]:
    """Sum `value` for each combination of the fields named in `by`. The `extras` aggregates join the key."""
    names, tonnes = [*by.split(), *extras], Cast("counted_tonnes", FloatField())
    Key = namedtuple("Key", names)  # type: ignore[misc]
    sums = [Coalesce(Sum(term), 0.0) for term in (tonnes, weighted or value * tonnes, value)]
    columns = {
        f"sum_{name}": s
        for name, s in zip(Sums._fields, [Count("*"), Count("counted_tonnes"), *sums], strict=True)
    }
    rows = records.values(*by.split()).annotate(**extras, **columns).values_list(*names, *columns)
    return [(Key(*row[: len(names)]), Sums(*row[len(names) :])) for row in rows]
