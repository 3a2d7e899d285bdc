"""Spectra and flour scans with their lab values, taken through the API."""

import csv
import html
import json
import re
from itertools import count

from analysis.simulate.flour import simulate_flour
from analysis.simulate.rice import TARGETS, simulate_paddy
from grainqc.common.records import save_record
from grainqc.jobs.services.worker import run_queued_jobs
from grainqc.samples.models import Analyte, Crop, Cultivar, Sample
from grainqc.samples.services.values import ValueEntry, record_values


def charts_in(page):
    return [json.loads(html.unescape(figure)) for figure in re.findall('data-figure="([^"]*)"', page)]


class Mill:
    def __init__(self, manager, folder):
        self.manager, self.folder, self.numbers = manager, folder, count()

    def upload(self, path, **fields):
        response = self.manager.upload([path], "/api/captures/batch/", pipeline=self.pipeline, **fields)
        assert response.status_code == 200, response.content
        assert not any(outcome["error"] for outcome in response.json()), response.json()
        run_queued_jobs()

    def train(self, **wanted):
        """The finished run."""
        wanted = {"pipeline": self.pipeline, "crop": self.crop.pk, "analytes": self.targets} | wanted
        run = self.manager.send("/api/training-runs/", wanted)
        run_queued_jobs()
        run = self.manager.read(f"/api/training-runs/{run['id']}/")
        assert run["status"] == "done", run["error"]
        return run | {"models": sorted(run["models"])}

    def report(self, run):
        return self.manager.read(f"/api/models/{run['models'][0]}/")["report"]

    def activate(self, run):
        self.manager.send(f"/api/models/{run['models'][0]}/activate/")
        run_queued_jobs()

    def prediction(self, sample):
        (prediction,) = self.manager.read(f"/api/samples/{sample.pk}/predictions/")
        return prediction


class RiceMill(Mill):
    pipeline, targets = "spectra", TARGETS

    def __init__(self, manager, folder):
        super().__init__(manager, folder)
        self.crop, self.paddy = Crop.objects.get(name="Rice"), simulate_paddy(46, seed=1)
        self.nm, self.spectra = self.paddy.usable()

    def scan(self, code, spectrum, nm=None):
        return self.scan_all([code], [spectrum], nm)[0]

    def scan_all(self, codes, spectra, nm=None):
        samples = [
            Sample.objects.filter(code=code).first() or save_record(Sample(code=code, crop=self.crop))
            for code in codes
        ]
        with (path := self.folder / f"spectra-{next(self.numbers)}.csv").open("w", newline="") as table:
            rows = ([code, *spectrum] for code, spectrum in zip(codes, spectra, strict=True))
            csv.writer(table).writerows([["sample", *(self.nm if nm is None else nm)], *rows])
        self.upload(path)
        return samples

    def mill(self, samples, rates):
        analytes = [Analyte.objects.get(key=key) for key in self.targets]
        for sample, own in zip(samples, rates, strict=False):
            given = zip(analytes, own, strict=True)
            record_values(sample, [ValueEntry(analyte, float(rate)) for analyte, rate in given if rate], None)

    def season(self, size=30):
        self.mill(samples := self.scan_all(self.paddy.names[:size], self.spectra[:size]), self.paddy.rates)
        return samples


class FlourMill(Mill):
    pipeline, targets = "flour", ("type",)

    def __init__(self, manager, folder):
        super().__init__(manager, folder)
        self.crop = Crop.objects.get(name="Barley")

    def scan(self, sample, kind, cultivar=0, dpi=300):
        seed = next(self.numbers)
        flour = simulate_flour(kind, cultivar=cultivar, seed=seed, dpi=dpi, background=None, size_mm=(18, 18))
        flour.save(path := self.folder / f"flour-{seed}.png")
        self.upload(path, sample=sample.pk)
        return sample

    def flour(self, named, kind, cultivar):
        """A sample whose cultivar is `named` of one type, and whose flour is of the type `kind`."""
        code = f"{named}-{cultivar}"
        line = save_record(Cultivar(crop=self.crop, name=code, type=named))
        return self.scan(save_record(Sample(code=code, cultivar=line)), kind, cultivar)

    def season(self, per_type=6):
        return [self.flour(kind, kind, number) for kind in ("malting", "naked") for number in range(per_type)]
