"""The management dashboard's time as the lab grows: `python -m benchmarks.dashboard`.

Simulated lots, each with a sample and a certificate, spread over the same three years at both sizes.
"""

import random
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import connection
from django.utils import timezone

from benchmarks.empty_lab import empty_lab
from benchmarks.timing import best_seconds

SIZES = (10_000, 100_000)
DAYS, SUPPLIERS, CULTIVARS = 3 * 365, 40, 6


def main() -> None:
    from django.test import Client

    from grainqc.accounts.models import User
    from grainqc.reports.sums import _slot

    manager = User.objects.create(username="manager", role="manager")
    client = Client(headers={"host": "localhost"})
    client.force_login(manager, "django.contrib.auth.backends.ModelBackend")

    def view(url: str, before: Any = None) -> None:
        if before:
            before()
        assert client.get(url).status_code == 200

    for size in SIZES:
        add_lots(size, manager)
        for days in (90, 365):
            url = f"/reports/?first={timezone.localdate() - timedelta(days - 1)}"
            first = best_seconds(partial(view, url, _slot.cache_clear), 2)
            again = best_seconds(partial(view, url), 5)
            changed = best_seconds(partial(view, url, touch_latest), 5)
            listed = best_seconds(partial(view, url.replace("?", "lots/?")), 3)
            print(
                f"{connection.vendor}, {size:,} lots, {days} days: {1000 * again:.0f} ms; after a signing "
                f"{1000 * changed:.0f} ms; first view in a process {1000 * first:.0f} ms; "
                f"its lots {1000 * listed:.0f} ms"
            )


def touch_latest() -> None:
    """Has the effect of a signing: the latest step must be added up again."""
    from grainqc.certificates.models import Certificate

    latest = Certificate.objects.filter(current=True).order_by("-received_at").values("pk")[:1]
    Certificate.objects.filter(pk__in=latest).update(signed_at=timezone.now() + timedelta(9))


def add_lots(size: int, manager: Any) -> None:
    """Each has 9 results and 11 shares of the whole sample; one in ten has those of 4 fractions too."""
    from grainqc.certificates.models import Certificate, SpecificationVersion
    from grainqc.samples.models import Crop, Cultivar, Lot, Sample, Supplier

    barley, now, draw = Crop.objects.get(name="Barley"), timezone.now(), random.Random(size)
    version = SpecificationVersion.objects.get(specification__crop=barley)
    suppliers = [Supplier.objects.get_or_create(name=f"Supplier {n}")[0] for n in range(SUPPLIERS)]
    cultivars = [
        Cultivar.objects.get_or_create(crop=barley, name=f"Cultivar {n}")[0] for n in range(CULTIVARS)
    ]
    before = Lot.objects.count()
    ages = sorted((draw.uniform(0, DAYS) for _ in range(before, size)), reverse=True)
    facts: list[dict[str, Any]] = [
        {
            "crop_id": barley.pk,
            "supplier_id": draw.choice(suppliers).pk,
            "cultivar_id": draw.choice(cultivars).pk,
            "tonnes": draw.randint(10, 30),
            "received_at": now - timedelta(age),
        }
        for age in ages
    ]
    lots = Lot.objects.bulk_create(Lot(code=n, locked_at=now, **own) for n, own in enumerate(facts, before))
    samples = Sample.objects.bulk_create(Sample(code=lot.code, lot_id=lot.pk, crop=barley) for lot in lots)
    certificates = []
    for lot, sample, own in zip(lots, samples, facts, strict=True):
        outcome, deduction = draw.choices([("accept", 0), ("deduct", 2), ("reject", 100)], [7, 2, 1])[0]
        signed_at = lot.received_at + timedelta(hours=draw.expovariate(0.3))
        certificates.append(
            Certificate(
                number=lot.code,
                serial=lot.code,
                simulated=False,
                lot_id=lot.pk,
                sample_id=sample.pk,
                specification=version,
                outcome=outcome,
                deciding_name=draw.choice(["Moisture", "Protein", "Impurities"]) if deduction else "",
                deduction_percent=deduction % 100,
                payable_tonnes=own["tonnes"] * (100 - deduction) / 100,
                signed_by=manager,
                signed_at=signed_at,
                first_signed_at=signed_at,
                statement={"padding": 1500 * "x"},
                **own,
            )
        )
    first_id = Certificate.objects.bulk_create(certificates, 2000)[0].pk
    add_checks(lots, samples)
    with connection.cursor() as cursor:  # millions of rows would take the ORM minutes
        cursor.execute(f"""
            INSERT INTO certificates_result (certificate_id, factor, name, unit, value, accept_max, zone,
                source, deduction_percent, evidence, basis, text, "interval", limit_text, note)
            SELECT c.id, l.name, l.name, '%', (c.id * l.id) % 17, 15, c.outcome, 'measured', 0, '{{}}',
                '', '', '', '', ''
            FROM certificates_certificate c CROSS JOIN certificates_limit l
            WHERE c.id >= {first_id} AND l.version_id = {version.pk} ORDER BY c.id""")
        cursor.execute(f"""
            INSERT INTO certificates_contamination
                (certificate_id, defect_class_id, fraction_id, percent, low, high, n, basis, source)
            SELECT c.id, d.id, f.id, CASE WHEN d.is_sound THEN 98 ELSE 0.2 END, 0, 100, 2500, '', 'measured'
            FROM certificates_certificate c CROSS JOIN samples_defectclass d
                CROSS JOIN (SELECT id FROM samples_sizefraction UNION SELECT NULL) f
            WHERE c.id >= {first_id} AND d.crop_id = {barley.pk} AND (f.id IS NULL OR c.id % 10 = 0)
            ORDER BY c.id""")
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")  # as the server would have, in time


def add_checks(lots: list[Any], samples: list[Any]) -> None:
    """Of one active model, against each sample's protein."""
    from grainqc.calibrations.models import ModelVersion
    from grainqc.captures.models import Instrument
    from grainqc.results.models import Check

    model = ModelVersion.objects.get_or_create(
        pipeline="spectra",
        crop_id=lots[0].crop_id,
        instrument=Instrument.objects.first(),
        targets="protein",
        version=1,
        status="active",
        report={"regression": [{"target": "protein", "unit": "%", "secv": 0.3, "secv_freedom": 100}]},
    )[0]
    draw, same = random.Random(0), {"model": model, "target": "protein", "vouched": True}
    Check.objects.bulk_create(
        Check(
            sample=sample, known_at=lot.received_at, measured=draw.gauss(value, 0.3), predicted=value, **same
        )
        for lot, sample in zip(lots, samples, strict=True)
        for value in [draw.gauss(11, 1)]
    )


if __name__ == "__main__":
    with empty_lab():
        main()
