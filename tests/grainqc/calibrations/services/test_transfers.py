import csv
from datetime import timedelta

import numpy as np
import pytest
from django.db.models import Count
from django.utils import timezone

from analysis.simulate.instruments import rescan
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from grainqc.calibrations.models import ModelVersion, TrainingRun, Transfer
from grainqc.calibrations.selectors.holdout import training_captures
from grainqc.calibrations.selectors.reference_data import eligible_captures
from grainqc.calibrations.selectors.versions import load_model
from grainqc.captures.models import Instrument
from grainqc.common.records import save_record
from grainqc.jobs.services.worker import run_queued_jobs
from grainqc.samples.models import Sample
from tests.support.analyser import Analyser

WHEAT = simulate_wheat(50)
CODES = [f"W{number}" for number in range(50)]


class TwoAnalysers(Analyser):
    """W0 to W29 are scanned and calibrated on. The rest have not arrived yet."""

    def __init__(self, manager, folder):
        super().__init__(manager, folder)
        self.mill(self.scan_all(CODES[:30], WHEAT.absorbance[:30]), WHEAT.protein[:, None])
        self.activate({"models": [self.candidate().pk]})
        self.model = ModelVersion.objects.get()
        self.second = save_record(Instrument(name="Second", pipeline="spectra"))

    def rescan(self, codes, instrument=None, as_codes=None, shift_nm=2):
        """Scan on the second instrument, which has its own grid, or on the first with a new lamp."""
        nm = WAVELENGTHS_NM if instrument else np.arange(960, 1640, 4.0)
        rows = [CODES.index(code) for code in codes]
        spectra = rescan(WAVELENGTHS_NM, WHEAT.absorbance[rows], nm, shift_nm, seed=next(self.numbers))
        with (path := self.folder / "rescanned.csv").open("w", newline="") as table:
            named = ([code, *spectrum] for code, spectrum in zip(as_codes or codes, spectra, strict=True))
            csv.writer(table).writerows([["sample", *nm], *named])
        self.upload(path, instrument=(instrument or self.second).pk, create_in=self.crop.pk)
        return [Sample.objects.get(code=code) for code in codes]

    def start(self, **wanted):
        wanted = {"model": self.model.pk, "instrument": self.second.pk} | wanted
        self.url = f"/api/transfers/{self.manager.send('/api/transfers/', wanted)['id']}/"
        return self.to_scan()

    def to_scan(self):
        return [one["code"] for one in self.manager.read(f"{self.url}standards/") if not one["new"]]

    def make_candidate(self):
        run = self.manager.send(f"{self.url}run/")
        run_queued_jobs()
        run = self.manager.read(f"/api/training-runs/{run['id']}/")
        assert run["status"] == "done", run["error"]
        return ModelVersion.objects.get(run=run["id"])

    def agrees_with_first_model(self, samples):
        """Whether the predictions are within one SECV of what the first instrument would have given."""
        answers = [self.prediction(sample)["answers"][0] for sample in samples]
        values = [answer.get("withheld", answer)["value"] for answer in answers]
        spectra = WHEAT.absorbance[[CODES.index(sample.code) for sample in samples]]
        differences = load_model(self.model).heads[0].predictor(spectra)[:, 0] - values
        return np.sqrt(np.mean(differences**2)) < self.model.report["regression"][0]["secv"]

    def page(self, record):
        return " ".join(self.manager.get(record.get_absolute_url()).text.split())


@pytest.fixture
def lab(manager, tmp_path):
    return TwoAnalysers(manager, tmp_path)


def test_a_second_instrument_gets_a_calibration_from_ten_proposed_standards(lab):
    later = lab.rescan(CODES[30:])
    assert "This scan is from Second, but the calibration for Wheat protein is for NIR" in lab.page(later[0])
    assert "train one" not in lab.page(later[0])

    standards = lab.start()
    assert len(standards) == 10
    assert lab.start() == standards
    assert Transfer.objects.count() == 1
    assert "Finish the transfer" in lab.page(later[0])
    lab.rescan(standards[:4])
    assert lab.to_scan() == standards[4:]
    assert "4 of 10 scanned" in lab.page(Transfer.objects.get())
    assert lab.manager.post(f"{lab.url}run/").status_code == 409
    lab.rescan(standards[4:])

    assert lab.manager.send(f"{lab.url}run/")["id"] == lab.manager.send(f"{lab.url}run/")["id"]
    candidate = lab.make_candidate()
    assert (candidate.instrument, candidate.status, candidate.recipe) == (lab.second, "candidate", "plsr")
    assert candidate.report["transfer"]["standards"] == 10
    assert training_captures(candidate).count() == 40
    assert "Estimated from 10 standards" in lab.page(Transfer.objects.get())
    assert "with 10 standards" in lab.page(candidate)
    lab.activate({"models": [candidate.pk]})
    assert lab.agrees_with_first_model(later)
    assert "This scan is from" not in lab.page(later[0])
    assert ModelVersion.objects.filter(status="active").count() == 2


