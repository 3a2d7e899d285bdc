"""A wheat analyser with a protein calibration, for the tests of monitoring and retraining."""

from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from grainqc.calibrations.models import ModelVersion
from grainqc.samples.models import Crop
from tests.support.mills import RiceMill


class Analyser(RiceMill):
    targets = ("protein",)

    def __init__(self, manager, folder):
        super().__init__(manager, folder)
        self.crop, self.nm, self.protein = Crop.objects.get(name="Wheat"), WAVELENGTHS_NM, {}

    def receive(self, count, lamp_wear=0):
        """Scanned samples, which have no lab value yet."""
        wheat = simulate_wheat(count, seed=len(self.protein), lamp_wear=lamp_wear)
        codes = [f"Secret-{len(self.protein) + number}" for number in range(count)]
        samples = self.scan_all(codes, wheat.absorbance)
        self.protein |= zip(samples, wheat.protein, strict=True)
        return samples

    def measure(self, samples, off_by=0):
        self.mill(samples, [[round(self.protein[sample] + off_by, 2)] for sample in samples])
        return samples

    def candidate(self, **wanted):
        return ModelVersion.objects.get(pk=self.train(**{"recipes": ["plsr"]} | wanted)["models"][0])

    def calibrated(self, count=24):
        """An active model."""
        self.measure(self.receive(count))
        version = self.candidate()
        self.activate({"models": [version.pk]})
        version.refresh_from_db()
        return version
