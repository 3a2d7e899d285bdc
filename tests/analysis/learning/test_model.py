import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import analysis
from analysis.errors import BadInputError
from analysis.features import FeatureColumn
from analysis.learning.model import Model, predicted_classes
from analysis.learning.training import train


@pytest.fixture(scope="module")
def model(pipeline, kernels):
    return train(pipeline, kernels())


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "barley.model")
    return tmp_path / "barley.model"


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_the_file_names_no_sample_or_group_and_holds_no_training_row(path, kernels):
    assert b"lot-" not in b"".join(members(path).values())
    assert json.loads(members(path)["manifest.json"])["holds_training_rows"] is False
    assert not np.isin(Model.load(path).canary[:, :3], kernels().features.values).any()


def test_the_file_keeps_the_held_out_scores_that_the_report_counts(path, model):
    scores = Model.load(path).validation_scores
    confusion = np.zeros((3, 3), int)
    np.add.at(confusion, (scores.classes, scores.probabilities.argmax(axis=1)), 1)
    assert confusion.tolist() == model.report["classification"][0]["confusion"]
    assert len(set(scores.groups)) == 8

    rewrite(path, {"validation/classes.npy": npy(scores.classes + 1)})
    with pytest.raises(BadInputError, match="damaged"):
        Model.load(path)


def test_a_model_without_held_out_scores_loads(model, path):
    replace(model, validation_scores=None).save(path)
    assert Model.load(path).validation_scores is None


def test_loading_and_predicting_import_no_heavy_library(path):
    script = (
        "import sys, pathlib; from analysis.learning.model import Model, Features;"
        "model = Model.load(pathlib.Path(sys.argv[1])); model.predict(Features(model.canary, model.columns));"
        "print(*{'scipy', 'sklearn', 'torch', 'numba'} & set(sys.modules))"
    )
    root = Path(analysis.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", script, path], cwd=root).strip() == b""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "not a GrainQC model"),
        ({"format_version": 3}, "newer GrainQC"),
        ({"pipeline": "os"}, "a kind of scan that this GrainQC does not have"),
        ({"pipeline_version": 0}, "version 0 of the kernels measurements"),
        ({"domain": {"step": "Popen", "fields": {}}}, "damaged"),
        ({"columns": []}, "damaged"),
        ({"targets": [{"name": "defect", "unit": "", "classes": ["good"]}]}, "damaged"),
    ],
)
def test_a_changed_manifest_is_refused(path, change, cause):
    rewrite(path, {"manifest.json": json.dumps(json.loads(members(path)["manifest.json"]) | change)})
    with pytest.raises(BadInputError, match=rf"barley\.model .*{cause}"):
        Model.load(path)


def test_a_pickled_array_is_refused(path):
    rewrite(path, {"arrays/0.npy": npy(np.array([{}]))})
    with pytest.raises(BadInputError, match="damaged"):
        Model.load(path)


def test_a_model_whose_answers_changed_is_refused(path):
    outputs = np.load(io.BytesIO(members(path)["canary/outputs.npy"]))
    rewrite(path, {"canary/outputs.npy": npy(outputs + 0.01)})
    with pytest.raises(BadInputError, match="no longer gives the results"):
        Model.load(path)


def test_truncated_foreign_and_missing_files_are_refused(path, kernels):
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(BadInputError, match="incomplete"):
        Model.load(path)
    kernels().save(path)
    with pytest.raises(BadInputError, match=r"upload\.zip is not a GrainQC model"):
        Model.load(path, "upload.zip")
    with pytest.raises(BadInputError, match="cannot be read"):
        Model.load(path.with_name("absent"))


def test_a_file_that_unpacks_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr("analysis.learning.model.MAX_MODEL_MB", 1)
    rewrite(path, {"padding": bytes(10**6)})
    with pytest.raises(BadInputError, match="more than 1 MB"):
        Model.load(path)


def test_a_failed_save_leaves_the_old_file_and_no_other(model, path, monkeypatch):
    def fill_the_disk(*args, **kwargs):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(ZipFile, "writestr", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_familiar_kernels_are_in_the_domain(model, kernels):
    predicted = model.predict(kernels(seed=1).features)
    assert predicted.in_domain.mean() > 0.95
    assert predicted.findings == ()


def test_only_the_unfamiliar_scan_gets_a_finding(model, kernels):
    features = kernels(seed=1).features
    features.values[120:, 2] += 8
    predicted = model.predict(features, ["usual.png"] * 120 + ["oats.png"] * 120)
    assert not predicted.in_domain[120:].any()
    assert [
        "” is higher in most kernels in oats.png" in finding.message for finding in predicted.findings
    ] == [True]


def test_a_scan_of_plausible_kernels_that_all_lean_one_way_is_flagged(model, kernels):
    features = kernels(seed=1).features
    features.values[:, 2] = -2
    assert (model.domain(features.values) <= 1).mean() > 0.8
    predicted = model.predict(features)
    assert not predicted.in_domain.any()
    assert "” is lower in most kernels" in predicted.findings[0].message


def test_a_lot_that_is_all_mouldy_is_in_the_domain(model, kernels):
    assert model.predict(kernels([1] * 200, seed=1).features).findings == ()


def test_a_scan_with_a_third_of_strangers_is_flagged(model, kernels):
    features = kernels(seed=1).features
    features.values[:90, 2] += 8
    assert "of 240 kernels are unlike" in model.predict(features).findings[0].message


@pytest.mark.parametrize(("mm_per_px", "told"), [(25.4 / 300, "300 dpi"), (None, "an unknown resolution")])
def test_another_resolution_is_flagged_with_both(model, kernels, mm_per_px, told):
    predicted = model.predict(replace(kernels().features, mm_per_px=mm_per_px))
    assert not predicted.in_domain.any()
    assert f"trained at 600 dpi, but this was scanned at {told}" in predicted.findings[0].message


def test_pixels_for_millimetres_and_other_columns_are_refused(model, kernels):
    features = kernels().features
    with pytest.raises(BadInputError, match="sizes in millimetres, but this scan has sizes in pixels"):
        model.predict(
            replace(features, columns=(FeatureColumn("area", "px2"), *features.columns[1:]), mm_per_px=None)
        )
    with pytest.raises(BadInputError, match="not the ones"):
        model.predict(replace(features, columns=features.columns[::-1]))


def test_no_rows_give_no_answers(model, kernels):
    assert model.predict(kernels([], []).features).values.shape == (0, 1)


def test_a_tie_is_undecided():
    np.testing.assert_array_equal(predicted_classes(np.array([[0.5, 0.5], [0.4, 0.6]])), [np.nan, 1])
