"""The demo's rice mill: a season's cubes with their milling sheet, compared calibrations, and new paddy."""

import shutil
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from analysis.simulate.milled_rice import simulate_milled_rice
from analysis.simulate.rice import CULTIVARS, TARGETS, Paddy, simulate_paddy, write_cube
from analysis.spreadsheets import write_csv
from grainqc.calibrations.selectors.validation import recommended_version
from grainqc.calibrations.services.registry import activate_model
from grainqc.captures.models import Instrument
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.common.storage import scratch_folder
from grainqc.demo.helpers import demo_user, train_now, upload_and_measure
from grainqc.samples.models import Analyte, Crop, Cultivar, Sample
from grainqc.samples.services.values import ValueEntry, record_values
from grainqc.workbench.views.home import EXAMPLES_DIR

MILLED_COUNT, NEW_COUNT = 42, 3
SAMPLES_PER_PLOT = 2
# The networks are left to “Compare all”: loading their library would double the time that this takes.
RECIPES = ("auto", "plsr", "plsr-multi", "svr", "svr-multi")
OUTLIER_SAMPLE = 7  # this sample's head rice rate is off, so that there is an outlier to judge


def build_rice_mill(announce: Callable[[str], None]) -> None:
    mill = RiceMill(simulate_paddy(MILLED_COUNT + NEW_COUNT + 1, seed=3))
    announce("Scanning and milling paddy")
    for number in range(MILLED_COUNT):
        mill.mill(mill.receive(number, timedelta(days=MILLED_COUNT + 20 - number)), number)
    announce("Comparing calibrations")
    versions = train_now(
        "spectra", crop=mill.rice, instrument=mill.camera, analytes=mill.rates, recipes=RECIPES
    )
    activate_model(recommended_version(versions) or versions[0], demo_user(Role.MANAGER))
    mill.paddy.reflectance[MILLED_COUNT] **= 1.3
    notes = "This example shows a warning: its spectrum is unlike the training samples."
    for number in range(MILLED_COUNT, MILLED_COUNT + NEW_COUNT):
        mill.receive(
            number, timedelta(hours=MILLED_COUNT + 8 - number), notes if number == MILLED_COUNT else ""
        )
    mill.write_examples()


class RiceMill:
    def __init__(self, paddy: Paddy) -> None:
        self.paddy = paddy
        self.rice = Crop.objects.get(name="Rice")
        self.camera = Instrument.objects.get(name="Specim FX17")
        self.rates = [Analyte.objects.get(key=key) for key in TARGETS]
        self.cultivars = {name: save_record(Cultivar(crop=self.rice, name=name)) for name in CULTIVARS}

    def receive(self, number: int, age: timedelta, notes: str = "") -> Sample:
        sample = self._sample(number, age, notes)
        with scratch_folder() as folder:
            files = sorted(self._cube(number, folder).glob("capture/*"))
            upload_and_measure("spectra", sample, files, instrument=self.camera)
        return sample

    def mill(self, sample: Sample, number: int) -> None:
        rates = self.paddy.rates[number] - (0, 0, 4 * (number == OUTLIER_SAMPLE))
        entries = [
            ValueEntry(analyte, f"{rate:.1f}") for analyte, rate in zip(self.rates, rates, strict=True)
        ]
        record_values(sample, entries, demo_user(Role.TECHNICIAN))

    def write_examples(self) -> None:
        """Write a cube for a sample with none, the new paddy's milling sheet, and a scan of milled rice."""
        paddy, notes = self.paddy, "Its cube is one of the files to try, on the Today page."
        waiting = self._sample(MILLED_COUNT + NEW_COUNT, timedelta(hours=4), notes)
        with scratch_folder() as folder:
            self._cube(MILLED_COUNT + NEW_COUNT, folder)
            shutil.make_archive(str(EXAMPLES_DIR / waiting.code), "zip", folder)
        rows = zip(paddy.names[MILLED_COUNT:], paddy.rates[MILLED_COUNT:].tolist(), strict=True)
        with (EXAMPLES_DIR / "rice-milling-sheet.csv").open("w", newline="") as sheet:
            header = ["Sample", *(f"{key} (%)" for key in TARGETS)]
            write_csv(sheet, header, ([name, *rates] for name, rates in rows))
        simulate_milled_rice(broken_percent=12, chalky_percent=15).save(EXAMPLES_DIR / "rice-milled.jpg")

    def _sample(self, number: int, age: timedelta, notes: str) -> Sample:
        plot = number // (SAMPLES_PER_PLOT * len(CULTIVARS)) * len(CULTIVARS) + number % len(CULTIVARS)
        sample = Sample(
            code=self.paddy.names[number],
            cultivar=self.cultivars[self.paddy.cultivars[number]],
            group=f"Plot {plot + 1}",
            received_at=timezone.now() - age,
            notes=notes,
        )
        return save_record(sample)

    def _cube(self, number: int, folder: Path) -> Path:
        name, reflectance = self.paddy.names[number], self.paddy.reflectance[number]
        return write_cube(folder, name, reflectance, seed=number).folder
