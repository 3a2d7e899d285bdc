"""A table of spectra and its lab values are one import."""

import pytest
from django.utils import timezone

from grainqc.captures.models import Capture, Extraction, Instrument
from grainqc.captures.selectors import measurements_of
from grainqc.jobs.models import Job
from grainqc.samples.models import LabValue, Sample, SheetImport
from tests.support.uploads import errors, send_batch


@pytest.fixture
def table(tmp_path):
    def write(text):
        header, *rows = text.split("|")
        lines = [f"{header},1100,1200,1300", *(f"{row},0.3,0.4,0.{5 + n}" for n, row in enumerate(rows))]
        (tmp_path / "nir.csv").write_text("\n".join(lines))
        return tmp_path / "nir.csv"

    return write


@pytest.fixture
def drop(technician, rice):
    """Send a table as the page “Add many” does, and return the API's address of its import."""

    def send(path, **fields):
        (outcome,) = send_batch(technician, [path], create_in=rice, preview=True, **fields)
        return f"/api/imports/{outcome['sheet']['id']}/"

    return send


def spectra():
    return sorted(Capture.objects.filter(archived=False).values_list("sample__code", flat=True))


def values():
    return {value.sample.code: float(value.number) for value in LabValue.objects.all()}


def test_spectra_and_values_reach_the_same_samples_and_leave_together(technician, table, drop, work):
    sheet = drop(table("No,sample,protein|1,A,11.5|2,B,|3,A,11.5"))
    preview = technician.read(sheet)["preview"]
    assert (preview["new_samples"], preview["spectra"]["new"], spectra()) == (["A", "B"], 3, [])
    technician.send(sheet + "commit/")
    work()
    assert (spectra(), values()) == (["A", "A", "B"], {"A": 11.5})
    last_band = measurements_of(Capture.objects.get(sample__code="B").extraction).features.values[0, -1]
    assert last_band == pytest.approx(0.6)
    technician.send(sheet + "undo/")
    assert not any(model.objects.exists() for model in (Sample, Capture, Extraction, LabValue))


def test_an_undo_before_the_spectra_are_measured_fails_no_job(technician, table, drop, work):
    sheet = drop(table("sample|A|B"))
    technician.send(sheet + "commit/")
    technician.send(sheet + "undo/")
    work()
    assert not Job.objects.filter(status=Job.Status.FAILED).exists()
    assert not Sample.objects.exists()
    technician.page("/jobs/")


def test_undo_keeps_an_edited_capture_as_removed_and_spares_a_signed_sample(technician, table, drop, work):
    sheet = drop(table("sample|A|B"))
    technician.send(sheet + "commit/")
    work()
    edited = Capture.objects.get(sample__code="A")
    technician.send(f"/api/captures/{edited.pk}/", {"role": "training", "revision": 1}, method="patch")
    Sample.objects.filter(code="B").update(locked_at=timezone.now())
    assert "sample B has been signed" in technician.post(sheet + "undo/").json()["detail"]
    Sample.objects.update(locked_at=None)
    technician.send(sheet + "undo/")
    assert list(Capture.objects.values_list("sample__code", "archived")) == [("A", True)]


def test_the_api_stores_a_clear_table_at_once_on_its_named_samples(technician, rice, table):
    *_, offer = send_batch(technician, [table(",sample,protein|0,A,11|1,B,12")], create_in=rice)
    assert spectra() == ["A", "B"]
    done = technician.send(f"/api/imports/{offer['sheet']['id']}/commit/")
    assert (done["preview"]["spectra"]["unchanged"], spectra(), values()) == (
        2,
        ["A", "B"],
        {"A": 11, "B": 12},
    )


def test_an_unclear_table_waits_for_its_column_to_be_chosen(technician, rice, table):
    outcomes = send_batch(technician, [table("No,Variety,protein|1,Planet,11|2,Laureate,12")], create_in=rice)
    assert "“No”, only numbers the rows" in errors(outcomes)[0]
    sheet = f"/api/imports/{outcomes[-1]['sheet']['id']}/"
    assert "Choose the column that holds the sample code" in technician.read(sheet)["preview"]["refusal"]
    assert not Sample.objects.exists()
    technician.send(sheet, {"columns": [{"index": 1, "holds": "sample"}]}, method="patch")
    technician.send(sheet + "commit/")
    assert (spectra(), values()) == (["Laureate", "Planet"], {"Planet": 11, "Laureate": 12})


