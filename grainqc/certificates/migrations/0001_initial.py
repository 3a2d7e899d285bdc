from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import grainqc.common.indexes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("calibrations", "0001_initial"),
        ("results", "0001_initial"),
        ("samples", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Certificate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.CharField(max_length=20, unique=True, verbose_name="number")),
                ("serial", models.PositiveIntegerField()),
                ("simulated", models.BooleanField(verbose_name="simulated")),
                ("current", models.BooleanField(default=True, verbose_name="current")),
                ("reissue_reason", models.TextField(blank=True)),
                ("crop_year", models.PositiveSmallIntegerField(null=True, verbose_name="crop year")),
                (
                    "tonnes",
                    models.DecimalField(decimal_places=3, max_digits=10, null=True, verbose_name="tonnes"),
                ),
                ("received_at", models.DateTimeField(verbose_name="received")),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("reject", "Reject"),
                            ("incomplete", "Incomplete"),
                            ("review", "Needs review"),
                            ("deduct", "Deduct"),
                            ("accept", "Accept"),
                        ],
                        max_length=20,
                        verbose_name="computed verdict",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("accept", "Accepted"),
                            ("deduct", "Accepted with deduction"),
                            ("concession", "Accepted by concession"),
                            ("reject", "Rejected"),
                        ],
                        max_length=20,
                        verbose_name="outcome",
                    ),
                ),
                (
                    "deciding_factor",
                    models.CharField(blank=True, help_text="A result's `factor`.", max_length=500),
                ),
                ("deciding_name", models.CharField(blank=True, max_length=100, verbose_name="decided by")),
                (
                    "deduction_percent",
                    models.DecimalField(decimal_places=2, max_digits=5, verbose_name="deduction (%)"),
                ),
                (
                    "payable_tonnes",
                    models.DecimalField(
                        decimal_places=3, max_digits=10, null=True, verbose_name="payable tonnes"
                    ),
                ),
                ("concession_reason", models.TextField(blank=True)),
                ("signed_at", models.DateTimeField(db_index=True, verbose_name="signed")),
                ("first_signed_at", models.DateTimeField(help_text="Of the lot's first certificate.")),
                ("statement", models.JSONField(help_text="Names, dates and rules as they were printed.")),
                ("pdf_sha256", models.CharField(max_length=64)),
                (
                    "crop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certificates",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
                (
                    "cultivar",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certificates",
                        to="samples.cultivar",
                        verbose_name="cultivar",
                    ),
                ),
                (
                    "lot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certificates",
                        to="samples.lot",
                        verbose_name="lot",
                    ),
                ),
                (
                    "model_versions",
                    models.ManyToManyField(related_name="certificates", to="calibrations.modelversion"),
                ),
                ("predictions", models.ManyToManyField(related_name="certificates", to="results.prediction")),
                (
                    "replaces",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replacement",
                        to="certificates.certificate",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certificates",
                        to="samples.sample",
                        verbose_name="sample",
                    ),
                ),
                (
                    "signed_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="signed by",
                    ),
                ),
                (
                    "supplier",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certificates",
                        to="samples.supplier",
                        verbose_name="supplier",
                    ),
                ),
            ],
            options={
                "verbose_name": "certificate",
                "verbose_name_plural": "certificates",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Contamination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("percent", models.FloatField()),
                ("low", models.FloatField()),
                ("high", models.FloatField()),
                ("n", models.PositiveBigIntegerField()),
                ("basis", models.CharField(max_length=20)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("measured", "measured"),
                            ("reviewed", "reviewed"),
                            ("predicted", "predicted"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "certificate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="contamination",
                        to="certificates.certificate",
                    ),
                ),
                (
                    "defect_class",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certified",
                        to="samples.defectclass",
                    ),
                ),
                (
                    "fraction",
                    models.ForeignKey(
                        help_text="null: the whole sample.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="certified",
                        to="samples.sizefraction",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalSpecification",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("created_at", models.DateTimeField(blank=True, editable=False, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "archived",
                    models.BooleanField(
                        default=False,
                        help_text="Kept for the records that use it, but no longer offered.",
                        verbose_name="archived",
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Judges the lots of this crop that name no specification.",
                        verbose_name="default",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical specification",
                "verbose_name_plural": "historical specifications",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Limit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "accept_min",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="accept from"
                    ),
                ),
                (
                    "accept_max",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="accept up to"
                    ),
                ),
                (
                    "deduct_min",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="deduct down to"
                    ),
                ),
                (
                    "deduct_max",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="deduct up to"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("analyte", "Analyte"),
                            ("full", "Full grain"),
                            ("screenings", "Screenings"),
                            ("fraction", "Size fraction"),
                            ("mass", "Defect classes, by mass"),
                            ("count", "Defect classes, by count"),
                        ],
                        default="analyte",
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                (
                    "basis",
                    models.CharField(
                        blank=True,
                        choices=[("as-is", "as is"), ("dry", "dry matter")],
                        max_length=20,
                        verbose_name="basis",
                    ),
                ),
                (
                    "expected",
                    models.CharField(
                        blank=True,
                        help_text="yes, no, or one of the analyte's categories.",
                        max_length=100,
                        verbose_name="must be",
                    ),
                ),
                (
                    "decimals",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[django.core.validators.MaxValueValidator(6)],
                        verbose_name="decimals",
                    ),
                ),
                (
                    "deduction_percent",
                    models.DecimalField(
                        decimal_places=2,
                        default=Decimal("0"),
                        max_digits=5,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="deduction (%)",
                    ),
                ),
                (
                    "per_unit",
                    models.BooleanField(
                        default=False,
                        help_text="In proportion to the distance from the accepted range.",
                        verbose_name="per unit",
                    ),
                ),
                ("required", models.BooleanField(default=True, verbose_name="required")),
                (
                    "analyte",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="limits",
                        to="samples.analyte",
                    ),
                ),
                (
                    "fraction",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="limits",
                        to="samples.sizefraction",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="LimitClass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "defect_class",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="limit_memberships",
                        to="samples.defectclass",
                    ),
                ),
                (
                    "limit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="certificates.limit"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="limit",
            name="classes",
            field=models.ManyToManyField(
                related_name="+", through="certificates.LimitClass", to="samples.defectclass"
            ),
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "accept_min",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="accept from"
                    ),
                ),
                (
                    "accept_max",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="accept up to"
                    ),
                ),
                (
                    "deduct_min",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="deduct down to"
                    ),
                ),
                (
                    "deduct_max",
                    models.DecimalField(
                        blank=True, decimal_places=6, max_digits=15, null=True, verbose_name="deduct up to"
                    ),
                ),
                (
                    "factor",
                    models.CharField(
                        help_text="Names what is measured, alike on every certificate.", max_length=500
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("unit", models.CharField(blank=True, max_length=20)),
                ("basis", models.CharField(blank=True, max_length=50)),
                ("value", models.FloatField(help_text="Rounded, as it was judged.", null=True)),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("n", models.PositiveBigIntegerField(null=True)),
                (
                    "text",
                    models.CharField(blank=True, help_text="The value as it is printed.", max_length=100),
                ),
                ("interval", models.CharField(blank=True, max_length=100)),
                (
                    "source",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("measured", "measured"),
                            ("reviewed", "reviewed"),
                            ("predicted", "predicted"),
                        ],
                        max_length=20,
                    ),
                ),
                ("limit_text", models.CharField(blank=True, max_length=300)),
                (
                    "zone",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("reject", "Reject"),
                            ("incomplete", "Incomplete"),
                            ("review", "Needs review"),
                            ("deduct", "Deduct"),
                            ("accept", "Accept"),
                        ],
                        help_text="Empty if it was not judged.",
                        max_length=20,
                    ),
                ),
                ("deduction_percent", models.DecimalField(decimal_places=2, default=0, max_digits=5)),
                ("note", models.TextField(blank=True)),
                (
                    "evidence",
                    models.JSONField(
                        default=dict, help_text="The ids of the values, captures and models behind it."
                    ),
                ),
                (
                    "certificate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="results",
                        to="certificates.certificate",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Specification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "archived",
                    models.BooleanField(
                        default=False,
                        help_text="Kept for the records that use it, but no longer offered.",
                        verbose_name="archived",
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Judges the lots of this crop that name no specification.",
                        verbose_name="default",
                    ),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="specifications",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
            ],
            options={
                "verbose_name": "specification",
                "verbose_name_plural": "specifications",
                "ordering": ["crop_id", "-is_default", "name"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalStanding",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("created_at", models.DateTimeField(blank=True, editable=False, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                ("reopened_because", models.TextField(blank=True, verbose_name="reopened because")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "certificate",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="certificates.certificate",
                        verbose_name="certificate",
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "lot",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.lot",
                        verbose_name="lot",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sample",
                        verbose_name="governing sample",
                    ),
                ),
                (
                    "specification",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="certificates.specification",
                        verbose_name="specification",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical decision",
                "verbose_name_plural": "historical waiting lots",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="SpecificationVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(editable=False)),
                (
                    "effective_from",
                    models.DateField(
                        help_text="For lots received on or after this day.", verbose_name="effective from"
                    ),
                ),
                (
                    "rounding",
                    models.CharField(
                        choices=[
                            ("ROUND_HALF_UP", "half up (0.25 gives 0.3)"),
                            ("ROUND_HALF_EVEN", "half to even (0.25 gives 0.2)"),
                            ("ROUND_DOWN", "down (0.29 gives 0.2)"),
                        ],
                        default="ROUND_HALF_UP",
                        max_length=20,
                        verbose_name="rounding",
                    ),
                ),
                (
                    "notes",
                    models.TextField(
                        blank=True,
                        help_text="Printed on certificates.",
                        max_length=4000,
                        verbose_name="methods and notes",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "specification",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="certificates.specification",
                    ),
                ),
            ],
            options={
                "ordering": ["specification_id", "-number"],
            },
        ),
        migrations.AddField(
            model_name="limit",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="limits",
                to="certificates.specificationversion",
            ),
        ),
        migrations.AddField(
            model_name="certificate",
            name="specification",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="certificates",
                to="certificates.specificationversion",
            ),
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                ("reopened_because", models.TextField(blank=True, verbose_name="reopened because")),
                (
                    "stage",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("results", "Waiting for results"),
                            ("review", "Waiting for review"),
                            ("signature", "Waiting for signature"),
                        ],
                        editable=False,
                        max_length=20,
                        verbose_name="stage",
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("reject", "Reject"),
                            ("incomplete", "Incomplete"),
                            ("review", "Needs review"),
                            ("deduct", "Deduct"),
                            ("accept", "Accept"),
                        ],
                        editable=False,
                        max_length=20,
                        verbose_name="verdict",
                    ),
                ),
                (
                    "deciding_name",
                    models.CharField(blank=True, editable=False, max_length=100, verbose_name="decided by"),
                ),
                ("received_at", models.DateTimeField(editable=False, null=True, verbose_name="received")),
                (
                    "certificate",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="certificates.certificate",
                        verbose_name="certificate",
                    ),
                ),
                (
                    "lot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standing",
                        to="samples.lot",
                        verbose_name="lot",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="samples.sample",
                        verbose_name="governing sample",
                    ),
                ),
                (
                    "specification",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="certificates.specification",
                        verbose_name="specification",
                    ),
                ),
            ],
            options={
                "verbose_name": "decision",
                "verbose_name_plural": "waiting lots",
                "ordering": ["received_at", "id"],
            },
        ),
        migrations.AddConstraint(
            model_name="specification",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="specification_name",
                violation_error_message="This name is already in use.",
            ),
        ),
        migrations.AddConstraint(
            model_name="specificationversion",
            constraint=models.UniqueConstraint(fields=("specification", "number"), name="version_number"),
        ),
        migrations.AddIndex(
            model_name="certificate",
            index=models.Index(
                condition=models.Q(("current", True)),
                fields=["received_at", "current", "simulated", "supplier", "lot", "signed_at"],
                name="current_by_receipt",
            ),
        ),
        migrations.AddIndex(
            model_name="certificate",
            index=models.Index(fields=["outcome"], name="certificate_outcome"),
        ),
        migrations.AddIndex(
            model_name="certificate",
            index=grainqc.common.indexes.SearchIndex(fields=["number"], name="certificate_search"),
        ),
        migrations.AddConstraint(
            model_name="certificate",
            constraint=models.UniqueConstraint(fields=("simulated", "serial"), name="certificate_serial"),
        ),
        migrations.AddConstraint(
            model_name="certificate",
            constraint=models.UniqueConstraint(
                condition=models.Q(("current", True)), fields=("lot",), name="one_current"
            ),
        ),
        migrations.AddIndex(
            model_name="standing",
            index=models.Index(fields=["stage", "received_at"], name="standing_stage"),
        ),
    ]
