"""Writers of many lots lock them by rising id, so that they cannot deadlock."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection, transaction

from grainqc.samples.models import Lot
from tests.support.deliveries import Deliveries
from tests.support.writes import upload_sheet

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")


def on_own_connection(write):
    try:
        write()
    finally:
        connection.close()


def is_anyone_waiting():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return bool(cursor.fetchone())


def lots_held_while_waiting_for_the_first(write):
    """Hold the lot with the lowest id until `write` waits for it. Return the others that it has locked."""
    first, *others = Lot.objects.order_by("pk")
    for lot in [*reversed(others), first]:  # a scan of the table now meets the first lot last
        Lot.objects.filter(pk=lot.pk).update(judged=not lot.judged)
    with ThreadPoolExecutor(1) as background:
        with transaction.atomic():
            Lot.objects.select_for_update().get(pk=first.pk)
            writing = background.submit(on_own_connection, write)
            while not is_anyone_waiting():
                assert not writing.done(), writing.result()
                time.sleep(0.01)
            free = set(Lot.objects.select_for_update(skip_locked=True, no_key=True))
        writing.result()
    return [lot.code for lot in others if lot not in free]


@pytest.mark.django_db(transaction=True)
def test_no_writer_takes_a_later_lot_before_an_earlier_one(technician, manager):
    lab = Deliveries(technician, manager)
    for code in "ABC":
        lab.receive(code=code)
    sheet = upload_sheet(technician, "Sample,Lot,Protein\nC/1,C,10\nB/1,B,10\nA/1,B,10")
    writers = {
        "import": partial(technician.send, f"/api/imports/{sheet}/commit/"),
        "undo": partial(technician.send, f"/api/imports/{sheet}/undo/"),
        "specification": partial(lab.specify, {"analyte": "moisture", "accept_max": 15}),
    }
    held = {name: lots_held_while_waiting_for_the_first(write) for name, write in writers.items()}
    assert held == {name: [] for name in writers}
