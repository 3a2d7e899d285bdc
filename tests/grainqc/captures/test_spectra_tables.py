"""Tables of spectra from bench instruments."""

from django.utils import timezone

from analysis.spreadsheets import xlsx_bytes
from grainqc.captures.models import Capture
from grainqc.captures.selectors import measurements_of
from grainqc.jobs.models import Job
from grainqc.samples.models import Sample
from tests.support.uploads import errors, send_batch, spectra_table


def test_a_table_of_one_row_is_a_capture_that_keeps_its_file(technician, sample, tmp_path, work):
    table = spectra_table(tmp_path / "t.csv", ["any name"])
    capture = technician.upload([table], sample=sample.pk, pipeline="spectra").json()
    work()
    assert technician.read(f"/api/captures/{capture['id']}/")["object_count"] == 1
    (original,) = (file for file in capture["files"] if file["role"] == "table")
    assert (
        technician.get(f"/api/captures/{capture['id']}/files/{original['id']}/").getvalue()
        == table.read_bytes()
    )
    assert technician.upload([table], sample=sample.pk, pipeline="spectra").status_code == 200


def test_the_spectra_of_several_samples_are_never_pooled_on_one(technician, sample, tmp_path):
    table = spectra_table(tmp_path / "t.csv", ["S-1", "S-2", "s1_2", "S-3"])
    refused = technician.upload([table], sample=sample.pk, pipeline="spectra")
    assert "t.csv: this upload holds 4 scans" in refused.json()["detail"]
    assert not Capture.objects.exists()

    (refusal,) = errors(send_batch(technician, [table], sample=sample.pk))
    assert "2 rows are for other samples than S-1" in refusal
    assert [capture.name for capture in sample.captures.all()] == [
        "t.csv row 2",
        "t.csv row 4",
    ]


def test_many_rows_take_few_queries_and_jobs(technician, rice, tmp_path, work, django_assert_max_num_queries):
    table = spectra_table(tmp_path / "t.csv", [f"N{row}" for row in range(210)])
    with django_assert_max_num_queries(100):
        send_batch(technician, [table], create_in=rice)
    work()
    assert Job.objects.count() == 4
    for row, capture in enumerate(Capture.objects.measured().select_related("sample", "extraction")):
        assert capture.sample.code == f"N{row}"
        assert round(float(measurements_of(capture.extraction).features.values[0, -1]) * 1e4) == 6000 + row
    assert row == 209


def test_a_sheet_that_is_not_read_is_named(technician, rice, tmp_path):
    sheets = {name: (["sample", 1100, 1200, 1300], [[name, 0.3, 0.4, 0.5]]) for name in ("March", "April")}
    (book := tmp_path / "t.xlsx").write_bytes(xlsx_bytes(sheets))
    (refusal,) = errors(send_batch(technician, [book], create_in=rice))
    assert "t.xlsx: only sheet “March” is read, not “April”" in refusal
    assert Capture.objects.get().sample.code == "March"


def test_a_table_that_has_grown_adds_only_its_new_rows(technician, rice, tmp_path):
    send_batch(technician, [spectra_table(tmp_path / "t.csv", ["A", "B"])], create_in=rice)
    outcomes = send_batch(technician, [spectra_table(tmp_path / "t.csv", ["A", "B", "C"])], create_in=rice)
    assert [outcome["created"] for outcome in outcomes] == [False, False, True]


def test_a_row_whose_sample_is_signed_meanwhile_fails_alone(technician, rice, tmp_path, work):
    send_batch(technician, [spectra_table(tmp_path / "t.csv", ["A", "B", "C"])], create_in=rice)
    Sample.objects.filter(code="B").update(locked_at=timezone.now())
    work()
    assert [capture.status for capture in Capture.objects.all()] == ["done", "failed", "done"]


def test_lab_values_beside_spectra_are_one_step_from_their_samples(technician, rice, tmp_path):
    table = spectra_table(tmp_path / "t.csv", ["A", "B"], Moisture=[12.5, 13.1])
    *captures, offer = send_batch(technician, [table], create_in=rice)
    assert [capture["sample_code"] for capture in captures] == ["A", "B"]
    assert "t.csv" in technician.page(offer["sheet"]["url"])
    technician.send(f"/api/imports/{offer['sheet']['id']}/commit/")
    assert float(Sample.objects.get(code="B").values.get().number) == 13.1


def test_a_milling_sheet_among_the_files_is_offered_and_not_refused(technician, tmp_path):
    (tmp_path / "mill.csv").write_text("Sample,BRR,MRR,HRR\nA,80,70,55\n")
    (offer,) = send_batch(technician, [tmp_path / "mill.csv"])
    assert (offer["error"], offer["sheet"]["name"]) == ("", "mill.csv")
