"""A simulated lab of any size. It is filled in SQL, since millions of rows would take the ORM minutes."""

import random
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import AutoField
from django.utils import timezone

from analysis.extraction import File
from analysis.pipeline import pipelines
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Instrument
from grainqc.captures.services.upload_planning import Upload
from grainqc.captures.services.uploads import upload_capture
from grainqc.certificates.models import Certificate, Contamination, Result, SpecificationVersion, Standing
from grainqc.common.records import save_record
from grainqc.common.storage import scratch_folder
from grainqc.jobs.services.worker import run_queued_jobs
from grainqc.reports.services.blocks import store_certificate_blocks
from grainqc.results.models import Check, Prediction
from grainqc.results_table.models import Cell, Part, StaleSample
from grainqc.results_table.selectors.columns import all_columns
from grainqc.results_table.services import refresh_cells
from grainqc.samples.models import Attribute, Crop, Cultivar, LabValue, Lot, Sample, Supplier

FIRST_ID = 1000  # so many are left to the ORM, before and after each growth
DAYS, SUPPLIERS, CULTIVARS = 3 * 365, 40, 6
ANALYTES, REPLICATES = ("moisture", "protein"), 5
RESULT_COLUMNS = (
    *("moisture", "protein", "germination", "germinative_capacity", "test_weight", "protein_predicted"),
    *("full_grain_percent", "screenings_percent", "count", "length_mm", "width_mm", "broken_percent"),
    *("thousand_kernel_weight_g", "defects_percent", "barley_halves_percent", "barley_sprouted_percent"),
    *("barley_dehulled_percent", "barley_dark_ends_percent", "barley_ergot_percent", "moisture_predicted"),
)
UNSIGNED = "n % 100 = 0"
STATEMENT = {"signer": "manager", "padding": 1500 * "x"}
TIMES = ("received_at", "signed_at")
DRAWN = "n bigint, supplier_id bigint, cultivar_id bigint, tonnes integer, deduction integer, error float"


