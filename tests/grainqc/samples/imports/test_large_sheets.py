"""Sheets that are stored in parts. Here a part has two rows."""

import pytest

from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import run_next_job
from grainqc.samples.models import Cultivar, ImportPart, LabValue, Lot, Sample, SheetImport
from grainqc.samples.services import large_imports
from grainqc.samples.services.large_imports import revert_abandoned_imports
from tests.support.writes import import_sheet, upload_sheet

SHEET = """Sample,Lot,Cultivar,Protein
old,L1,Aurum,11
B,L1,Aurum,12
C,L2,Bolt,9
b,L1,Aurum,12.2
D,L1,aurum,10
E,L2,Bolt,10.5
last,,,13
"""


def stored():
    return {
        "values": sorted(LabValue.objects.values_list("sample__code", "replicate", "number")),
        "samples": set(Sample.objects.values_list("code", "lot__code", "cultivar__name")),
        "lots": set(Lot.objects.values_list("code")),
        "cultivars": set(Cultivar.objects.values_list("name")),
    }


def protein(person, code, value):
    sample = Sample.objects.get(code=code)
    person.send(f"/api/samples/{sample.pk}/values/", [{"analyte": "protein", "value": value}], expect=200)


@pytest.fixture
def whole(technician):
    """The lab before the sheet; and the sheet's preview, and the lab, when it is imported in one piece."""
    import_sheet(technician, "Sample,Protein\nold,8\nlast,8")
    before, sheet = stored(), SheetImport.objects.get(pk=import_sheet(technician, SHEET))
    after = stored()
    technician.send(f"/api/imports/{sheet.pk}/undo/")
    return before, sheet.preview, after


@pytest.fixture
def sheet(whole, technician, monkeypatch, work):
    """The sheet, with its import waiting for a worker."""
    monkeypatch.setattr("grainqc.samples.services.imports.MAX_CELLS_WITHOUT_JOB", 5)
    for name, value in {"MAX_CELLS_AT_ONCE": 5, "CELLS_PER_PART": 8, "PAUSE_S": 0}.items():
        monkeypatch.setattr(large_imports, name, value)
    pk = upload_sheet(technician, SHEET)
    work()
    assert technician.post(f"/api/imports/{pk}/commit/").status_code < 300
    return SheetImport.objects.get(pk=pk)


@pytest.fixture
def between_parts(monkeypatch):
    """`between_parts(action)` does it once, when two parts are stored."""

    class Clock:
        action = None

        def sleep(self, _seconds):
            if self.action and ImportPart.objects.count() == 2:
                action, self.action = self.action, None
                action()

    monkeypatch.setattr(large_imports, "time", clock := Clock())
    return lambda action: setattr(clock, "action", action)


def state(sheet):
    sheet.refresh_from_db()
    return sheet.status, sheet.parts.count()


def test_parts_give_the_same_preview_records_and_undo_as_one_piece(whole, sheet, technician, work):
    before, preview, after = whole
    work()
    assert sheet.preview | {"stamp": ""} == preview | {"stamp": ""}
    assert (state(sheet), stored()) == (("imported", 3), after)
    assert LabValue.history.filter(imported_in=sheet).count() == 7
    assert technician.post(f"/api/imports/{sheet.pk}/undo/").status_code < 300
    work()
    assert (state(sheet), stored()) == (("undone", 0), before)


@pytest.mark.parametrize("fault", ["cancelled", "error", "killed", "killed three times"])
def test_an_import_that_stops_leaves_nothing_and_can_be_done_again(
    fault, whole, sheet, between_parts, technician, work
):
    def stop():
        assert Sample.objects.filter(code="C").exists()
        if fault != "cancelled":
            raise MemoryError if fault == "error" else SystemExit
        technician.send(f"/api/jobs/{sheet.job_id}/cancel/")

    between_parts(stop)
    if "killed" in fault:
        with pytest.raises(SystemExit):
            work()
        Job.objects.filter(pk=sheet.job_id).update(status="queued" if fault == "killed" else "failed")
        revert_abandoned_imports()
    work()
    assert (state(sheet), stored()) == (("preview", 0), whole[0])

    for action in ("", "import"):
        technician.post(f"/imports/{sheet.pk}/act/", {"do": action}, format="multipart")
        work()
    assert (state(sheet), stored()) == (("imported", 3), whole[2])
    technician.post(f"/api/imports/{sheet.pk}/undo/")
    work()
    assert stored() == whole[0]


def test_what_people_type_meanwhile_is_neither_overwritten_nor_removed(
    sheet, between_parts, technician, work
):
    between_parts(lambda: [protein(technician, code, 14) for code in ("last", "C")])
    work()
    assert state(sheet) == ("preview", 0)
    assert "Records have changed" in sheet.job.error
    assert stored()["values"] == [("C", 1, 14), ("last", 1, 14), ("old", 1, 8)]


def test_no_lot_is_signed_on_values_that_may_still_be_removed(sheet, between_parts, manager, work):
    refusals = []

    def sign():
        answer = manager.post(
            f"/api/lots/{Lot.objects.get(code='L2').pk}/sign/", {"seen": "x"}, format="json"
        )
        refusals.append(answer.json()["detail"])

    between_parts(sign)
    work()
    assert "is being imported" in refusals[0]


def test_an_undo_that_one_part_refuses_changes_nothing(sheet, technician, work):
    work()
    protein(technician, "old", 14)
    edited = stored()
    technician.post(f"/api/imports/{sheet.pk}/undo/")
    work()
    assert (state(sheet), stored()) == (("imported", 3), edited)
    assert "of sample old was changed later" in technician.page(sheet.get_absolute_url())


def test_an_undo_that_has_begun_is_finished_even_if_it_is_cancelled(
    whole, sheet, between_parts, technician, work
):
    work()
    technician.post(f"/api/imports/{sheet.pk}/undo/")
    between_parts(lambda: technician.send(f"/api/jobs/{Job.objects.first().pk}/cancel/"))
    run_next_job("training")
    assert state(sheet) == ("undoing", 2)
    assert "are being removed" in technician.page(sheet.get_absolute_url())
    revert_abandoned_imports()
    work()
    assert (state(sheet), stored()) == (("undone", 0), whole[0])
