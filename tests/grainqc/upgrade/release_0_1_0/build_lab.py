"""Fill GRAINQC_HOME with a simulated lab, and write its models and the test's questions into a folder.

`write_fixture.py` runs this on the code of release 0.1.0, so the names imported here are that release's.
"""

# ruff: noqa: E402  # models can only be imported once Django is set up
import csv
import json
import shutil
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from unittest.mock import patch

import django
import numpy as np

django.setup()

from django.apps import apps
from django.contrib.auth.hashers import make_password
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import override_settings
from django.urls import reverse
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from grainqc.captures.measurements import cases_of
from grainqc.certificates.worklist import catch_up
from grainqc.common.store import stored_path
from grainqc.jobs.mail import mail_addresses
from grainqc.jobs.running import run_job, run_queued_jobs
from grainqc.results.monitoring.lookout import monitor_models

import grainqc
from analysis.features import Features
from analysis.learning.dataset import Dataset
from analysis.learning.model import Model
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate import rice
from analysis.simulate.barley import simulate_scan
from analysis.simulate.flour import simulate_flour
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from grainqc.accounts.models import User
from grainqc.accounts.services import issue_token
from grainqc.calibrations.models import FrozenDataset, ModelVersion
from grainqc.captures.models import Capture, CaptureFile, Extraction, Instrument, Receipt, ReferenceFile
from grainqc.certificates.models import Certificate
from grainqc.jobs.models import Job
from grainqc.reports.models import SentReport
from grainqc.results.models import Shortlist
from grainqc.samples.models import Crop, Lab, Sample
from tests.support.deliveries import Deliveries
from tests.support.people import Person
from tests.support.scans import Scans

TOKEN, PASSWORD = "token-of-the-simulated-lab", "password-of-the-simulated-lab"
BANDS = np.linspace(0, len(WAVELENGTHS_NM) - 1, 19).astype(int)  # the fewest that a CNN takes
DPI = 120
CALIBRATED, CHECKED, SCANNED = 24, 44, 47
# These answers are not records: they describe the machine, or a blank sheet or label.
NOT_ASKED = ("/api/status/", "/api/imports/template/", "/api/samples/{id}/qr-label/")
DOWNLOADS = ("/pdf/", "/file/")
IDS_PER_ADDRESS = 6  # of a long list, only the first and the last records are also asked for one by one


class SmallScans(Scans):
    def file(self, counts=None, dpi=200):
        side_mm, seed = (90 * sum(counts.values())) ** 0.5 + 10, next(self.seeds)
        scan = simulate_scan(counts, dpi=dpi, size_mm=(side_mm, side_mm), touching=0, seed=seed)
        scan.save(path := self.folder / f"scan-{seed}.jpg")
        self.simulated[path.name] = scan
        return path


