"""The demo's malt house: sorted reference samples, a model trained on them, and a few deliveries."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from itertools import count
from math import sqrt

import numpy as np
from django.utils import timezone

from analysis.simulate.barley import CLASSES, SimulatedScan, simulate_scan
from grainqc.calibrations.registry import activate_model
from grainqc.captures.labels import Mark
from grainqc.captures.measurements import measurements_of
from grainqc.captures.models import Capture, Label
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.common.store import scratch
from grainqc.demo import work
from grainqc.demo.people import person
from grainqc.results.objects import SampleObjects
from grainqc.results.review import Selection, Show, progress_of, record_review, selected
from grainqc.samples.models import Analyte, Crop, Cultivar, Lot, Sample, SizeFraction, Supplier
from grainqc.samples.models.values import SIEVE_MASS, TEST_PORTION
from grainqc.samples.values import Entry, record_values
from grainqc.workbench.home import EXAMPLES

DEFECTS = CLASSES[1:]
# Per cent by count in an ordinary delivery, in the order of DEFECTS.
USUAL_PERCENT = (0.15, 0.9, 0.6, 0.5, 0.1, 0.1, 0.1, 0.25, 0.2, 0.01)
# For each fraction down to the pan: grams in 100, kernels scanned, plumpness, and a factor on defects.
FRACTIONS = ((58.0, 420, 1.08, 0.6), (33.5, 300, 0.97, 1.0), (7.0, 130, 0.86, 2.0), (1.5, 50, 0.76, 6.0))
# Supplier, cultivar, a factor on USUAL_PERCENT, and whether its kernels have been reviewed.
DELIVERIES = (
    ("North Farm", "Aurum", 1.0, True),
    ("River Co-operative", "Borealis", 2.5, False),
    ("Hill Estate", "Aurum", 0.8, False),
)
REFERENCE_SAMPLES = 8
MM2_PER_KERNEL = 75

Truth = dict[tuple[int | None, int], int]  # the true class id, by extraction id and row


def build(house: "MaltHouse", announce: Callable[[str], None]) -> None:
    announce("Scanning and labelling reference barley")
    for number in range(REFERENCE_SAMPLES):
        house.add_reference(number)
    announce("Training the kernel model")
    activate_model(work.train("kernels", crop=house.barley)[0], person(Role.MANAGER))
    announce("Receiving deliveries")
    for number, delivery in enumerate(DELIVERIES):
        house.add_delivery(number, *delivery)
    for name, defect_factor in (("barley-clean.jpg", 0.7), ("barley-poor.jpg", 6.0)):
        house.simulate(house.random_class_counts(350, defect_factor)).save(EXAMPLES / name)
    house.simulate({"sprouted": 60}).save(EXAMPLES / "barley-tray-of-sprouted.jpg")


class MaltHouse:
    """Creates the barley samples, scans and labels."""

    def __init__(self) -> None:
        self.barley = Crop.objects.get(name="Barley")
        self.class_ids = dict(self.barley.defect_classes.values_list("name", "id"))
        self.analytes = {analyte.key: analyte for analyte in Analyte.objects.all()}
        self.technician = person(Role.TECHNICIAN)
        self.rng, self.seeds = np.random.default_rng(0), count()
        self.references = [self.receive_reference(number) for number in range(REFERENCE_SAMPLES)]
        for supplier, cultivar, *_ in DELIVERIES:
            Supplier.objects.get_or_create(name=supplier)
            Cultivar.objects.get_or_create(crop=self.barley, name=cultivar, type="malting")

    def receive_reference(self, number: int) -> Sample:
        received_at = timezone.now() - timedelta(days=200 - number)
        notes = "Enriched in defects, for training. Its labels come from the simulator."
        return save_record(
            Sample(code=f"REF-{number + 1:02}", crop=self.barley, received_at=received_at, notes=notes)
        )

    def add_reference(self, number: int) -> None:
        sample = self.references[number]
        counts = {"good": 170, **dict.fromkeys(DEFECTS, 9)}
        truth = self.scan(sample, None, counts, FRACTIONS[number % len(FRACTIONS)][2])
        record_review(
            sample,
            [Mark(extraction or 0, row, label) for (extraction, row), label in truth.items()],
            self.technician,
        )

    def add_delivery(
        self, number: int, supplier: str, cultivar: str, defect_factor: float, reviewed: bool
    ) -> None:
        received_at = timezone.now() - timedelta(hours=len(DELIVERIES) - number)
        lot = Lot(
            code=f"L-{number + 101}",
            supplier=Supplier.objects.get(name=supplier),
            cultivar=Cultivar.objects.get(crop=self.barley, name=cultivar),
            crop_year=received_at.year - (received_at.month < 8),
            tonnes=int(self.rng.integers(22, 29)),
            received_at=received_at,
        )
        sample = save_record(Sample(code=f"B-{number + 101}", lot=save_record(lot), received_at=received_at))
        typical = {"moisture": 13.4, "protein": 10.6, "germination": 98}
        entries = [
            Entry(self.analytes[key], round(mean + self.rng.normal(0, 0.4), 1))
            for key, mean in typical.items()
        ]
        entries += [Entry(self.analytes[key], False) for key in ("off_odour", "live_pests")]
        entries.append(Entry(self.analytes[TEST_PORTION], 100))
        masses = self.rng.dirichlet([10 * fraction[0] for fraction in FRACTIONS]) * 100
        truth: Truth = {}
        sieved = zip(sample.fractions(), masses, FRACTIONS, strict=True)
        for fraction, mass, (_, kernels, plumpness, fraction_factor) in sieved:
            entries.append(Entry(self.analytes[SIEVE_MASS], round(mass, 2), fraction))
            truth |= self.scan(
                sample,
                fraction,
                self.random_class_counts(kernels, defect_factor * fraction_factor),
                plumpness,
            )
        record_values(sample, entries, self.technician)
        if reviewed:
            self.review(sample, truth)

    def review(self, sample: Sample, truth: Truth) -> None:
        """Give the true labels to the kernels offered for review, until the review is complete."""
        while True:
            done = progress_of(objects := SampleObjects(sample))
            if not done.flagged_waiting and done.audited >= done.audit_size:
                return
            offered = selected(objects, Selection(Show.REVIEW))[:120]
            places = [(found["extraction"], found["row"]) for found in offered]
            marks = [Mark(*place, truth[place], Label.Origin.AUDIT) for place in places]
            record_review(sample, marks, self.technician)

    def random_class_counts(self, kernels: int, defect_factor: float) -> dict[str, int]:
        shares = np.array(USUAL_PERCENT) * defect_factor / 100
        return dict(
            zip(CLASSES, self.rng.multinomial(kernels, [1 - shares.sum(), *shares]).tolist(), strict=True)
        )

    def simulate(self, counts: Mapping[str, int], plumpness: float = 1.0) -> SimulatedScan:
        side_mm = sqrt(MM2_PER_KERNEL * sum(counts.values())) + 10
        return simulate_scan(
            counts, size_mm=(side_mm * 1.15, side_mm / 1.15), plumpness=plumpness, seed=next(self.seeds)
        )

    def scan(
        self, sample: Sample, fraction: SizeFraction | None, counts: Mapping[str, int], plumpness: float
    ) -> Truth:
        """Simulate and upload a scan, and return the true class of each kernel found."""
        simulated = self.simulate(counts, plumpness)
        with scratch() as folder:
            simulated.save(path := folder / f"{sample.code}-{sample.captures.count() + 1}.jpg")
            return self._truth(work.capture("kernels", sample, [path], fraction=fraction), simulated)

    def _truth(self, capture: Capture, simulated: SimulatedScan) -> Truth:
        x, y = measurements_of(capture.extraction).positions.T
        names = ["foreign matter", *simulated.classes]  # 0 in the mask: the point is on no kernel
        found = simulated.mask[y, x].tolist()
        return {
            (capture.extraction_id, row): self.class_ids[names[number]] for row, number in enumerate(found)
        }