class FullLab:
    """Each delivery's lot, sample, capture and certificate have one number, which is also their id."""

    def __init__(self, pipeline="kernels"):
        self.size, self.next_id = 0, FIRST_ID
        self.barley = Crop.objects.get(name="Barley")
        self.terms = SpecificationVersion.objects.get(specification__crop=self.barley)
        self.manager = User.objects.get_or_create(username="manager", role="manager")[0]
        self.suppliers = [Supplier.objects.create(name=f"Supplier {n}").pk for n in range(SUPPLIERS)]
        self.cultivars = [
            Cultivar.objects.create(crop=self.barley, name=f"Cultivar {n}").pk for n in range(CULTIVARS)
        ]
        Attribute.objects.create(key="site", name="Site")
        self.model = ModelVersion.objects.create(
            pipeline="spectra",
            crop=self.barley,
            instrument=Instrument.objects.filter(pipeline="spectra").first(),
            targets="protein",
            version=1,
            status="active",
            report={"regression": [{"target": "protein", "unit": "%", "secv": 0.3, "secv_freedom": 100}]},
        )
        with scratch_folder() as folder:
            pipelines()[pipeline].write_example(folder)
            files = [File(path.name, path) for path in sorted(folder.rglob("*.*"))]
            upload = Upload(pipeline, files, save_record(Sample(code="measured")))
            self.scan = upload_capture(upload, self.manager).capture
        run_queued_jobs()
        self.scan.refresh_from_db()

    def grow_to(self, size, *parts):
        """Add deliveries, spread over the same three years at any size, and these parts of each."""
        with transaction.atomic():
            self._draw(size)
            for add in (self._add_deliveries, *parts):
                add()
            store_certificate_blocks()  # as the worker would have
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql" and not connection.in_atomic_block:
                cursor.execute("VACUUM ANALYZE")  # as the server would have, in time
            cursor.execute("DROP TABLE drawn")
        self.next_id += size - self.size + FIRST_ID
        self.size = size

    def add_lab_values(self):
        replicates = " UNION ".join(f"SELECT {number} AS replicate" for number in range(1, REPLICATES + 1))
        insert_like(
            LabValue(),
            join=f"CROSS JOIN samples_analyte a CROSS JOIN ({replicates}) r WHERE a.key IN {ANALYTES}",
            sample_id="n",
            analyte_id="a.id",
            replicate="r.replicate",
            number="13 + error",
            entered_at="received_at",
        )

    def add_captures(self):
        """All are copies of one that was really measured."""
        name, own = "'scan-' || n || '.png'", {"id": "n", "created_at": "received_at"}
        insert_like(
            self.scan.job, **own, subject_id="n", title=f"'Measuring ' || {name}", finished_at="signed_at"
        )
        insert_like(
            self.scan, **own, sample_id="n", name=name, fingerprint="n", job_id="n", extraction_id="n"
        )
        insert_like(self.scan.extraction, **own, capture_id="n")
        insert_like(self.scan.files.first(), capture_id="n", name=name)
        insert_like(Prediction(model=self.model, in_domain=True), sample_id="n", basis="n")

    def add_results(self):
        """Cells in 20 columns, of which one sample in ten lacks the last. Add them after the other parts.

        They are made up, since computing those of many scans would take an hour.
        """
        columns = all_columns()
        keys = " UNION ".join(
            f"SELECT '{columns[key].cell_key}' AS name, {columns[key].part} AS part, {place} AS place"
            for place, key in enumerate(RESULT_COLUMNS, 1)
        )
        insert_like(
            Cell(source="measured"),
            join=f"CROSS JOIN ({keys}) k WHERE k.place < {len(RESULT_COLUMNS)} OR n % 10 > 0",
            sample_id="n",
            part="k.part",
            key="k.name",
            number="(n * 7919 * k.place) % 1000 / 50.0 + error",
        )
        StaleSample.objects.filter(sample_id__gte=FIRST_ID).delete()
        refresh_cells(Part)

    def add_findings(self):
        """A certificate has 9 results and 11 shares; one in ten has those of 4 fractions too."""
        insert_like(
            Result(unit="%", accept_max=15, source="measured"),
            join=f"CROSS JOIN certificates_limit l WHERE l.version_id = {self.terms.pk} AND NOT {UNSIGNED}",
            certificate_id="n",
            factor="l.name",
            name="l.name",
            value="(n * l.id) % 17",
            zone=_by_deduction("'accept'", "'deduct'", "'reject'"),
        )
        insert_like(
            Contamination(low=0, high=100, n=2500, source="measured"),
            join=f"""CROSS JOIN samples_defectclass d
                CROSS JOIN (SELECT id FROM samples_sizefraction UNION SELECT NULL) f
                WHERE d.crop_id = {self.barley.pk} AND (f.id IS NULL OR n % 10 = 1) AND NOT {UNSIGNED}""",
            certificate_id="n",
            defect_class_id="d.id",
            fraction_id="f.id",
            percent="CASE WHEN d.is_sound THEN 98 ELSE 0.2 END",
        )

    def _add_deliveries(self):
        grain = {"id": "n", "cultivar_id": "cultivar_id", "received_at": "received_at"}
        delivery = grain | {"supplier_id": "supplier_id", "tonnes": "tonnes"}
        locked_at = f"CASE WHEN NOT {UNSIGNED} THEN signed_at END"
        lot = Lot(crop=self.barley, judged=True)
        insert_like(
            lot,
            **delivery,
            code="'L-' || n",
            folded_code="'l-' || n",
            vehicle="'SIM ' || (n % 977)",
            locked_at=locked_at,
        )
        sample = Sample(crop=self.barley, sieve_set_id=self.barley.sieve_set_id)
        site = """'{"site": "Site ' || (n % 7) || '"}'"""
        insert_like(
            sample,
            **grain,
            code="'S-' || n",
            folded_code="'s-' || n",
            lot_id="n",
            locked_at=locked_at,
            attributes=f"({site})::jsonb" if connection.vendor == "postgresql" else site,
        )
        stage = f"CASE WHEN {UNSIGNED} THEN 'results' ELSE '' END"
        insert_like(Standing(), lot_id="n", received_at="received_at", stage=stage)
        signed = {"specification": self.terms, "signed_by": self.manager, "statement": STATEMENT}
        insert_like(
            Certificate(crop=self.barley, simulated=False, **signed),
            join=f"WHERE NOT {UNSIGNED}",
            **delivery,
            **dict.fromkeys(("serial", "lot_id", "sample_id"), "n"),
            **dict.fromkeys(("signed_at", "first_signed_at"), "signed_at"),
            number="'C-' || n",
            outcome=_by_deduction("'accept'", "'deduct'", "'reject'"),
            deciding_name=_by_deduction("''", "'Moisture'", "'Protein'"),
            deduction_percent="deduction % 100",
            payable_tonnes="tonnes * (100 - deduction) / 100.0",
        )
        insert_like(
            Check(model=self.model, target="protein", vouched=True),
            sample_id="n",
            known_at="received_at",
            predicted="9 + n % 5",
            measured="9 + n % 5 + error",
        )

    def _draw(self, size):
        """What varies between deliveries, as a table."""
        draw, now, moment = random.Random(size), timezone.now(), connection.ops.adapt_datetimefield_value
        ages = sorted((draw.uniform(0, DAYS) for _ in range(self.size, size)), reverse=True)
        rows = [
            (
                *(number, draw.choice(self.suppliers), draw.choice(self.cultivars), draw.randint(10, 30)),
                *(draw.choices([0, 2, 100], [7, 2, 1])[0], draw.gauss(0, 0.3)),
                *(moment(now - timedelta(age, hours=-hours)) for hours in (0, draw.expovariate(0.3))),
            )
            for number, age in enumerate(ages, self.next_id)
        ]
        times = ", ".join(f"{name} {connection.data_types['DateTimeField']}" for name in TIMES)
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TEMPORARY TABLE drawn ({DRAWN}, {times})")
            cursor.executemany(f"INSERT INTO drawn VALUES ({', '.join(8 * ['%s'])})", rows)