def test_another_code_column_moves_the_spectra_with_their_values(technician, rice, table):
    *_, offer = send_batch(technician, [table("sample,ticket,protein|A,T1,11|B,T2,12")], create_in=rice)
    sheet = f"/api/imports/{offer['sheet']['id']}/"
    technician.send(sheet, {"columns": [{"index": 1, "holds": "sample"}]}, method="patch")
    technician.send(sheet + "commit/")
    assert (spectra(), values()) == (["T1", "T2"], {"T1": 11, "T2": 12})
    technician.send(sheet + "undo/")
    assert spectra() == ["A", "B"]


def test_replicates_and_near_names_take_their_values_along(technician, sample, table, drop):
    technician.send(drop(table("sample,protein|s1_rep1,11|s1_rep2,11")) + "commit/")
    assert (spectra(), values()) == (["S-1", "S-1"], {"S-1": 11})


def test_a_table_on_a_samples_page_gives_that_sample_its_values(technician, sample, table):
    _, offer = send_batch(technician, [table("sample,protein|scan 7,11")], sample=sample.pk)
    technician.send(f"/api/imports/{offer['sheet']['id']}/commit/")
    assert (spectra(), values()) == (["S-1"], {"S-1": 11})


def test_a_bad_row_is_named_and_can_be_left_out(technician, tmp_path, drop):
    (tmp_path / "t.csv").write_text("sample,1100,1200,1300\nA,0.3,0.4,0.5\nB,0.3,err,0.5\n,0.3,0.4,0.5")
    sheet = drop(tmp_path / "t.csv")
    faults = technician.read(sheet)["preview"]["errors"]
    assert [(fault["row"], fault["column"]) for fault in faults] == [(3, "1200"), (4, "sample")]
    technician.send(sheet, {"left_out": [3, 4]}, method="patch")
    technician.send(sheet + "commit/")
    assert (spectra(), Sample.objects.count()) == (["A"], 1)


def test_the_page_chooses_the_instrument_or_leaves_the_spectra_out(technician, table, drop):
    bench = Instrument.objects.create(name="Bench", pipeline="spectra")
    drop(table("sample,protein|A,11|B,"))
    page = SheetImport.objects.get().get_absolute_url()
    technician.post(page + "act/", {"do": "spectra"})
    assert SheetImport.objects.get().preview["new_samples"] == ["A"]
    technician.post(page + "act/", {"do": "spectra", "store": "on", "instrument": bench.pk})
    assert "3 bands from 1100 to 1300 nm" in technician.page(page)
    technician.post(page + "act/", {"do": "import"})
    assert [capture.instrument for capture in Capture.objects.all()] == [bench, bench]


def test_a_turned_table_is_imported_by_column(technician, public_data, drop):
    technician.send(drop(public_data / "awkward/transposed-numeric-ids.csv") + "commit/")
    assert spectra() == sorted(["7693", "7736", "7737", "7738", "7739", "9873", "11255"])


def test_instruments_own_files_go_to_the_samples_that_they_are_named_after(
    technician, rice, public_data, work
):
    files = [public_data / "vendor" / name for name in ("MMP_2107_Test1.001", "PE1800.DX", "soil.asd")]
    assert not errors(send_batch(technician, files, create_in=rice, preview=True))
    work()
    assert {(one.name, one.sample.code) for one in Capture.objects.measured()} == {
        (f.name, f.stem) for f in files
    }


def test_imported_spectra_sent_again_for_another_instrument_are_refused(technician, table, drop):
    technician.send(drop(path := table("sample|A|B")) + "commit/")
    bench = Instrument.objects.create(name="Bench", pipeline="spectra")
    assert (
        "was already added for NIR spectrometer"
        in errors(send_batch(technician, [path], instrument=bench.pk))[0]
    )
