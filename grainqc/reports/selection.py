"""Which lots a report is about. Each is counted once: as its current certificate states it, else as typed."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from grainqc.certificates.models import Certificate
from grainqc.reports.periods import Period
from grainqc.samples.models import Lot

FILTERS = ("crop", "cultivar", "supplier", "crop_year")
NONE = "null"  # in a query string, selects the lots with no supplier or no cultivar
SIGNED, UNSIGNED = "signed", "unsigned"  # extra outcome filters: any outcome, and none yet
EARLIEST, LATEST = date(1900, 1, 1), date(2200, 12, 31)


@dataclass(frozen=True)
class Selection:
    """Which lots a report covers: a period of receipt, and filters."""

    period: Period
    simulated: bool  # whether the lab is simulated; lots of the other kind are only counted as left out
    filters: dict[str, Any]  # the filters that are set; each is a record, a year or None

    @property
    def query(self) -> dict[str, Any]:
        chosen = {name: getattr(value, "pk", value) or NONE for name, value in self.filters.items()}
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