class SimulatedLab:
    def __init__(self, folder):
        self.folder, self.waiting = folder, {}
        Lab.objects.update(name="Simulated grain lab", time_zone="Europe/Warsaw", simulated=True)
        password = make_password(PASSWORD)
        self.viewer, self.technician, self.manager, self.administrator = (
            Person(User.objects.create(username=role, role=role, password=password))
            for role in ("viewer", "technician", "manager", "administrator")
        )
        with patch("secrets.token_hex", return_value=TOKEN):
            issue_token(self.administrator.user, "Upgrade test")
        self.barley, self.wheat, self.rice = (Crop.objects.get(name=n) for n in ("Barley", "Wheat", "Rice"))
        classes = dict(self.barley.defect_classes.values_list("name", "id"))
        self.scans = SmallScans(self.technician, classes, folder)
        self.deliveries = Deliveries(self.technician, self.manager)
        self.spectra = simulate_wheat(SCANNED, seed=8)
        self.spectra.protein[CALIBRATED:] += 1  # a bias, which raises an alarm and can be corrected

    def sample(self, code, **fields):
        return Sample.objects.get(pk=self.technician.send("/api/samples/", {"code": code, **fields})["id"])

    def upload(self, paths, pipeline, **fields):
        response = self.technician.upload(paths, "/api/captures/batch/", pipeline=pipeline, **fields)
        assert response.status_code == 200, response.content
        assert not any(outcome["error"] for outcome in response.json()), response.json()

    def train(self, pipeline, crop, **wanted):
        run = self.technician.send("/api/training-runs/", {"pipeline": pipeline, "crop": crop.pk, **wanted})
        run_queued_jobs()
        first, *others = sorted(self.manager.read(f"/api/training-runs/{run['id']}/")["models"])
        self.manager.send(f"/api/models/{first}/activate/")
        run_queued_jobs()
        return [first, *others]

    def add_kernels(self):
        for number in range(3):
            sample = self.sample(f"REF-{number}", crop=self.barley.pk)
            self.scans.label(self.scans.add(sample, {"good": 7, "halves": 4, "sprouted": 4}, DPI))
        self.train("kernels", self.barley, recipes=["pca-mlp"])

    def add_flours(self):
        for kind in ("malting", "naked"):
            for number in range(4):
                line = {"crop": self.barley.pk, "name": f"{kind} line {number}", "type": kind}
                cultivar = self.manager.send("/api/cultivars/", line)["id"]
                self.scan_flour(self.sample(f"F-{kind}-{number}", cultivar=cultivar), kind, number)
        run_queued_jobs()
        self.train("flour", self.barley, analytes=["type"], recipes=["auto"])

    def scan_flour(self, sample, kind, cultivar):
        flour = simulate_flour(kind, cultivar=cultivar, seed=sample.pk, background=None, size_mm=(8, 8))
        flour.save(path := self.folder / f"{sample.code}.jpg")
        self.upload([path], "flour", sample=sample.pk)

    def add_calibrations(self):
        samples = self.scan_wheat(range(CALIBRATED))
        self.import_values(range(CALIBRATED))
        excluded = {"sample": samples[3].pk, "pipeline": "spectra", "reason": "The cell was half full."}
        self.manager.send("/api/exclusions/", excluded)
        self.protein, self.rival = self.train(
            "spectra", self.wheat, analytes=["protein"], recipes=["plsr", "svr"]
        )
        (self.moisture,) = self.train("spectra", self.wheat, analytes=["moisture"], recipes=["plsr"])
        self.scan_wheat(range(CALIBRATED, SCANNED - 1))
        self.import_values(range(CALIBRATED, CHECKED))
        monitor_models()
        schedule = self.manager.send("/api/schedules/", {"model": self.protein, "cadence": "values"})
        self.manager.send("/api/schedules/", {"model": self.moisture, "cadence": "monthly"})
        self.manager.send(f"/api/schedules/{schedule['id']}/run/")
        self.ask_for_upkeep()
        run_queued_jobs()

    def ask_for_upkeep(self):
        self.technician.send("/api/corrections/", {"model": self.protein, "kind": "bias", "latest": 10})
        self.technician.send("/api/comparisons/", {"champion": self.protein, "challenger": self.rival})
        self.technician.send("/api/shortlists/", {"model": self.moisture})

    def scan_wheat(self, numbers):
        samples = [self.sample(f"WHEAT-{number:02}", crop=self.wheat.pk) for number in numbers]
        with (path := self.folder / f"wheat-{numbers.start}.csv").open("w", newline="") as table:
            rows = ([f"WHEAT-{n:02}", *self.spectra.absorbance[n, BANDS].round(6)] for n in numbers)
            csv.writer(table).writerows([["Sample", *WAVELENGTHS_NM[BANDS]], *rows])
        self.upload([path], "spectra")
        run_queued_jobs()
        return samples

    def import_values(self, numbers):
        rows = (f"WHEAT-{n:02},{self.spectra.moisture[n]},{self.spectra.protein[n]:.2f}\n" for n in numbers)
        text = "Sample,Moisture (%),Protein (% dry basis)\n" + "".join(rows)
        sheet = SimpleUploadedFile(f"values-{numbers.start}.csv", text.encode())
        imported = self.technician.post("/api/imports/", {"file": sheet}).json()["id"]
        run_queued_jobs()
        self.technician.send(f"/api/imports/{imported}/commit/")
        run_queued_jobs()

    def add_cube(self):
        few_bands = {"WAVELENGTHS_NM": rice.WAVELENGTHS_NM[::10], "_NOISE_GAIN": rice._NOISE_GAIN[::10]}
        reflectance = rice.simulate_paddy(1).reflectance[0, ::10]
        with patch.multiple(rice, **few_bands):
            cube = rice.write_cube(self.folder, "PADDY-1", reflectance, lines=28, samples=28, seeds=1)
        files = sorted(cube.folder.glob("capture/*"))
        camera = Instrument.objects.get(name="Specim FX17")
        self.upload(
            files, "spectra", instrument=camera.pk, sample=self.sample("PADDY-1", crop=self.rice.pk).pk
        )
        references = {
            role: [SimpleUploadedFile(f.name, f.read_bytes()) for f in files if role.upper() in f.name]
            for role in ("white", "dark")
        }
        assert (
            self.technician.post(f"/api/instruments/{camera.pk}/references/", references).status_code == 204
        )
        Receipt.objects.create(signature=64 * "0")
        run_queued_jobs()

    def add_deliveries(self):
        deliveries = self.deliveries
        corrected = deliveries.test(deliveries.receive("Supplier Ż 大麦", code="L-1", vehicle="SIM 1"))
        deliveries.sign(corrected)
        deliveries.reopen(corrected)
        deliveries.enter(corrected, moisture=15.2)
        deliveries.sign(corrected)
        wet = deliveries.test(deliveries.receive("Supplier B", code="L-2"), moisture=22)
        deliveries.sign(wet, concession_reason="Dried on arrival.", concession_deduction_percent=5)
        deliveries.test(deliveries.receive("Supplier B", code="L-3"))
        deliveries.specify({"analyte": "moisture", "accept_max": 15})
        scanned = deliveries.receive("Supplier B", code="L-4")
        deliveries.enter(scanned, moisture=13.1)
        self.scans.label(self.scans.add(scanned, {"good": 6, "halves": 2}, DPI), rows=range(5))
        deliveries.sign(scanned)
        self.sign_on_prediction()
        closed = self.manager.send("/api/suppliers/", {"name": "Supplier C"})
        self.manager.send(f"/api/suppliers/{closed['id']}/", method="delete")
        weekly = {"name": "Weekly report", "recipients": "lab@example.org"}
        self.reports = self.manager.send("/api/report-schedules/", weekly)["id"]
        self.manager.send(f"/api/report-schedules/{self.reports}/send/")
        run_queued_jobs()

    def sign_on_prediction(self):
        terms = {"name": "Dry wheat", "crop": self.wheat.pk, "is_default": True}
        specification = self.manager.send("/api/specifications/", terms)["id"]
        self.deliveries.specify({"analyte": "moisture", "accept_max": 18}, specification=specification)
        sample = self.deliveries.receive(
            "Supplier B", code="L-5", crop=self.wheat.pk, specification=specification
        )
        with (path := self.folder / "delivery.csv").open("w", newline="") as table:
            spectrum = self.spectra.absorbance[:2, BANDS].mean(axis=0).round(6)
            csv.writer(table).writerows([["Sample", *WAVELENGTHS_NM[BANDS]], [sample.code, *spectrum]])
        self.upload([path], "spectra")
        run_queued_jobs()
        assert self.deliveries.sign(sample)["model_versions"] == [self.moisture]

    def leave_jobs_queued(self):
        """A sample of each pipeline is measured but not yet predicted, and other work waits behind them."""
        with patch("tests.support.scans.run_queued_jobs", measure_only):
            self.waiting["kernels"] = self.sample("B-NEW", crop=self.barley.pk)
            self.scans.add(self.waiting["kernels"], {"good": 4, "halves": 1, "sprouted": 1}, DPI)
        self.waiting["flour"] = self.sample("F-NEW", crop=self.barley.pk)
        self.scan_flour(self.waiting["flour"], "naked", 7)
        with patch(f"{__name__}.run_queued_jobs", measure_only):
            (self.waiting["spectra"],) = self.scan_wheat(range(SCANNED - 1, SCANNED))
        assert not any(sample.predictions.exists() for sample in self.waiting.values())
        self.ask_for_upkeep()
        with override_settings(EMAIL_URL="dummymail://"):
            mail_addresses(["lab@example.org"], "A letter that waits", "It is not sent.")


