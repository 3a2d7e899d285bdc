"""Training through the API, and deciding which version is in use."""

import pytest
from django.db import IntegrityError

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.selectors import default_instrument
from grainqc.samples.models import Analyte, Crop


def test_one_version_is_active_and_rolling_back_is_one_click(analyser, manager, technician, viewer, work):
    first = analyser.calibrated()
    (earlier,) = analyser.receive(1)
    second = analyser.candidate(seed=1)

    def statuses():
        return [model["status"] for model in viewer.read("/api/models/", ordering="id")["results"]]

    viewer.send("/api/training-runs/", {"pipeline": "kernels"}, expect=403)
    for action in ("activate", "retire"):
        technician.send(f"/api/models/{second.pk}/{action}/", expect=403)
    assert statuses() == ["active", "candidate"]
    assert f"{second} is waiting for a decision" in manager.page("/")

    assert manager.send(f"/api/models/{second.pk}/activate/")["activated_by"] == manager.user.pk
    work()
    assert statuses() == ["retired", "active"]
    assert "waiting for a decision" not in manager.page("/")
    assert [made.model for made in earlier.predictions.all()] == [first]
    assert analyser.receive(1)[0].predictions.get().model == second
    assert "Go back to v1" in manager.page(second.get_absolute_url())
    assert "Go back" not in technician.page(second.get_absolute_url())

    manager.send(f"/api/models/{first.pk}/activate/")
    assert statuses() == ["active", "retired"]
    assert first.history.filter(status="active", history_user=manager.user).count() == 2
    manager.send(f"/api/models/{second.pk}/retire/", expect=409)
    with pytest.raises(IntegrityError):
        ModelVersion.objects.update(status="active")


def test_the_pages_lead_on_to_the_next_step(analyser, manager, technician):
    active, candidate = analyser.calibrated(), analyser.candidate(seed=1)
    listed = manager.page("/models/")
    assert listed.index(active.get_absolute_url()) < listed.index(candidate.get_absolute_url())
    activate, run = f"/api/models/{candidate.pk}/activate/", candidate.run.get_absolute_url()
    assert (activate in manager.page(run), activate in technician.page(run)) == (True, False)
    assert manager.get(active.training_url).context["form"]["analytes"].value() == ["protein"]

    assert list(manager.get("/schedules/new/").context["form"].fields["model"].queryset) == [active]
    schedule = manager.send("/api/schedules/", {"model": active.pk})
    manager.send(activate)
    assert f"/schedules/{schedule['id']}/" in manager.page(candidate.get_absolute_url())


def test_a_version_keeps_its_training_set_when_a_capture_is_removed(analyser, technician, viewer):
    version = analyser.calibrated()
    capture = viewer.read(f"/api/models/{version.pk}/training-set/")["results"][0]
    technician.send(f"/api/captures/{capture['id']}/", method="delete")
    analyser.measure(analyser.receive(1))

    assert viewer.read(f"/api/models/{version.pk}/training-set/")["count"] == 24
    page = viewer.page(f"/models/{version.pk}/training-set/")
    assert "Secret-0<" in page
    assert "Secret-24" not in page


@pytest.mark.parametrize(
    ("samples", "counts", "cause"),
    [(2, {"good": 6, "halves": 6}, "needs data from 3"), (3, {"good": 6}, "class")],
)
def test_too_few_groups_or_one_class_give_no_model(
    technician, scans, new_sample, work, samples, counts, cause
):
    for number in range(samples):
        scans.label(scans.add(new_sample(f"S-{number}"), counts))
    run = technician.send("/api/training-runs/", {"pipeline": "kernels"})
    work()
    run = technician.read(f"/api/training-runs/{run['id']}/")
    assert (run["status"], run["models"]) == ("failed", [])
    assert cause in run["error"]


def test_what_a_model_predicts_keeps_its_meaning_even_without_a_lab_value_or_label(manager):
    barley, grain_type = Crop.objects.get(name="Barley"), Analyte.objects.get(key="type")
    unlimited = barley.defect_classes.create(name="green", position=99).pk  # no specification needs it
    imported = {"crop": barley, "version": 1, "report": {}}
    for pipeline, targets, ids in (("flour", "type", []), ("kernels", "class", [unlimited])):
        instrument = default_instrument(pipeline)
        ModelVersion.objects.create(
            pipeline=pipeline, instrument=instrument, targets=targets, class_ids=ids, **imported
        )
    manager.send(f"/api/analytes/{grain_type.pk}/", {"key": "kind"}, "patch", expect=400)
    for url in (f"/api/analytes/{grain_type.pk}/", f"/api/defect-classes/{unlimited}/"):
        manager.send(url, method="delete")
        assert manager.read(url)["archived"]
