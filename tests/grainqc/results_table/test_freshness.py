"""The table never gives out an old value. A new writing route joins the first test by itself."""

from functools import partial

import pytest

from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import run_job
from grainqc.results.selectors.contamination import contamination_rows
from grainqc.results.selectors.summary import SampleSummary
from grainqc.results_table import services
from grainqc.results_table.models import Cell, Part, StaleSample
from grainqc.results_table.selectors.cells import UNREADABLE, CellValue, compute_cells
from grainqc.results_table.services import catch_up, refresh_cells
from grainqc.results_table.triggers import drop_triggers, ensure_triggers
from grainqc.samples.models import Sample
from tests.support.writes import WriteWalk, import_sheet, undone, writing_routes

EDITS = {
    "api:capture-detail": [{"role": "training"}, {"mass_g": 3}, {"archived": True}],
    "api:crop-detail": [{"measures_chalk": True}],
    "api:cultivar-detail": [{"reference_length_mm": 20}],
    "api:defectclass-detail": [{"archived": True}, {"is_foreign": True}],
    "api:instrument-detail": [{"chalk_threshold": 90}],
}


@pytest.mark.slow
def test_no_route_or_job_leaves_a_cell_stale(lab, kernel_model, administrator, scans, classes, work):
    walk, changed, stale = WriteWalk(lab, administrator, scans, classes, work), set(), set()
    refresh_cells(Part)
    stored = {
        part: set(Cell.objects.filter(sample=walk.sample, part=part).values_list(*CellValue._fields))
        for part in Part
    }

    def attempt(name, request):
        with undone():
            request()
            while job := Job.objects.filter(status=Job.Status.QUEUED).order_by("id").first():
                run_job(job)
            marked = set(StaleSample.objects.filter(sample_id=walk.sample.pk).values_list("part", flat=True))
            changed.update([name] if marked else [])
            for part in set(Part) - marked:
                if {cell for _pk, own in compute_cells(part, [walk.sample.pk]) for cell in own} != stored[
                    part
                ]:
                    stale.add(name)

    for route in writing_routes():
        for request in walk.requests(route):
            attempt(route.name, request)
        for body in EDITS.get(route.name, []) if route.method == "patch" else []:
            attempt(route.name, partial(walk.send, route, body))

    assert stale == set()
    assert changed >= {*EDITS, "api:sample-labels", "api:sheetimport-undo", "api:modelversion-retire"}


def test_traits_and_shares_equal_the_samples_page_after_each_label(kernel_model, sample, scans, table):
    capture = scans.add(sample, {"good": 16, "halves": 4})
    for rows, key in (([], "barley_halves_percent_predicted"), (None, "barley_halves_percent")):
        if rows is None:
            scans.label(capture)
        row, page = table()["S-1"], SampleSummary(Sample.objects.get(pk=sample.pk))
        halves = next(one for one in contamination_rows(sample, page.table, "mass") if one.name == "halves")
        assert row[key] == pytest.approx(100 * halves.whole_share.value, abs=1e-6)
        assert row["length_mm"] == pytest.approx(page.traits.results["length_mm"].measured.value, abs=1e-6)
        assert ("Provisional" in row["notes"]) == (rows is not None)
    assert row.get("barley_halves_percent_predicted") is None


def test_milling_rates_come_from_masses_and_an_undone_import_leaves_nothing(technician, table):
    sheet = import_sheet(technician, "Sample,Paddy mass (g),Head rice mass (g)\nR,200,121")
    assert table()["R"]["HRR"] == 60.5
    technician.send(f"/api/imports/{sheet}/undo/")
    catch_up(seconds=10)
    assert (table(), Cell.objects.count(), StaleSample.objects.count()) == ({}, 0, 0)


def test_a_lab_that_was_written_without_the_triggers_is_read_whole(technician, table):
    """As after an upgrade or a restore."""
    drop_triggers()
    import_sheet(technician, "Sample,Protein\nA,10\nB,12")
    ensure_triggers()
    assert list(table(ordering="-protein", protein__min="5")) == ["B", "A"]
    ensure_triggers()
    assert Cell.objects.count() == 2


def test_a_change_during_a_refresh_is_not_lost(lab, table, monkeypatch):
    sample = lab.receive(code="L")
    lab.enter(sample, protein=10)

    def overtaken(part, sample_ids):
        monkeypatch.undo()
        cells = list(compute_cells(part, sample_ids))
        lab.enter(sample, protein=11)
        refresh_cells([Part.LAB])  # another process, which finishes first
        return cells

    monkeypatch.setattr(services, "compute_cells", overtaken)
    refresh_cells([Part.LAB])
    assert table()[sample.code]["protein"] == 11


def test_a_backlog_gives_a_message_and_no_old_value(technician, viewer, table, monkeypatch):
    import_sheet(technician, "Sample,Protein\n" + "\n".join(f"S{n},{10 + n}" for n in range(4)))
    with monkeypatch.context() as patch:
        patch.setattr(services, "SAMPLES_AT_ONCE", 1)
        patch.setattr("grainqc.results_table.views.PAGE_WAIT_S", 0)
        patch.setattr("grainqc.results_table.api.views.EXPORT_WAIT_S", 0)
        assert "The results of 3 samples are being updated" in viewer.page("/results/?sort=protein")
        assert viewer.get("/api/results/?export=csv&columns=protein").status_code == 409
    assert [row["protein"] for row in table(ordering="protein").values()] == [10, 11, 12, 13]


def test_a_sample_that_cannot_be_read_is_named_and_tried_again(sample, scans, table, monkeypatch, tmp_path):
    scans.add(sample)
    with monkeypatch.context() as patch:
        patch.setattr(
            "grainqc.results.selectors.traits.measurements_of", lambda _: (tmp_path / "lost").read_bytes()
        )
        assert "could not be read" in table()["S-1"]["notes"]
    Cell.objects.filter(key=UNREADABLE).update(number=0)
    catch_up(seconds=10)
    assert table()["S-1"]["count"] == 12
