"""Find the lot that a row of a weighbridge's sheet is about: by its code, its ticket, or its vehicle."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.certificates.weighbridge.columns import Holds
from grainqc.certificates.weighbridge.rows import WeighingRow
from grainqc.samples.models import Lab, Lot
from grainqc.samples.selectors import lots_by_code

RECENT = timedelta(days=7)  # ticket numbers start again, so an older one is another delivery's
SAME_TRIP = timedelta(hours=1)


class LotMatcher:
    """Reads the lots that the rows may be about, in a few queries."""

    def __init__(self, rows: Sequence[WeighingRow]) -> None:
        self._zone = ZoneInfo(Lab.current().time_zone)
        self._today = timezone.localdate(timezone=self._zone)
        lots = Lot.objects.select_related("supplier")
        self._by_code = lots_by_code(filter(None, (row.texts.get(Holds.CODE) for row in rows)))
        wanted = {ticket_key(row.texts[Holds.TICKET]) for row in rows if Holds.TICKET in row.texts}
        tickets = Lot.objects.exclude(ticket="").order_by().values_list("pk", "ticket")
        self._by_ticket: dict[str, list[Lot]] = defaultdict(list)
        for lot in lots.in_bulk([pk for pk, ticket in tickets if ticket_key(ticket) in wanted]).values():
            self._by_ticket[ticket_key(lot.ticket)].append(lot)
        days = [row.day or self._today for row in rows] or [self._today]
        self._by_vehicle: dict[str, list[Lot]] = defaultdict(list)
        first, last = (datetime.combine(day, time(), self._zone) for day in (min(days), max(days)))
        for lot in lots.filter(received_at__range=(first - RECENT, last + RECENT)).order_by("id"):
            self._by_vehicle[_vehicle_key(lot.vehicle)].append(lot)
        self._trips = Counter((_vehicle_key(row.texts.get(Holds.VEHICLE, "")), row.day) for row in rows)

    def moment(self, row: WeighingRow) -> datetime:
        """Return when the row's delivery came: at noon if it has no time, and now if it has no date."""
        if row.day and row.clock:
            return datetime.combine(row.day, row.clock, self._zone)
        if row.day and row.day != self._today:
            return datetime.combine(row.day, time(12), self._zone)
        return timezone.now()

    def match(self, row: WeighingRow) -> Lot | None:
        """Return the row's lot, or None if it is a new delivery. Raise `BadInputError` if that is unclear."""
        code, ticket, vehicle = (
            row.texts.get(name, "") for name in (Holds.CODE, Holds.TICKET, Holds.VEHICLE)
        )
        if not (code or ticket or (vehicle and row.day)):
            raise BadInputError(_("A row needs a lot code, a ticket, or a vehicle and a date."))
        coded = self._by_code.get(code)
        ticketed = [
            lot
            for lot in (self._by_ticket[ticket_key(ticket)] if ticket else [])
            if not row.day or abs(self._day(lot) - row.day) <= RECENT
        ]
        if code and ticketed and coded not in ticketed:
            raise BadInputError(_("This ticket is already on lot %s.") % ticketed[0])
        if coded:
            return coded
        if len(ticketed) > 1:
            raise _unclear(ticketed)
        if ticketed and vehicle and _vehicle_key(ticketed[0].vehicle) not in ("", _vehicle_key(vehicle)):
            facts = {"lot": ticketed[0], "vehicle": ticketed[0].vehicle}
            raise BadInputError(_("This ticket is on lot %(lot)s, whose vehicle is %(vehicle)s.") % facts)
        if ticketed or not vehicle:
            return ticketed[0] if ticketed else None
        return self._match_vehicle(row, _vehicle_key(vehicle), bool(ticket))

    def _match_vehicle(self, row: WeighingRow, vehicle: str, has_ticket: bool) -> Lot | None:
        lots = [lot for lot in self._by_vehicle[vehicle] if not (lot.archived or (has_ticket and lot.ticket))]
        if row.day:
            lots = [lot for lot in lots if self._day(lot) == row.day]
        else:
            lots = [lot for lot in lots if lot.tonnes is None and self._today - self._day(lot) <= RECENT]
        if not lots:
            return None
        if len(lots) == 1 == self._trips[vehicle, row.day] and lots[0].tonnes is None:
            return lots[0]
        # The vehicle may have come more than once, so its weight or its time must say which trip this is.
        if len(same_weight := [lot for lot in lots if lot.tonnes == row.tonnes.get(Holds.NET, -1)]) == 1:
            return same_weight[0]
        if row.day and row.clock:
            gaps = {lot: abs(lot.received_at - self.moment(row)) for lot in lots}
            if gaps[nearest := min(gaps, key=gaps.__getitem__)] <= SAME_TRIP:
                return nearest
        raise _unclear(lots)

    def _day(self, lot: Lot) -> date:
        return timezone.localdate(lot.received_at, self._zone)


def ticket_key(ticket: str) -> str:
    """Normalise a ticket. A spreadsheet drops its leading zeros, or writes 41 as 41.0."""
    return ticket.casefold().removesuffix(".0").lstrip("0") or ticket


def _vehicle_key(vehicle: str) -> str:
    return re.sub(r"[\W_]", "", vehicle.casefold())


def _unclear(lots: Sequence[Lot]) -> BadInputError:
    return BadInputError(
        _("This row may be lot %s. Type the ticket number on the right lot, or add the lot code to the row.")
        % _(" or ").join(lot.code for lot in lots[:5])
    )
