"""A season of deliveries on typed values, in which one supplier's barley slips."""

from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from itertools import count, cycle

import numpy as np
from django.utils import timezone

from grainqc.certificates.deliveries import register_delivery
from grainqc.certificates.models import Limit, Specification, Zone
from grainqc.certificates.signing import Concession, reopen, sign
from grainqc.certificates.specifications import publish_version
from grainqc.certificates.verdicts import choose_terms, verdict_on
from grainqc.certificates.worklist import catch_up
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.demo.malt_house import DEFECTS, FRACTIONS, USUAL_PERCENT
from grainqc.demo.people import person
from grainqc.samples.models import Analyte, Crop, Cultivar, Lot, Sample
from grainqc.samples.models.values import DAMAGE_MASS, SIEVE_MASS
from grainqc.samples.values import Entry, record_values

BARLEY_LOTS, PADDY_LOTS, DAYS = 45, 10, 140
DECLINING_SUPPLIER = "River Co-operative"
GROWERS = (("North Farm", "Aurum"), (DECLINING_SUPPLIER, "Borealis"), ("Gospodarstwo Łąkowe", "Borealis"))
PADDY_GROWERS = ("Terrace Farms", "Delta Growers")


def build(announce: Callable[[str], None]) -> None:
    announce("Signing a season of deliveries")
    season = Season()
    barley = [(progress, season.barley_lot) for progress in np.linspace(0, 0.99, BARLEY_LOTS)]
    paddy = [(progress, season.paddy_lot) for progress in np.linspace(0.3, 0.97, PADDY_LOTS)]
    for progress, deliver in sorted(barley + paddy, key=lambda planned: planned[0]):
        season.sign_delivery(sample := deliver(float(progress)))
    season.reopen_and_correct(sample)
    season.barley_lot(1)  # waits for a signature
    season.receive(season.barley, *GROWERS[2], progress=1)  # and this one for results


def finish() -> None:
    """Sign one scanned lot and update the worklist. Call it after `build_malt_house`."""
    Season().sign_scanned(Lot.objects.get(code="L-101"))
    catch_up(seconds=60)


class Season:
    """Creates and signs a season of deliveries with lab values only. One supplier's barley declines."""

    def __init__(self) -> None:
        self.barley, self.rice = (Crop.objects.get(name=name) for name in ("Barley", "Rice"))
        self.analytes = {analyte.key: analyte for analyte in Analyte.objects.all()}
        self.classes = {defect.name: defect for defect in self.barley.defect_classes.all()}
        self.technician, self.manager = person(Role.TECHNICIAN), person(Role.MANAGER)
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
        entries += self.random_entries(germination=(98 - 2.5 * decline, 0.6))
        grams = np.array([fraction[0] for fraction in FRACTIONS]) * [1, 1, 1 + decline / 2, 1 + decline]
        entries += [
            Entry(self.analytes[SIEVE_MASS], round(100 * share, 2), fraction)
            for fraction, share in zip(sample.fractions(), self.rng.dirichlet(30 * grams), strict=True)
        ]
        found = self.rng.gamma(8, np.array(USUAL_PERCENT) * (0.7 + 0.9 * decline) / 8)
        entries += [
            Entry(self.analytes[DAMAGE_MASS], round(mass, 2), defect_class=self.classes[name], examined=100)
            for name, mass in zip(DEFECTS, found, strict=True)
        ]
        return self.enter(sample, entries)

    def paddy_lot(self, progress: float) -> Sample:
        sample = self.receive(self.rice, next(self.paddy_growers), "Jade", progress)
        return self.enter(
            sample, self.random_entries(moisture=(13.7, 0.7), BRR=(80, 1.2), MRR=(70, 1), HRR=(58, 3))
        )

    def random_entries(self, **spreads: tuple[float, float]) -> list[Entry]:
        """Draw a lab value for each analyte key, from its (mean, standard deviation)."""
        drawn = {key: round(min(self.rng.normal(*spread), 100), 1) for key, spread in spreads.items()}
        return [Entry(self.analytes[key], value) for key, value in drawn.items()]

    def enter(self, sample: Sample, entries: list[Entry]) -> Sample:
        checks = [Entry(self.analytes[key], False) for key in ("off_odour", "live_pests")]
        record_values(sample, entries + checks, self.technician)
        sample.values.update(entered_at=sample.received_at + timedelta(minutes=20))
        return sample

    def sign_delivery(self, sample: Sample) -> None:
        assert sample.lot
        verdict, concession = verdict_on(sample.lot), None
        if verdict.zone == Zone.REJECT and not self.conceded:
            concession, self.conceded = Concession("Kept apart, for blending.", Decimal(5)), True
        signed_at = sample.received_at + timedelta(hours=self.rng.uniform(0.6, 20))
        sign(sample.lot, self.manager, verdict.stamp, concession, min(signed_at, self.end))

    def reopen_and_correct(self, sample: Sample) -> None:
        assert sample.lot
        reopen(sample.lot, self.manager, "Moisture was copied from the wrong line of the bench sheet.")
        record_values(sample, self.random_entries(moisture=(13.2, 0.1)), self.technician)
        sign(sample.lot, self.manager, verdict_on(sample.lot).stamp)

    def sign_scanned(self, lot: Lot) -> None:
        """Sign a scanned lot, so that one certificate can be traced to kernels, files and a model."""
        wider = save_record(Specification(name="Distilling barley (example)", crop=self.barley))
        defects = [self.classes[name] for name in DEFECTS]
        limits = [
            {"analyte": self.analytes["moisture"], "accept_max": Decimal(15)},
            {"name": "All defects", "kind": Limit.Kind.MASS, "classes": defects, "accept_max": Decimal(7)},
        ]
        publish_version(wider, self.manager, limits, date(2000, 1, 1))
        choose_terms(lot, specification=wider)
        sign(lot, self.manager, verdict_on(lot).stamp)
