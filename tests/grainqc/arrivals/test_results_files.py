"""An analyser's results file, to which it appends all day."""

import pytest
from django.utils import timezone

from grainqc.arrivals.models import Arrival
from grainqc.arrivals.services.sheets import import_waiting_sheets
from grainqc.samples.models import LabValue, Sample, SheetImport


class ResultsFile:
    def __init__(self, bench, person):
        self.bench, self.person, self.text = bench, person, "Sample,Protein\n"

    def append(self, text):
        """Return why the file waits, or an empty string."""
        self.text += text
        self.bench.write("results.csv", self.text.encode())
        self.bench.wait()
        return " | ".join(arrival.reason for arrival in Arrival.objects.waiting())

    def act(self, action, body=None, method="post"):
        self.person.send(f"/api/imports/{SheetImport.objects.first().pk}/{action}", body, method)


def stored():
    return sorted(
        (value.sample.code, value.replicate, float(value.value)) for value in LabValue.objects.all()
    )


@pytest.fixture
def results(bench, technician):
    """A file whose first row a person has imported."""
    results = ResultsFile(bench, technician)
    assert "Check the columns" in results.append("A,10.5\n")
    assert not stored()
    results.act("commit/")
    assert not Arrival.objects.waiting()
    return results


def test_new_rows_are_imported_once_and_a_repeat_is_a_replicate(results):
    assert results.append("B,11\n") == results.append("C,12\n") == results.append("A,10.7\n") == ""
    results.bench.restart()
    assert results.append("") == ""
    assert stored() == [("A", 1, 10.5), ("A", 2, 10.7), ("B", 1, 11), ("C", 1, 12)]


def test_half_a_line_is_not_imported(results):
    assert "may not be complete" in results.append("B,11")
    assert results.append(".8\n") == ""
    assert stored() == [("A", 1, 10.5), ("B", 1, 11.8)]


def test_an_error_waits_and_a_row_that_was_left_out_stays_out(results):
    assert "row 3" in results.append("B,oops\n")
    assert "|" not in results.append("C,12\n")
    results.act("", {"left_out": [2, 3]}, "patch")
    results.act("commit/")
    assert results.append("B,11\n") == results.append("D,9\n") == ""
    assert stored() == [("A", 1, 10.5), ("B", 2, 11), ("C", 1, 12), ("D", 1, 9)]


def test_what_people_did_since_is_kept_and_holds_nothing_up(results, technician):
    technician.send(f"/api/samples/{Sample.objects.get().pk}/values/", [{"analyte": "protein", "value": 9}])
    Sample.objects.update(locked_at=timezone.now())
    assert results.append("B,11\n") == ""
    results.act("undo/")
    assert results.append("C,12\n") == ""
    assert stored() == [("A", 1, 9), ("C", 1, 12)]


def test_a_changed_value_and_other_columns_wait(results):
    results.text = "Sample,Protein\n"
    assert "from 10.5 % to 12" in results.append("A,12\n")
    results.text = "Sample,Moisture\n"
    assert "Check the columns" in results.append("A,12\n")
    assert stored() == [("A", 1, 10.5)]


def test_confirming_one_file_releases_the_others(bench, technician):
    for code in "AB":
        bench.write(f"{code}.csv", f"Sample,Protein\n{code},10\n".encode())
    bench.wait()
    technician.send(f"/api/imports/{SheetImport.objects.first().pk}/commit/")
    import_waiting_sheets()
    assert (len(stored()), Arrival.objects.waiting().count()) == (2, 0)
