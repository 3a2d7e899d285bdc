"""The demo's wheat analyser. Its lamp wears: moisture stays right, protein drifts and is retrained."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np
from django.utils import timezone

from analysis.extraction import File
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from analysis.spreadsheets import write_csv
from grainqc.calibrations.models import Schedule
from grainqc.calibrations.services.registry import activate_model
from grainqc.calibrations.services.schedules import start_scheduled_run
from grainqc.captures.models import Instrument
from grainqc.captures.services.upload_planning import Upload
from grainqc.captures.services.uploads import upload_batch
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.common.storage import scratch_folder
from grainqc.demo.helpers import demo_user, run_own_jobs, train_now
from grainqc.results.services.poller import monitor_models
from grainqc.results.services.shortlists import start_shortlist
from grainqc.samples.models import Analyte, Crop, Sample
from grainqc.samples.services.values import ValueEntry, record_values

CALIBRATED, WORN_FROM, CHECKED, SCANNED = 30, 34, 66, 72  # numbers of samples, from the first


def build_wheat_analyser(announce: Callable[[str], None]) -> None:
    announce("Monitoring and retraining wheat calibrations")
    analyser, manager = Analyser(), demo_user(Role.MANAGER)
    analyser.enter_lab_values(analyser.scan(range(CALIBRATED)))
    moisture, protein = (
        train_now("spectra", **analyser.binding, analytes=[analyte], recipes=["plsr"])[0]
        for analyte in analyser.analytes
    )
    activate_model(moisture, manager)
    activate_model(protein, manager)
    analyser.enter_lab_values(analyser.scan(range(CALIBRATED, SCANNED))[: CHECKED - CALIBRATED])
    monitor_models()
    start_scheduled_run(save_record(Schedule(model=protein, cadence=Schedule.Cadence.VALUES)), None)
    save_record(Schedule(model=moisture, cadence=Schedule.Cadence.MONTHLY))
    start_shortlist(moisture, manager)
    run_own_jobs()


class Analyser:
    def __init__(self) -> None:
        self.wheat = simulate_wheat(SCANNED, seed=8, lamp_wear=np.arange(SCANNED) >= WORN_FROM)
        self.crop = Crop.objects.get(name="Wheat")
        self.instrument = Instrument.objects.get(name="NIR spectrometer")
        self.binding = {"crop": self.crop, "instrument": self.instrument}
        self.analytes = [Analyte.objects.get(key=key) for key in ("moisture", "protein")]

    def scan(self, numbers: range) -> list[tuple[int, Sample]]:
        samples = [(number, self._receive(number)) for number in numbers]
        with scratch_folder() as folder:
            with (path := folder / f"wheat-from-{numbers.start + 1}.csv").open("w", newline="") as table:
                rows = ([sample.code, *self.wheat.absorbance[number].round(6)] for number, sample in samples)
                write_csv(table, ["Sample", *(f"{nm:g}" for nm in WAVELENGTHS_NM)], rows)
            upload = Upload("spectra", [File(path.name, path)], instrument=self.instrument)
            upload_batch(upload, demo_user(Role.TECHNICIAN))
        run_own_jobs()
        return samples

    def enter_lab_values(self, samples: list[tuple[int, Sample]]) -> None:
        technician = demo_user(Role.TECHNICIAN)
        for number, sample in samples:
            entries = [ValueEntry(one, float(getattr(self.wheat, one.key)[number])) for one in self.analytes]
            record_values(sample, entries, technician)

    def _receive(self, number: int) -> Sample:
        received_at = timezone.now() - timedelta(days=SCANNED + 3 - number)
        return save_record(Sample(code=f"WHEAT-{number + 1:03}", crop=self.crop, received_at=received_at))
