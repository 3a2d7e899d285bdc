from datetime import UTC, datetime

import pytest
from django.apps import apps

from grainqc.samples.models import Lab, Lot, Sample
from tests.support.deliveries import Deliveries
from tests.support.routes import all_routes


@pytest.mark.parametrize("typed", ["9999-12-31T23:00", "0026-01-02T10:00"])
def test_an_impossible_year_is_refused_wherever_it_is_typed(manager, sample, typed):
    Lab.objects.update(time_zone="Asia/Tokyo")
    fields = {"code": "L", "received_at": typed}
    for url in ("/api/lots/", "/api/samples/"):
        assert "received_at" in manager.send(url, fields, expect=400)
    assert "received_at" in manager.send("/api/deliveries/", fields | {"supplier": "Farm"}, expect=400)
    assert "received_at" in manager.send(f"/api/samples/{sample.pk}/", fields, "patch", expect=400)
    for url in ("/lots/new/", "/samples/new/", f"/samples/{sample.pk}/edit/"):
        assert "cannot be right" in manager.post(url, fields).text
    version = {
        "specification": 1,
        "limits": [{"kind": "full", "accept_min": 9}],
        "effective_from": typed[:10],
    }
    assert "cannot be right" in str(manager.send("/api/specification-versions/", version, expect=400))
    assert not Lot.objects.exists()


@pytest.mark.parametrize(
    ("stored", "zone"), [(datetime(9999, 12, 31, 23), "Asia/Tokyo"), (datetime(1, 1, 1), "America/Chicago")]
)
def test_pages_survive_a_stored_one_and_it_can_be_corrected(technician, manager, stored, zone):
    sample = Deliveries(technician, manager).receive()
    for model in apps.get_models():
        if hasattr(model, "received_at"):
            model._default_manager.update(received_at=stored.replace(tzinfo=UTC))
    Lab.objects.update(time_zone=zone)

    ids = {"lot": sample.lot_id, "sample": sample.pk, "supplier": sample.lot.supplier_id}
    for route in all_routes():
        kind = route.name.removeprefix("api:").partition("-")[0]
        if "get" in route.methods and (kind in ids or "<" not in route.pattern) and kind != "schema":
            response = manager.get(route.url(ids.get(kind)))
            assert response.status_code < 500, route.name
            assert b"too large" not in response.getvalue(), route.name
    manager.send(f"/api/samples/{sample.pk}/", {"notes": "Other edits still work."}, "patch")
    manager.send(f"/api/samples/{sample.pk}/", {"received_at": "2026-01-02T10:00"}, "patch")
    assert Sample.objects.get().received_at.year == 2026
