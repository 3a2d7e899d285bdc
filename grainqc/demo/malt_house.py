"""The demo's malt house: a kernel model, a few scanned deliveries, and a season of signed lots."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from itertools import count, cycle
from math import sqrt

import numpy as np
from django.utils import timezone

from analysis.simulate.barley import CLASSES, SimulatedScan, simulate_scan
from grainqc.calibrations.services.registry import activate_model
from grainqc.captures.models import Capture
from grainqc.captures.selectors import STRUCK_OUT, measurements_of
from grainqc.captures.services.examples import keep_examples
from grainqc.captures.services.labels import LabelEdit
from grainqc.certificates.models import Limit, Specification, Zone
from grainqc.certificates.selectors.review import sample_review
from grainqc.certificates.selectors.verdicts import compute_verdict
from grainqc.certificates.services.corrections import reopen_lot
from grainqc.certificates.services.lots import refresh_worklist, register_delivery, set_lot_terms
from grainqc.certificates.services.signing import Concession, sign_lot
from grainqc.certificates.services.specifications import publish_specification_version
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.common.storage import scratch_folder
from grainqc.demo.helpers import demo_user, train_now, upload_and_measure
from grainqc.results.selectors.review import ObjectFilter, ObjectSelection
from grainqc.results.services.review import record_review
from grainqc.samples.models import (
    DAMAGE_MASS,
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    Crop,
    Cultivar,
    Lot,
    Sample,
    SizeFraction,
    Supplier,
)
from grainqc.samples.services.values import ValueEntry, record_values
from grainqc.workbench.views.home import EXAMPLES_DIR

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

BARLEY_LOTS, PADDY_LOTS, DAYS = 45, 10, 140
DECLINING_SUPPLIER = "River Co-operative"
GROWERS = (("North Farm", "Aurum"), (DECLINING_SUPPLIER, "Borealis"), ("Gospodarstwo Łąkowe", "Borealis"))
PADDY_GROWERS = ("Terrace Farms", "Delta Growers")


def build_malt_house(house: "MaltHouse", announce: Callable[[str], None]) -> None:
    announce("Scanning and labelling reference barley")
    for number in range(REFERENCE_SAMPLES):
        house.add_reference(number)
    announce("Training the kernel model")
    activate_model(train_now("kernels", crop=house.barley)[0], demo_user(Role.MANAGER))
    announce("Receiving deliveries")
    for number, delivery in enumerate(DELIVERIES):
        house.add_delivery(number, *delivery)
    for name, defect_factor in (("barley-clean.jpg", 0.7), ("barley-poor.jpg", 6.0)):
        house.simulate(house.random_class_counts(350, defect_factor)).save(EXAMPLES_DIR / name)
    house.simulate({"sprouted": 60}).save(EXAMPLES_DIR / "barley-tray-of-sprouted.jpg")


class MaltHouse:
    """Creates the barley samples, scans and labels."""

    def __init__(self) -> None:
        self.barley = Crop.objects.get(name="Barley")
        self.class_ids = dict(self.barley.defect_classes.values_list("name", "id"))
        self.analytes = {analyte.key: analyte for analyte in Analyte.objects.all()}
        self.technician = demo_user(Role.TECHNICIAN)
        self.rng, self.seeds = np.random.default_rng(0), count()
        self.references = [self.receive_reference(number) for number in range(REFERENCE_SAMPLES)]
        for supplier, cultivar, *_ in DELIVERIES:
            Supplier.objects.get_or_create(name=supplier)
            Cultivar.objects.get_or_create(crop=self.barley, name=cultivar, type="malting")

    def receive_reference(self, number: int) -> Sample:
        received_at = timezone.now() - timedelta(days=200 - number)
        notes = "A training sample with extra defects. Its labels are simulated."
        return save_record(
            Sample(code=f"REF-{number + 1:02}", crop=self.barley, received_at=received_at, notes=notes)
        )

    def add_reference(self, number: int) -> None:
        sample = self.references[number]
        counts = {"good": 170, **dict.fromkeys(DEFECTS, 9)}
        truth = self.scan(sample, None, counts, FRACTIONS[number % len(FRACTIONS)][2])
        record_review(
            sample,
            [LabelEdit(extraction or 0, row, label) for (extraction, row), label in truth.items()],
            self.technician,
        )
        if number == 0:
            one_of_each = {
                label: (extraction or 0, row) for (extraction, row), label in truth.items() if label > 0
            }
            keep_examples(one_of_each.values(), self.technician)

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
        typical = {"moisture": 13.4, "protein": 10.6, "germinative_capacity": 99}
        entries = [
            ValueEntry(self.analytes[key], round(min(mean + self.rng.normal(0, 0.4), 100), 1))
            for key, mean in typical.items()
        ]
        entries += [ValueEntry(self.analytes[key], False) for key in ("off_odour", "live_pests")]
        entries.append(ValueEntry(self.analytes[TEST_PORTION], 100))
        masses = self.rng.dirichlet([10 * fraction[0] for fraction in FRACTIONS]) * 100
        truth: Truth = {}
        sieved = zip(sample.fractions(), masses, FRACTIONS, strict=True)
        for fraction, mass, (_, kernels, plumpness, fraction_factor) in sieved:
            entries.append(ValueEntry(self.analytes[SIEVE_MASS], round(mass, 2), fraction))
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
        while left := (review := sample_review(sample)).left:
            offered = review.select(ObjectSelection(ObjectFilter.REVIEW))[:left]
            places = [(found["extraction"], found["row"]) for found in offered]
            record_review(
                sample, [LabelEdit(*place, truth.get(place, STRUCK_OUT)) for place in places], self.technician
            )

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
        with scratch_folder() as folder:
            simulated.save(path := folder / f"{sample.code}-{sample.captures.count() + 1}.jpg")
            return self._truth(upload_and_measure("kernels", sample, [path], fraction=fraction), simulated)

    def _truth(self, capture: Capture, simulated: SimulatedScan) -> Truth:
        x, y = measurements_of(capture.extraction).positions.T
        names = ["foreign matter", *simulated.classes]  # 0 in the mask: the point is on no kernel
        found = simulated.mask[y, x].tolist()
        return {
            (capture.extraction_id, row): self.class_ids[names[number]] for row, number in enumerate(found)
        }


def build_season(announce: Callable[[str], None]) -> None:
    announce("Signing a season of deliveries")
    season = Season()
    barley = [(progress, season.barley_lot) for progress in np.linspace(0, 0.99, BARLEY_LOTS)]
    paddy = [(progress, season.paddy_lot) for progress in np.linspace(0.3, 0.97, PADDY_LOTS)]
    for progress, deliver in sorted(barley + paddy, key=lambda planned: planned[0]):
        season.sign_delivery(sample := deliver(float(progress)))
    season.reopen_and_correct(sample)
    season.barley_lot(1)  # waits for a signature
    season.receive(season.barley, *GROWERS[2], progress=1)  # and this one for results


def finish_season() -> None:
    """Sign one scanned lot and update the worklist. Call it after `build_malt_house`."""
    Season().sign_scanned(Lot.objects.get(code="L-101"))
    refresh_worklist(seconds=60)


class Season:
    """Creates and signs a season of deliveries with lab values only. One supplier's barley declines."""

    def __init__(self) -> None:
        self.barley, self.rice = (Crop.objects.get(name=name) for name in ("Barley", "Rice"))
        self.analytes = {analyte.key: analyte for analyte in Analyte.objects.all()}
        self.classes = {defect.name: defect for defect in self.barley.defect_classes.all()}
        self.technician, self.manager = demo_user(Role.TECHNICIAN), demo_user(Role.MANAGER)
        self.rng, self.end = np.random.default_rng(1), timezone.now() - timedelta(hours=4)
        self.numbers, self.conceded = count(201), False
        self.growers, self.paddy_growers = cycle(GROWERS), cycle(PADDY_GROWERS)

    def receive(self, crop: Crop, supplier: str, cultivar: str, progress: float) -> Sample:
        """Register a delivery. `progress` is how far the season has got, from 0 to 1."""
        received_at = self.end - timedelta(days=DAYS * (1 - progress))
        return register_delivery(
            supplier,
            code=f"L-{next(self.numbers)}",
            crop=crop,
            cultivar=Cultivar.objects.get_or_create(crop=crop, name=cultivar)[0],
            crop_year=(self.end - timedelta(days=DAYS)).year,
            tonnes=Decimal(f"{self.rng.uniform(21, 28):.2f}"),
            vehicle=f"SIM {self.rng.integers(1000, 9999)}",
            destination=f"Silo {self.rng.integers(1, 5)}",
            received_at=received_at,
        )

    def barley_lot(self, progress: float) -> Sample:
        supplier, cultivar = next(self.growers)
        decline = max(0, progress - 0.25) / 0.75 if supplier == DECLINING_SUPPLIER else 0
        sample = self.receive(self.barley, supplier, cultivar, progress)
        entries = self.random_entries(
            moisture=(14.1 + 2.6 * decline, 0.6), protein=(10.8 + 1.3 * decline, 0.4)
        )
        entries += self.random_entries(germinative_capacity=(99.3 - 1.5 * decline, 0.5))
        grams = np.array([fraction[0] for fraction in FRACTIONS]) * [1, 1, 1 + decline / 2, 1 + decline]
        entries += [
            ValueEntry(self.analytes[SIEVE_MASS], round(100 * share, 2), fraction)
            for fraction, share in zip(sample.fractions(), self.rng.dirichlet(30 * grams), strict=True)
        ]
        found = self.rng.gamma(8, np.array(USUAL_PERCENT) * (0.7 + 0.9 * decline) / 8)
        found[DEFECTS.index("ergot")] = 0  # any would reject the lot
        entries += [
            ValueEntry(
                self.analytes[DAMAGE_MASS], round(mass, 2), defect_class=self.classes[name], examined=100
            )
            for name, mass in zip(DEFECTS, found, strict=True)
        ]
        return self.enter(sample, entries)

    def paddy_lot(self, progress: float) -> Sample:
        sample = self.receive(self.rice, next(self.paddy_growers), "Jade", progress)
        return self.enter(
            sample, self.random_entries(moisture=(13.7, 0.7), BRR=(80, 1.2), MRR=(70, 1), HRR=(58, 3))
        )

    def random_entries(self, **spreads: tuple[float, float]) -> list[ValueEntry]:
        """Draw a lab value for each analyte key, from its (mean, standard deviation)."""
        drawn = {key: round(min(self.rng.normal(*spread), 100), 1) for key, spread in spreads.items()}
        return [ValueEntry(self.analytes[key], value) for key, value in drawn.items()]

    def enter(self, sample: Sample, entries: list[ValueEntry]) -> Sample:
        checks = [ValueEntry(self.analytes[key], False) for key in ("off_odour", "live_pests")]
        record_values(sample, entries + checks, self.technician)
        sample.values.update(entered_at=sample.received_at + timedelta(minutes=20))
        return sample

    def sign_delivery(self, sample: Sample) -> None:
        assert sample.lot
        verdict, concession = compute_verdict(sample.lot), None
        if verdict.zone == Zone.REJECT and not self.conceded:
            concession, self.conceded = Concession("Kept apart, for blending.", Decimal(5)), True
        signed_at = sample.received_at + timedelta(hours=self.rng.uniform(0.6, 20))
        sign_lot(sample.lot, self.manager, verdict.stamp, concession, min(signed_at, self.end))

    def reopen_and_correct(self, sample: Sample) -> None:
        assert sample.lot
        reopen_lot(sample.lot, self.manager, "Moisture was copied from the wrong line of the bench sheet.")
        record_values(sample, self.random_entries(moisture=(13.2, 0.1)), self.technician)
        sign_lot(sample.lot, self.manager, compute_verdict(sample.lot).stamp)

    def sign_scanned(self, lot: Lot) -> None:
        """Sign a scanned lot, so that one certificate can be traced to kernels, files and a model."""
        wider = save_record(Specification(name="Distilling barley (example)", crop=self.barley))
        defects = [self.classes[name] for name in DEFECTS]
        limits = [
            {"analyte": self.analytes["moisture"], "accept_max": Decimal(15)},
            {"name": "All defects", "kind": Limit.Kind.MASS, "classes": defects, "accept_max": Decimal(7)},
        ]
        publish_specification_version(wider, self.manager, limits, date(2000, 1, 1))
        set_lot_terms(lot, specification=wider)
        sign_lot(lot, self.manager, compute_verdict(lot).stamp)