def measure_only():
    for job in Job.objects.filter(status="queued", task="captures.extract"):
        run_job(job)


def write_models(folder, waiting):
    """A model of every recipe, trained on the lab's datasets, with new rows and what it says of them."""
    folder.mkdir()
    for key, pipeline in pipelines().items():
        version = ModelVersion.objects.filter(pipeline=key).earliest("id")
        dataset = Dataset.load(stored_path(version.run.dataset.sha256))
        known, new = dataset.features, cases_of(list(waiting[key].captures.all()))
        between, far = (known.values[:3] + known.values[-3:]) / 2, known.values[:1] * 3
        rows = np.vstack([new.values, known.values[::4][:3], between, far])
        features = Features(rows, known.columns, known.mm_per_px)
        given = {"values": rows.tolist(), "columns": list(map(asdict, known.columns))}
        write_json(folder / f"{key}.json", given | {"mm_per_px": known.mm_per_px})
        if key == "spectra":  # two targets, so that the recipes which share one model differ from the others
            other = Dataset.load(stored_path(FrozenDataset.objects.get(pk=version.run.dataset_id + 1).sha256))
            targets, values = dataset.targets + other.targets, np.hstack([dataset.values, other.values])
            dataset = Dataset(known, targets, values, dataset.groups, dataset.names)
        for recipe in pipeline.recipes:
            path = folder / f"{key}.{recipe.name}.model"
            if same := ModelVersion.objects.filter(pipeline=key, recipe=recipe.name).exclude(
                pipeline="spectra"
            ):
                shutil.copyfile(stored_path(same[0].sha256), path)  # a copy takes no room in the archive
            else:
                train(pipeline, dataset, recipe.name).save(path)
            write_json(path.with_suffix(".json"), answers_of(Model.load(path), features))


