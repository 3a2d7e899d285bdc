from datetime import datetime, timedelta

import pytest

from grainqc.certificates.selectors.verdicts import compute_verdict
from grainqc.certificates.services.signing import sign_lot
from grainqc.samples.models import Cultivar, Lab, Lot
from tests.support.deliveries import Deliveries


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

    def figures(self, first="2025-03-01", last="2025-03-31", **filters):
        return self.manager.read("/api/reports/figures/", first=first, last=last, **filters)


@pytest.fixture
def season(technician, manager):
    """Of a lab in Warsaw, where the clocks went forward on 30 March 2025."""
    Lab.objects.update(time_zone="Europe/Warsaw")
    return Season(technician, manager)
