from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest

from analysis.features import FeatureColumn, Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model, rename_targets
from analysis.learning.training import train
from analysis.pipeline import pipelines
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.versions import load_model
from grainqc.captures.models import Instrument
from grainqc.samples.models import Crop


@pytest.fixture
def take_in(manager, tmp_path):
    def post(model, crop="Barley", expect=201, **fields):
        path = tmp_path / "theirs.model"
        path.write_bytes(model) if isinstance(model, bytes) else model.save(path)
        with path.open("rb") as file:
            crop = Crop.objects.get(name=crop).pk
            response = manager.post("/api/models/import/", {"file": file, "crop": crop, **fields})
        assert response.status_code == expect, response.content
        return response.json()

    return post


def exported(manager, version):
    return b"".join(manager.get(f"/api/models/{version.pk}/export/").streaming_content)


def test_an_export_names_no_sample_and_predicts_the_same_when_imported(
    analyser, manager, technician, take_in, tmp_path
):
    version = analyser.calibrated()
    assert technician.get(f"/api/models/{version.pk}/export/").status_code == 403
    assert technician.post("/api/models/import/").status_code == 403
    (path := tmp_path / "ours.model").write_bytes(exported(manager, version))
    with ZipFile(path) as archive:
        assert not any(b"Secret" in archive.read(name) for name in archive.namelist())
    assert "contains the lab values" in manager.page(f"/models/{version.pk}/export/")
    assert "already imported" in take_in(path.read_bytes(), "Wheat", 409)["detail"]

    as_fit_names_it = rename_targets(replace(Model.load(path), seed=1), [Target("PROTEIN")])
    imported = take_in(as_fit_names_it, "Wheat", basis="dry")
    assert (imported["status"], imported["targets"], imported["version"]) == ("candidate", "protein", 2)
    for tab in ("", "monitoring/", "compare/", "training-set/", "measure-next/", "checks/"):
        assert "Wheat protein v2" in manager.page(f"/models/{imported['id']}/{tab}")
    (sample,) = analyser.receive(1)
    analyser.activate({"models": [imported["id"]]})
    manager.send(f"/api/samples/{sample.pk}/predict/")
    analyser.receive(1)
    ours, theirs = sample.predictions.all()
    assert ours.answers == theirs.answers


def test_an_import_serves_the_instrument_that_scans_its_crop(analyser, take_in):
    model = replace(load_model(version := analyser.calibrated()), seed=1)
    default = Instrument.objects.create(name="Other", pipeline="spectra", is_default=True)
    Instrument.objects.filter(pk=version.instrument_id).update(is_default=False)
    assert take_in(model, "Wheat")["instrument"] == version.instrument_id
    assert take_in(model, "Rice")["instrument"] == default.pk


def test_a_file_that_does_not_fit_the_lab_is_refused_with_the_cause(analyser, manager, take_in):
    version = analyser.calibrated()
    model, scanner = load_model(version), Instrument.objects.filter(pipeline="kernels").first()
    as_is, unstated = (rename_targets(model, [Target("protein", basis=basis)]) for basis in ("as-is", ""))
    refusals = {
        "on the basis “as is”, but": take_in(as_is, expect=400, basis="dry"),
        "this lab uses “dry matter”": take_in(unstated, expect=400, basis="as-is"),
        "Choose the basis": take_in(unstated, expect=400),
        "Moisture on the basis “dry": take_in(
            rename_targets(model, [Target("moisture", basis="dry")]), expect=400
        ),
        "not a GrainQC model file": take_in(b"protein,12", expect=400),
        "no such analyte": take_in(rename_targets(model, [Target("gluten")]), expect=400),
        "in “g/kg”": take_in(rename_targets(model, [Target("protein", "g/kg")]), expect=400),
        "does not measure": take_in(model, expect=400, instrument=scanner.pk),
        "results are missing": take_in(replace(model, report={}), expect=400),
    }
    for cause, refusal in refusals.items():
        assert refusal["detail"].startswith("theirs.model")
        assert cause in refusal["detail"]

    version.simulated = True
    version.save()
    imported = take_in(exported(manager, version))
    assert imported["simulated"]
    manager.send(f"/api/models/{imported['id']}/activate/", expect=409)


def test_a_kernel_model_s_classes_are_matched_by_name(take_in, classes):
    truth = np.arange(60) % 2
    X = np.random.default_rng(0).normal(5 * truth[:, None], 1, (60, 3)).astype(np.float32)
    groups = np.arange(60) // 12
    target = Target("label", classes=("Ergot", "GOOD"))
    dataset = Dataset(Features(X, tuple(map(FeatureColumn, "abc"))), [target], truth, groups, groups)
    model = train(pipelines()["kernels"], dataset)

    version = ModelVersion.objects.get(pk=take_in(model)["id"])
    assert (version.targets, version.class_ids) == ("class", [classes["ergot"], classes["good"]])
    for names, cause in [
        (("bad", "good"), "has the class “bad”, but"),
        (("ergot", "halves"), "no class for sound"),
    ]:
        assert cause in take_in(rename_targets(model, [Target("label", classes=names)]), expect=400)["detail"]