def answers_of(model, features):
    predicted = model.predict(features, [str(row) for row in range(len(features))])
    answers = asdict(replace(predicted, findings=())) | {"targets": list(map(asdict, model.targets))}
    answers["findings"] = [finding.code for finding in predicted.findings]
    if "shap" in model.report:
        explained = model.explain(features.take([0]))
        answers["shap"] = {"baseline": explained.baseline, "contributions": explained.contributions}
    return answers


def datasets():
    """The contents of each frozen dataset, by its file's name."""
    loaded = {row.sha256: Dataset.load(stored_path(row.sha256)) for row in FrozenDataset.objects.all()}
    return {sha256: {"digest": one.digest(), "excluded": one.excluded} for sha256, one in loaded.items()}


def addresses(reader):
    """Every address of the API that answers a GET with a record, a list, a table or a stored file."""
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    for path in (path for path in paths if "get" in paths[path] and path not in NOT_ASKED):
        if "{" not in path:
            urls = [path]
        elif path.count("{") == 1:
            urls = [path.format(id=pk) for pk in ids_in(reader, path.partition("{")[0])]
        else:
            continue
        yield from (url for url in urls if reader.get(url).status_code == 200)


def ids_in(reader, url):
    if url == "/api/shortlists/":
        return list(Shortlist.objects.values_list("id", flat=True))
    ids, signed = [], url == "/api/samples/"
    while url:
        page = reader.read(url)
        ids, url = ids + [record["id"] for record in page["results"]], page["next"]
    ids.sort()
    half = IDS_PER_ADDRESS // 2
    chosen = set(
        ids if len(ids) <= 2 * IDS_PER_ADDRESS else [*ids[:half], *ids[-half:], *ids[:: len(ids) // 4]]
    )
    return sorted(chosen | set(Certificate.objects.values_list("sample", flat=True) if signed else ()))


def questions(lab):
    urls = list(addresses(lab.administrator))
    downloads = [url for url in urls if url.endswith(DOWNLOADS)]
    exports = [url for url in urls if url.endswith("/export/")]  # written anew, so their bytes may change
    api = [url for url in urls if url not in downloads + exports]
    firsts = {key: Capture.objects.filter(pipeline=key).earliest("id") for key in pipelines()}
    files = CaptureFile.objects.filter(capture__in=firsts.values())
    downloads += [f"/api/captures/{file.capture_id}/files/{file.pk}/" for file in files]
    downloads += [
        f"/api/instruments/{f.instrument_id}/references/{f.pk}/" for f in ReferenceFile.objects.all()
    ]
    downloads += [
        f"/api/sent-reports/{r.pk}/files/{name}/" for r in SentReport.objects.all() for name in r.files
    ]
    downloads += [
        f"/extractions/{Extraction.objects.earliest('id').pk}/{kind}/" for kind in ("overview", "crops")
    ]
    pages = ["/", *exports, *(f"/samples/{capture.sample_id}/" for capture in firsts.values())]
    pages += [f"/models/{version.pk}/" for version in ModelVersion.objects.filter(status="active")]
    pages += [f"/certificates/{certificate.pk}/" for certificate in Certificate.objects.all()]
    return {
        "now": timezone.now().isoformat(),
        "token": TOKEN,
        "login_page": reverse("login"),
        "login": {"username": "manager", "password": PASSWORD},
        "api": api,
        "downloads": downloads,
        "pages": pages,
        "waiting_samples": [sample.pk for sample in lab.waiting.values()],
    }


def write_json(path, value):
    path.write_text(json.dumps(value, default=lambda array: array.tolist()))


@override_settings(ALLOWED_HOSTS=["testserver"])
def main(output):
    assert Path(grainqc.__file__).is_relative_to(Path.cwd()), "The release's code must be the one imported."
    with tempfile.TemporaryDirectory() as folder:
        lab = SimulatedLab(Path(folder))
        lab.add_kernels()
        lab.add_flours()
        lab.add_calibrations()
        lab.add_cube()
        lab.add_deliveries()
        monitor_models()
        lab.leave_jobs_queued()
        catch_up(seconds=60)
    assert not (failed := list(Job.objects.filter(status="failed").values_list("title", "error"))), failed
    write_json(output / "questions.json", questions(lab))
    write_json(output / "datasets.json", datasets())
    write_models(output / "models", lab.waiting)
    for logins in ("sessions.Session", "axes.AccessLog"):  # a backup leaves them out
        apps.get_model(logins).objects.all().delete()
    connection.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