def test_a_skipped_or_signed_standard_is_replaced_and_the_users_own_choice_counts(lab):
    first, second, *rest = lab.start()
    sample = {"sample": Sample.objects.get(code=first).pk}
    lab.manager.send(f"{lab.url}skip/", sample)
    Sample.objects.filter(code=second).update(locked_at=timezone.now())
    replaced = lab.to_scan()
    assert len(replaced) == 10
    assert set(replaced) & {first, second, *rest} == set(rest)
    lab.manager.send(f"{lab.url}restore/", sample)
    assert first in lab.to_scan()
    own = sorted(set(CODES[:30]) - {first, second, *replaced})[:6]
    lab.rescan(own)
    assert len(lab.to_scan()) == 4
    assert lab.make_candidate().report["transfer"]["standards"] == 6


def test_swapped_standards_are_left_out_until_they_are_scanned_again(lab):
    standards = sorted(lab.start(), key=lambda code: WHEAT.protein[CODES.index(code)])
    lab.rescan(standards, as_codes=[standards[-1], *standards[1:-1], standards[0]])
    candidate = lab.make_candidate()
    assert sorted(note.split()[1] for note in candidate.run.dataset.notes) == sorted(
        [standards[0], standards[-1]]
    )
    assert not any(code in str(candidate.report) for code in standards)  # its file may leave the lab
    assert lab.page(Transfer.objects.get()).count("Left out: scan it again") == 2
    lab.rescan([standards[0], standards[-1]])
    assert "Left out: scan it again" not in lab.page(Transfer.objects.get())
    assert lab.make_candidate().run.dataset.notes == []


def test_it_uses_the_lab_values_and_exclusions_of_today(lab):
    lab.rescan(lab.start())
    corrected, excluded, archived = Sample.objects.filter(code__in=CODES[:3]).order_by("id")
    lab.mill([corrected], [[12.34]])
    lab.manager.send("/api/exclusions/", {"sample": excluded.pk, "pipeline": "spectra", "reason": "Wet"})
    Sample.objects.filter(pk=archived.pk).update(archived=True)
    candidate = lab.make_candidate()
    held_out = candidate.report["regression"][0]["cross_validation"]
    assert (held_out["n"], held_out["measured"][0]) == (29, 12.34)
    assert candidate.run.dataset.excluded_sample_ids == [excluded.pk]


def test_after_a_new_lamp_each_scan_is_predicted_by_the_model_of_its_lamp(lab):
    instrument, version = lab.model.instrument, lab.model
    for shift_nm, arrivals in ((2, CODES[30:44]), (-2, CODES[44:])):
        changed_at = timezone.now()
        later = lab.rescan(arrivals, instrument, shift_nm=shift_nm)
        standards = lab.start(model=version.pk, instrument=instrument.pk, changed_at=changed_at.isoformat())
        assert "is for the old lamp, so its prediction may be wrong" in lab.page(later[0])
        rescanned = lab.rescan(standards, instrument, shift_nm=shift_nm)
        version = lab.make_candidate()
        assert "must be signed first, or scanned again" in lab.page(version)
        lab.activate({"models": [version.pk]})
        assert lab.agrees_with_first_model(later)
        assert lab.agrees_with_first_model(rescanned)
        assert version.predictions.get(sample=rescanned[0]).extractions.count() == 1  # not the old scan too
        assert {lab.prediction(sample)["model"] for sample in later} == {version.pk}
    first, second = (one.report["transfer"]["targets"][0] for one in ModelVersion.objects.order_by("id")[1:])
    assert second["added_error"] > first["added_error"]
    scanned_once = Sample.objects.filter(code__in=CODES[:30]).alias(scans=Count("captures")).filter(scans=1)
    assert {lab.prediction(sample)["model"] for sample in scanned_once} == {lab.model.pk}

    retraining = TrainingRun(**version.binding)
    assert eligible_captures(retraining).count() == 6 + 10
    lab.activate({"models": [lab.model.pk]})
    assert eligible_captures(retraining).count() == 50 + 20


def test_the_form_says_what_is_wrong_with_a_request(lab):
    def cause(**wanted):
        wanted = {"model": lab.model.pk, "instrument": lab.model.instrument_id} | wanted
        return lab.manager.post("/models/transfers/new/", wanted, format="multipart").text

    assert "Enter when its lamp was changed" in cause()
    assert "in the future" in cause(changed_at=f"{timezone.now() + timedelta(2):%Y-%m-%dT%H:%M}")
    assert "leave the time of the lamp change empty" in cause(
        instrument=lab.second.pk, changed_at="2020-01-01T08:00"
    )
    ModelVersion.objects.update(run=None, imported_from="wheat.model")
    assert "its training spectra are not here" in cause(instrument=lab.second.pk)
    assert not Transfer.objects.exists()
