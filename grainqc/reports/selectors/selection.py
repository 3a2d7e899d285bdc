"""Which lots a report covers.

Each lot counts once: as its current certificate states it, or else as it was entered. A weight that the
certificate does not state, and the destination, are the lot's own.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

from django.db.models import (
    Case,
    Exists,
    F,
    FilteredRelation,
    FloatField,
    Func,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Value,
    When,
)
from django.db.models.functions import Coalesce, Greatest
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from grainqc.certificates.models import Certificate, Outcome
from grainqc.certificates.selectors.settlement import settlement_columns
from grainqc.common.caseless import fold
from grainqc.common.dates import MIN_DATE
from grainqc.reports.periods import Period
from grainqc.samples.models import Crop, Cultivar, Lot, Sample, Supplier

REPORT_FILTER_FIELDS = ("crop", "cultivar", "supplier", "crop_year")
FILTER_LABELS = {
    "crop": gettext_lazy("Crop"),
    "cultivar": gettext_lazy("Variety"),
    "supplier": gettext_lazy("Supplier"),
    "crop_year": gettext_lazy("Crop year"),
    "destination": gettext_lazy("Destination"),
}
NULL_QUERY_VALUE = "null"  # in a query string, selects the lots with no supplier or no cultivar
SIGNED, UNSIGNED = "signed", "unsigned"  # extra outcome filters: any outcome, and none yet
TURNAROUND_BANDS_H = (1, 4, 24, 72)  # the upper ends of the turnaround bands; one more takes the rest

# A reopened lot can be edited. Its `stated_` columns stay those of its certificate, by which it counts.
LOTS_WITH_OUTCOME = Lot.objects.alias(
    signed=FilteredRelation("certificates", condition=Q(certificates__current=True))
).annotate(
    outcome=Coalesce("signed__outcome", Value(UNSIGNED)),
    decided_by=F("signed__deciding_name"),
    **settlement_columns(certificate="signed__", lot=""),
    deduction_percent=F("signed__deduction_percent"),
    certificate=F("signed__id"),
    certificate_number=F("signed__number"),
    **{
        f"stated_{name}": Case(When(signed__id=None, then=name), default=f"signed__{name}")
        for name in (*REPORT_FILTER_FIELDS, "received_at")
    },
    **{
        f"{name}_name": Subquery(model._base_manager.filter(pk=OuterRef(f"stated_{name}")).values("name"))
        for name, model in (("supplier", Supplier), ("crop", Crop), ("cultivar", Cultivar))
    },
)


class SecondsBetween(Func):
    """The first datetime minus the second, in seconds.

    On SQLite, Django's own subtraction calls Python for each row.
    """

    template, arg_joiner = "ROUND(EXTRACT(EPOCH FROM %(expressions)s))", " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s)) * 86400)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(", **context)


# A receipt may be dated after the signature.
TURNAROUND_S = Greatest(SecondsBetween("first_signed_at", "received_at"), 0.0)
TURNAROUND_BAND = Case(
    *(
        When(LessThanOrEqual(TURNAROUND_S, 3600 * hours), band)
        for band, hours in enumerate(TURNAROUND_BANDS_H)
    ),
    default=len(TURNAROUND_BANDS_H),
)


def destination_key(name: str) -> str:
    """Return the form in which destinations are compared, so that "Silo 1" and "silo1" are one."""
    return fold("".join(name.split()))


@dataclass(frozen=True)
class ReportSelection:
    """A period of receipt, and filters. A destination covers the lots that name it and were not rejected."""

    period: Period
    simulated: bool  # whether the lab is simulated; lots of the other kind are only counted as left out
    filters: dict[str, Any]  # the filters that are set; each is a record, a year, a destination or None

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
            f"{FILTER_LABELS[name]}: {value or _('not stated')}" for name, value in self.filters.items()
        )
        return " · ".join(chosen) or _("All lots")

    def file_stem(self, kind: str) -> str:
        return f"{'simulated-' * self.simulated}{kind}-{self.period.first}-{self.period.last}"

    def without(self, name: str) -> "ReportSelection":
        return replace(self, filters={other: value for other, value in self.filters.items() if other != name})

    def signed(self) -> QuerySet[Certificate]:
        certificates = self._within(Certificate.objects.filter(current=True))
        if "destination" in self.filters:
            return certificates.filter(lot__destination__in=self._spellings).exclude(outcome=Outcome.REJECT)
        return certificates

    def open(self) -> QuerySet:
        """Return the lots that wait for a signature. A `reopened` one is also among the signed ones."""
        certificate = Certificate.objects.filter(current=True, lot=OuterRef("pk"))
        lots = self._within(Lot.objects.filter(locked_at=None).annotate(reopened=Exists(certificate)))
        return lots.filter(destination__in=self._spellings) if "destination" in self.filters else lots

    def samples_without_lot(self) -> QuerySet[Sample]:
        """Return the samples that belong to no lot. They have a crop and a cultivar, and no other filter."""
        if self.filters.keys() - {"crop", "cultivar"}:
            return Sample.objects.none()
        return self._within(Sample.objects.filter(lot=None, archived=False, simulated=self.simulated))

    def latest_day(self) -> date | None:
        """Return the last day, up to the period's end, on which a lot or sample of this kind was received."""
        earlier = replace(self, period=Period(MIN_DATE, self.period.last))
        received = (earlier.signed(), earlier.open().filter(archived=False), earlier.samples_without_lot())
        moments = (
            records.order_by("-received_at").values_list("received_at", flat=True).first()
            for records in received
        )
        return max((timezone.localdate(moment) for moment in moments if moment), default=None)

    @cached_property
    def _spellings(self) -> list[str]:
        """The ways in which lots spell the chosen destination."""
        wanted, anywhere = destination_key(self.filters["destination"]), self.without("destination")
        typed = (
            anywhere.signed()
            .values_list("lot__destination")
            .union(anywhere.open().values_list("destination"))
        )
        return [name for (name,) in typed if destination_key(name) == wanted]

    def _within(self, records: QuerySet) -> QuerySet:
        stated = {name: value for name, value in self.filters.items() if name in REPORT_FILTER_FIELDS}
        return records.filter(
            received_at__gte=self.period.start, received_at__lt=self.period.end, **stated
        ).order_by()