def _by_deduction(none, some, everything):
    return f"CASE deduction WHEN 0 THEN {none} WHEN 100 THEN {everything} ELSE {some} END"


def insert_like(like, join="", **varying):
    """A row like this one for each delivery, except in the columns that are given in SQL."""
    fields = [field for field in like._meta.concrete_fields if field.column not in varying]
    fields = [field for field in fields if not isinstance(field, AutoField)]
    values = [field.get_db_prep_save(field.pre_save(like, add=True), connection) for field in fields]
    columns = ", ".join(f'"{name}"' for name in [*(field.column for field in fields), *varying])
    selected = f"{', '.join(varying.values())} FROM drawn {join} ORDER BY drawn.n".replace("%", "%%")
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {like._meta.db_table} ({columns}) SELECT {'%s, ' * len(fields)}{selected}", values
        )


def results_pages(lab):
    """Results with 20 columns: plain, sorted and filtered, on the page and in the API."""
    queries = (
        *("", "sort=protein", "sort=-moisture_predicted", "sort=-barley_halves_percent&page=200"),
        *("protein__min=19.9", "protein__min=1&length_mm__max=19&sort=-defects_percent", "protein__min=99"),
        *(f"cultivar={lab.cultivars[0]}&sort=length_mm", "site__is=Site+3&sort=protein", "site__is=nowhere"),
        *("sort=site", "sort=supplier", "sort=sample", "q=-1234"),
    )
    wide = f"columns=cultivar,site,{','.join(RESULT_COLUMNS)}"
    pages = [f"/results/?{wide}&{query}".rstrip("&") for query in queries]
    return ["/results/", *pages, "/api/results/", f"/api/results/?{wide}&ordering=-protein"]


def busy_pages(lab):
    """The addresses whose tables grow with the lab. Searches are for common words and for rare ones."""
    lot = Lot.objects.get(pk=FIRST_ID)
    first, supplier, cultivar = lot.pk, lot.supplier_id, lot.cultivar_id
    lists = {
        "/samples/": ("sort=code", "sort=cultivar", "sort=-lot", f"cultivar={cultivar}", "q=S-", "q=-1234"),
        "/lots/": ("sort=supplier", "sort=-tonnes", f"supplier={supplier}", "q=supplier", "q=-1234"),
        "/certificates/": ("sort=lot", "sort=supplier", "outcome=accept", "q=C-", "q=-1234"),
        "/captures/": ("sort=name", "sort=sample", "job__status=done", "pipeline=flour", "q=scan", "q=-1234"),
        "/jobs/": ("sort=title", "status=failed", "q=scan", "q=-1234"),
        "/worklist/all/": ("sort=supplier", "stage=results", "q=1000"),
        "/reports/lots/": ("sort=outcome", f"supplier={supplier}", "q=-1234"),
        f"/models/{lab.model.pk}/checks/": ("sort=measured", "q=-1234"),
        "/search/": ("q=-1234", "q=S-"),
        "/api/samples/": ("ordering=code", f"cultivar={cultivar}", "search=-1234"),
        "/api/lots/": (f"supplier={supplier}", "search=-1234"),
        "/api/certificates/": ("ordering=-signed_at", "outcome=accept", "search=-1234"),
        "/api/captures/": ("ordering=name", f"sample={first}", "search=-1234"),
        "/api/lab-values/": ("ordering=-entered_at", f"sample={first}", "analyte__key=protein"),
        "/api/jobs/": ("status=failed", "search=-1234"),
    }
    return [
        *("/", "/reports/", "/worklist/", f"/samples/{FIRST_ID}/", f"/lots/{FIRST_ID}/"),
        f"/suppliers/{supplier}/",
        *("/training-runs/new/?pipeline=spectra", "/api/worklist/", "/api/predictions/", "/api/checks/"),
        *(f"{path}?{query}".rstrip("?") for path, queries in lists.items() for query in ("", *queries)),
    ]
