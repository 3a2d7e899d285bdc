"""The sample's and the run's pages say what their figures rest on."""

from grainqc.calibrations.models import ModelVersion
from grainqc.samples.forms import LabValueForm
from tests.support.deliveries import Deliveries


def test_a_model_is_credited_only_with_figures_that_rest_on_it(manager, scans, new_sample, work):
    for number in range(4):
        scans.label(scans.add(new_sample(f"T-{number}"), {"good": 16, "halves": 4}))
    run = manager.send("/api/training-runs/", {"pipeline": "kernels", "recipes": ["pca-mlp"]})
    work()
    model = ModelVersion.objects.get()
    assert "so its figures are uncertain" in manager.page(f"/training-runs/{run['id']}/")

    manager.send(f"/api/models/{model.pk}/activate/")
    capture = scans.add(sample := new_sample("new"), {"good": 14, "halves": 6})
    assert "adjusted for its usual mistakes" in manager.page(sample.get_absolute_url())
    scans.label(capture)
    assert "Predicted by" not in manager.page(sample.get_absolute_url())


def test_fractions_without_a_result_are_named_under_the_table(technician, manager):
    lab = Deliveries(technician, manager)
    lab.sieve(sample := lab.receive())
    lab.pick(sample, {"halves": 1}, fraction=sample.fractions()[0].pk, examined=60)
    assert "2.5–2.8 mm; 2.2–2.5 mm; pan: not assessed." in technician.page(sample.get_absolute_url())


def test_a_refused_sheet_opens_only_the_grids_that_were_typed_in(technician, sample):
    sheet, url = LabValueForm(sample), f"/samples/{sample.pk}/values/"
    for box, opened in ((sheet.results[0].boxes[0], 0), (sheet.damage[1].rows[0].boxes[0], 1)):
        page = technician.post(url, {"stamp": sheet.stamp, box.name: "x"}).text
        assert "Nothing was saved." in page
        assert page.count(" open>") == opened


def test_the_defects_found_come_before_the_folded_table(technician, scans, sample):
    scans.label(scans.add(sample, {"good": 8, "halves": 3}))
    shown, folded = technician.page(sample.get_absolute_url()).split("Details by fraction")
    assert shown.count('class="close-up"') == 3
    assert "3 checked." in shown
    assert "None found:" in shown
    assert 'class="shares' in folded


def test_a_box_with_a_value_is_never_hidden(sample):
    def form(box=None):
        return LabValueForm(sample, {box.name: "1"} if box else {})

    grid = form().damage[0]
    assert not form(grid.rows[0].boxes[0]).damage[0].by_fraction
    assert form(grid.rows[0].boxes[1]).damage[0].by_fraction
    assert form(grid.examined[-1]).damage[0].by_fraction

    place, check = next((n, row) for n, row in enumerate(form().results) if row.boxes[0].choices)
    assert form(check.boxes[0]).results[place].is_single_choice
    assert not form(check.boxes[1]).results[place].is_single_choice
