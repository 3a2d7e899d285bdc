from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from grainqc.certificates.selectors.verdicts import compute_verdict
from grainqc.certificates.services.signing import Concession, sign_lot
from grainqc.samples.models import Cultivar, Lab, Lot
from tests.support.deliveries import Deliveries

MARCH = "first=2025-03-01&last=2025-03-31"
POLISH, CHINESE = "Żółć & Łąka", "黑龙江农场"


class Season(Deliveries):
    def arrive(self, received, supplier="North Farm", tonnes=25, cultivar=None, crop=1, **details):
        if cultivar:
            details["cultivar"] = Cultivar.objects.get_or_create(crop_id=crop, name=cultivar)[0].pk
        sample = self.receive(supplier, tonnes=tonnes, crop=crop, **details)
        Lot.objects.filter(pk=sample.lot_id).update(received_at=datetime.fromisoformat(received))
        return sample

    def sign_after(self, sample, hours=1, concession=None):
        lot = Lot.objects.get(pk=sample.lot_id)
        at = lot.received_at + timedelta(hours=hours)
        sign_lot(lot, self.manager.user, compute_verdict(lot).stamp, concession, at)
        return sample

    def deliver(self, received, supplier="North Farm", tonnes=25, moisture=13, **details):
        """A signed lot, under a specification that limits only moisture."""
        sample = self.arrive(f"{received}T09:00Z", supplier, tonnes, **details)
        self.enter(sample, moisture=moisture)
        return self.sign_after(sample)

    def limit_moisture(self, **details):
        """Accept up to 15%, deduct 1.25% up to 16%, and reject above."""
        limit = {"analyte": "moisture", "accept_max": 15, "deduct_max": 16, "deduction_percent": 1.25}
        self.specify(limit, **details)

    def figures(self, first="2025-03-01", last="2025-03-31", **filters):
        return self.manager.read("/api/reports/figures/", first=first, last=last, **filters)


@pytest.fixture
def season(technician, manager):
    """Of a lab in Warsaw, where the clocks went forward on 30 March 2025."""
    Lab.objects.update(time_zone="Europe/Warsaw")
    return Season(technician, manager)


@pytest.fixture
def march(season):
    """Six lots. The example specification deducts 1.2% for each point of moisture over 15."""
    arrive, test, sign = season.arrive, season.test, season.sign_after
    sign(test(arrive("2025-03-03T09:00Z", POLISH, 30, "Planet"), moisture=13), 1)
    sign(test(arrive("2025-03-04T09:00Z", "=1+1", 20, "Planet"), moisture=16), 3)
    sign(test(arrive("2025-03-20T09:00Z", POLISH, 10, "<i>"), moisture=14, protein=13), 5)
    concession = Concession("Needed", Decimal(10))
    sign(test(arrive("2025-03-21T09:00Z", CHINESE, 40), moisture=17), 100, concession)
    sign(test(arrive("2025-03-21T10:00Z", "<b>", None), moisture=10), 1)
    arrive("2025-03-22T09:00Z", "<b>", 7.5)
    return season
