"""A damaged or missing stored file is never used, is named, and can be repaired."""

import shutil
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from grainqc.calibrations.selectors.versions import _load_cached
from grainqc.captures.models import Capture, Extraction
from grainqc.captures.selectors import _read_measurements
from grainqc.certificates.models import Certificate
from grainqc.common.damage import damage_note, noted_hashes
from grainqc.common.storage import is_intact, unchecked_path
from grainqc.results.models import Prediction
from grainqc.results.selectors.predictions import _read_object_predictions
from grainqc.workbench.services import mend_stored_files


@pytest.fixture
def damage(tmp_path):
    """Zero the second half of a stored file, or delete it, and forget what was read. Returns a good copy."""

    def spoil(sha256, delete=False):
        path = unchecked_path(sha256)
        copy, content = shutil.copy(path, tmp_path / sha256), path.read_bytes()
        path.unlink()
        if not delete:
            path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
        for cached in (_read_measurements, _load_cached, _read_object_predictions):
            cached.cache_clear()
        return copy

    yield spoil
    for sha256 in noted_hashes():
        damage_note(sha256).unlink()


def listed(person):
    return [file["message"] for file in person.read("/api/status/")["damaged_files"]]


@pytest.mark.parametrize("delete", [False, True])
def test_a_damaged_scan_is_not_measured_until_it_is_sent_again(
    technician, scans, sample, work, damage, delete
):
    capture = scans.add(sample)
    file, url = capture.files.get(), f"/api/captures/{capture.pk}/"
    damage(file.sha256, delete)
    technician.send(f"{url}measure/")
    work()
    named = f"The file {capture.name} of sample S-1 is damaged"
    after = technician.read(url)
    assert named in after["error"]
    assert after["object_count"] == 12
    assert named in technician.get(f"{url}files/{file.pk}/").json()["detail"]
    assert named in listed(technician)[0]
    assert "Damaged files" in technician.page("/jobs/status/")

    assert technician.upload([scans.folder / capture.name], sample=sample.pk).status_code == 200
    assert listed(technician) == []
    mend_stored_files()
    work()
    assert technician.read(url)["status"] == "done"


def test_lost_measurements_are_named_and_rebuilt(technician, lab, scans, damage):
    lab.specify({"kind": "count", "classes": [scans.class_ids["halves"]], "accept_max": 5})
    capture = scans.add(sample := lab.receive())
    pages = [record.get_absolute_url() for record in (sample, capture, sample.lot)]
    extraction = capture.extraction
    for sha256 in (extraction.features_sha256, extraction.overview_sha256):
        damage(sha256, delete=True)
    for page in pages:
        response = technician.get(page)
        assert response.status_code == 409
        assert f"The measurement of {capture.name} on sample {sample}" in response.text
    mend_stored_files()
    assert [technician.get(page).status_code for page in pages] == [200] * 3
    assert is_intact(extraction.overview_sha256)
    assert Extraction.objects.get() == extraction
    assert noted_hashes() == []


def test_what_cannot_be_repeated_is_measured_again_once_the_scan_is_back(
    technician, scans, sample, work, damage
):
    scans.label(capture := scans.add(sample))
    Extraction.objects.update(features_sha256="0" * 64)  # as an earlier release computed it
    copy = damage(capture.files.get().sha256)
    assert f"Remove {capture.name}" in technician.get(sample.get_absolute_url()).text
    mend_stored_files()
    assert len(listed(technician)) == 2
    assert technician.upload([copy], "/api/status/repair/").json() == {"repaired": 1}
    mend_stored_files()
    work()
    technician.page(sample.get_absolute_url())
    assert Capture.objects.get().labels.exclude(row=None).count() == 12
    assert listed(technician) == []


def test_a_repair_keeps_the_settings_that_were_changed_since(technician, scans, sample, damage):
    url = f"/api/captures/{scans.add(sample).pk}/"
    technician.send(url, {"dpi": 201}, "patch")
    Extraction.objects.update(features_sha256="0" * 64)  # as an earlier release computed it
    assert technician.get(sample.get_absolute_url()).status_code == 409
    mend_stored_files()
    assert listed(technician) == []
    assert Capture.objects.get().dpi == 201


def test_a_cut_certificate_is_not_served(lab, technician, damage):
    lab.specify({"analyte": "protein", "accept_max": 12})
    lab.enter(sample := lab.receive(), protein=10)
    lab.sign(sample)
    certificate = Certificate.objects.get()
    signed, url = damage(certificate.pdf_sha256).read_bytes(), f"/api/certificates/{certificate.pk}/pdf/"
    assert certificate.number in technician.get(url).json()["detail"]
    mend_stored_files()
    assert technician.get(url).getvalue() == signed


def test_a_damaged_model_stores_no_answer(kernel_model, technician, scans, sample, work, damage, tmp_path):
    work()
    copy = damage((model := kernel_model).sha256)
    scans.add(sample)
    assert not sample.predictions.exists()
    assert str(model) in listed(technician)[0]
    technician.page(sample.get_absolute_url())

    wrong = technician.post("/api/status/repair/", {"files": [SimpleUploadedFile("other", b"other")]})
    assert "Choose an exact copy" in wrong.json()["detail"]
    with ZipFile(backup := tmp_path / "lab.backup", "w") as archive:
        archive.write(copy, f"files/{model.sha256}")
    assert technician.upload([backup], "/api/status/repair/").json() == {"repaired": 1}
    mend_stored_files()
    work()
    prediction = Prediction.objects.get(sample=sample)
    assert prediction.in_domain

    damage(prediction.calls_sha256)
    assert "The prediction of sample S-1" in technician.get(sample.get_absolute_url()).text
    mend_stored_files()
    technician.page(sample.get_absolute_url())
