"""Scans and models with an earlier release's outlines: training on them, and validating them again."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from scipy.ndimage import binary_erosion

from analysis.kernels import extraction as kernel_extraction
from analysis.learning.dataset import Dataset
from analysis.learning.model import Model
from analysis.pipeline import RULES, pipelines
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.holdout import holdout_cases
from grainqc.calibrations.selectors.labelled_scans import LabelledScan
from grainqc.calibrations.selectors.versions import load_model, validation_scores
from grainqc.captures.models import Capture, Extraction, Label
from grainqc.captures.selectors import UNLABELLED, measurements_of
from grainqc.common.storage import stored_path
from grainqc.jobs.models import Job, Task
from grainqc.samples.models import Crop, Sample

COUNTS = {"good": 12, "halves": 8}


@pytest.fixture
def earlier_release(monkeypatch):
    """Within it, outlines are recorded as the rules', are smaller, and come in another order."""

    def find_smaller(*arguments, find=kernel_extraction.find_kernels):
        found = find(*arguments)
        return found._replace(patches=[replace(one, mask=binary_erosion(one.mask)) for one in found.patches])

    @contextmanager
    def release():
        with monkeypatch.context() as patch:
            patch.setitem(pipelines(), "kernels", replace(pipelines()["kernels"], outline_method=RULES))
            patch.setattr(kernel_extraction, "find_kernels", find_smaller)
            patch.setattr(kernel_extraction, "_reading_order", lambda points, _: np.argsort(points[:, 0]))
            yield

    return release


@pytest.fixture
def add_labelled(scans, new_sample):
    def add(prefix, count=3):
        captures = [scans.add(new_sample(f"{prefix}-{number}"), COUNTS) for number in range(count)]
        for capture in captures:
            scans.label(capture)
        return captures

    return add


@pytest.fixture
def train(technician, work):
    def run():
        started = technician.send("/api/training-runs/", {"pipeline": "kernels"})
        work()
        return ModelVersion.objects.get(run=started["id"])

    return run


def test_an_old_lab_is_validated_again_and_trains_on_new_outlines_only(
    earlier_release, add_labelled, train, scans, manager, work
):
    with earlier_release():
        captures = add_labelled("old")
        old = train()
        (unseen,) = add_labelled("unseen", 1)
    Sample.objects.update(locked_at=timezone.now())

    def stored():
        return list(Capture.objects.values()), list(Label.objects.values()), old.siblings.values("sha256")[0]

    before = stored()
    assert (old.outline_method, load_model(old).outline_method) == (RULES, RULES)
    assert validation_scores(old) is None
    assert "must be validated again" in manager.page(old.get_absolute_url())

    manager.send(f"/api/models/{old.pk}/activate/")
    work()
    assert manager.read(f"/api/models/{old.pk}/")["revalidation"]["source"] == "cross-validation"
    scores = validation_scores(old)
    assert np.bincount(scores.classes).tolist() == [36, 24]  # the training scans, without the unseen one
    assert (scores.probabilities.argmax(axis=1) == scores.classes).mean() > 0.8
    assert not np.array_equal(scores.probabilities, validation_scores(old, RULES).probabilities)
    assert "Validated again" in manager.page(old.get_absolute_url())
    assert stored() == before

    (case,) = holdout_cases(old)
    assert np.array_equal(case.features.values, measurements_of(unseen.extractions.last()).features.values)

    add_labelled("new", 1)
    new = train()
    used = list(new.run.dataset.extractions.all())
    assert [one.outline_method for one in (new, *used)] == ["network"] * 6
    assert Extraction.objects.count() == 2 * 4 + 1  # none was measured a third time
    assert Job.objects.filter(task=Task.REVALIDATE).count() == 1
    assert validation_scores(new, RULES) is None

    dataset = Dataset.load(stored_path(new.run.dataset.sha256))
    captures[0].extraction = captures[0].extractions.last()
    given = np.array(new.class_ids)[dataset.values[dataset.names == "old-0", 0].astype(int)]
    assert given.tolist() == scans.truth(captures[0])


def test_an_imported_model_without_scores_waits_for_labels_that_it_has_not_seen(
    add_labelled, train, scans, sample, manager, work, tmp_path
):
    add_labelled("training")
    replace(load_model(train()), validation_scores=None).save(path := tmp_path / "old.model")
    assert Model.load(path).outline_method == "network"
    fields = {
        "file": SimpleUploadedFile(path.name, path.read_bytes()),
        "crop": Crop.objects.get(name="Barley").pk,
    }
    model = ModelVersion.objects.get(
        pk=manager.post("/api/models/import/", fields, format="multipart").json()["id"]
    )
    manager.send(f"/api/models/{model.pk}/activate/")
    work()
    assert validation_scores(model) is None
    assert "needs more labels" in manager.page(model.get_absolute_url())

    scans.add(sample)
    assert Job.objects.filter(task=Task.REVALIDATE).count() == 1  # there is no new label
    add_labelled("later")
    assert validation_scores(model) is None
    scans.add(sample)
    assert model.revalidation.source == "holdout"
    assert np.bincount(validation_scores(model).classes).tolist() == [36, 24]


def test_merged_objects_keep_only_a_shared_label():
    extraction = Extraction(object_count=4, rows_of_original=[2, 0, 0, 1, 1, -1])
    scan = LabelledScan(Capture(), extraction, np.array([7, 7, 8, 8, 8, 9]))
    assert scan.labels.tolist() == [UNLABELLED, 8, 7, UNLABELLED]
