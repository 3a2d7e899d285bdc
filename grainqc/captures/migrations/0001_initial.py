import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import grainqc.captures.models.instruments
import grainqc.common.indexes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        ("samples", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "signature",
                    models.CharField(
                        help_text="Of their paths, sizes and times.", max_length=64, unique=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Capture",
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
                (
                    "pipeline",
                    models.CharField(
                        choices=grainqc.captures.models.instruments.pipeline_choices,
                        max_length=30,
                        verbose_name="kind",
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                (
                    "fingerprint",
                    models.CharField(
                        editable=False, help_text="Of its files, bar the references.", max_length=64
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("portion", "Portion of the sample"),
                            ("training", "Training material only"),
                        ],
                        default="portion",
                        max_length=20,
                        verbose_name="use",
                    ),
                ),
                (
                    "dpi",
                    models.FloatField(
                        blank=True,
                        help_text="Outranks the instrument's and the file's.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(20),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="resolution (dpi)",
                    ),
                ),
                (
                    "region",
                    models.JSONField(
                        blank=True,
                        help_text="x, y, width, height",
                        null=True,
                        verbose_name="region of interest",
                    ),
                ),
                (
                    "accepted",
                    models.JSONField(
                        blank=True, default=list, help_text="Points as x, y.", verbose_name="accepted objects"
                    ),
                ),
                (
                    "dismissed",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Points as x, y.",
                        verbose_name="dismissed objects",
                    ),
                ),
                (
                    "fraction",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="captures",
                        to="samples.sizefraction",
                        verbose_name="fraction",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replacements",
                        to="captures.capture",
                        verbose_name="replaces",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="captures",
                        to="samples.sample",
                        verbose_name="sample",
                    ),
                ),
                (
                    "tray_class",
                    models.ForeignKey(
                        blank=True,
                        help_text="Labels every object that has no label of its own.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trays",
                        to="samples.defectclass",
                        verbose_name="sorted tray of",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "capture",
                "verbose_name_plural": "captures",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="CaptureFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        help_text="white or dark for a reference; table for a row's.",
                        max_length=20,
                        verbose_name="role",
                    ),
                ),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("size_bytes", models.BigIntegerField(editable=False)),
                (
                    "capture",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="captures.capture",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Extraction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pipeline_version", models.PositiveSmallIntegerField()),
                ("object_count", models.PositiveIntegerField()),
                ("mm_per_px", models.FloatField(null=True)),
                ("width_px", models.PositiveIntegerField()),
                ("height_px", models.PositiveIntegerField()),
                ("excluded", models.JSONField(help_text="reason, objects and a point inside, for each.")),
                ("findings", models.JSONField(help_text="code and message, for each.")),
                ("facts", models.JSONField(help_text="Particular to the pipeline.")),
                ("features_sha256", models.CharField(max_length=64)),
                ("outlines_sha256", models.CharField(max_length=64)),
                ("overview_sha256", models.CharField(max_length=64)),
                ("thumbnail_sha256", models.CharField(max_length=64)),
                ("crops_sha256", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "capture",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="extractions",
                        to="captures.capture",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="capture",
            name="extraction",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="captures.extraction",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalInstrument",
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
                (
                    "pipeline",
                    models.CharField(
                        choices=grainqc.captures.models.instruments.pipeline_choices,
                        max_length=30,
                        verbose_name="kind",
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Used for uploads of this kind that name no instrument.",
                        verbose_name="default",
                    ),
                ),
                (
                    "dpi",
                    models.FloatField(
                        blank=True,
                        help_text="Outranks the tag in a file. Leave empty if it varies.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(20),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="resolution (dpi)",
                    ),
                ),
                (
                    "lowest_nm",
                    models.FloatField(
                        blank=True,
                        help_text="Bands outside the range are trimmed.",
                        null=True,
                        verbose_name="lowest wavelength (nm)",
                    ),
                ),
                (
                    "highest_nm",
                    models.FloatField(blank=True, null=True, verbose_name="highest wavelength (nm)"),
                ),
                (
                    "sensor",
                    models.CharField(
                        blank=True,
                        help_text="Cubes whose header has this in its “sensor type” are taken to come from here.",
                        max_length=100,
                        verbose_name="sensor",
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
                "verbose_name": "historical instrument",
                "verbose_name_plural": "historical instruments",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalLabel",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("x", models.PositiveIntegerField()),
                ("y", models.PositiveIntegerField()),
                ("struck", models.BooleanField(default=False, verbose_name="struck out")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("tray", "Sorted tray"),
                            ("review", "Targeted review"),
                            ("audit", "Random audit"),
                        ],
                        max_length=20,
                        verbose_name="origin",
                    ),
                ),
                ("at", models.DateTimeField(editable=False)),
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
                    "by",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "capture",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="captures.capture",
                    ),
                ),
                (
                    "defect_class",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.defectclass",
                        verbose_name="class",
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
                "verbose_name": "historical label",
                "verbose_name_plural": "historical labels",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Instrument",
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
                (
                    "pipeline",
                    models.CharField(
                        choices=grainqc.captures.models.instruments.pipeline_choices,
                        max_length=30,
                        verbose_name="kind",
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "is_default",
                    models.BooleanField(
                        default=False,
                        help_text="Used for uploads of this kind that name no instrument.",
                        verbose_name="default",
                    ),
                ),
                (
                    "dpi",
                    models.FloatField(
                        blank=True,
                        help_text="Outranks the tag in a file. Leave empty if it varies.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(20),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="resolution (dpi)",
                    ),
                ),
                (
                    "lowest_nm",
                    models.FloatField(
                        blank=True,
                        help_text="Bands outside the range are trimmed.",
                        null=True,
                        verbose_name="lowest wavelength (nm)",
                    ),
                ),
                (
                    "highest_nm",
                    models.FloatField(blank=True, null=True, verbose_name="highest wavelength (nm)"),
                ),
                (
                    "sensor",
                    models.CharField(
                        blank=True,
                        help_text="Cubes whose header has this in its “sensor type” are taken to come from here.",
                        max_length=100,
                        verbose_name="sensor",
                    ),
                ),
            ],
            options={
                "verbose_name": "instrument",
                "verbose_name_plural": "instruments",
                "ordering": ["pipeline", "-is_default", "name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="instrument_name",
                        violation_error_message="This name is already in use.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalReferenceFile",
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
                ("name", models.CharField(max_length=255, verbose_name="file")),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        help_text="white or dark for a reference; table for a row's.",
                        max_length=20,
                        verbose_name="role",
                    ),
                ),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("size_bytes", models.BigIntegerField(editable=False)),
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
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="captures.instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical reference",
                "verbose_name_plural": "historical references",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCapture",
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
                (
                    "pipeline",
                    models.CharField(
                        choices=grainqc.captures.models.instruments.pipeline_choices,
                        max_length=30,
                        verbose_name="kind",
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                (
                    "fingerprint",
                    models.CharField(
                        editable=False, help_text="Of its files, bar the references.", max_length=64
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("portion", "Portion of the sample"),
                            ("training", "Training material only"),
                        ],
                        default="portion",
                        max_length=20,
                        verbose_name="use",
                    ),
                ),
                (
                    "dpi",
                    models.FloatField(
                        blank=True,
                        help_text="Outranks the instrument's and the file's.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(20),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="resolution (dpi)",
                    ),
                ),
                (
                    "region",
                    models.JSONField(
                        blank=True,
                        help_text="x, y, width, height",
                        null=True,
                        verbose_name="region of interest",
                    ),
                ),
                (
                    "accepted",
                    models.JSONField(
                        blank=True, default=list, help_text="Points as x, y.", verbose_name="accepted objects"
                    ),
                ),
                (
                    "dismissed",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Points as x, y.",
                        verbose_name="dismissed objects",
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
                    "fraction",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sizefraction",
                        verbose_name="fraction",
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
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="captures.capture",
                        verbose_name="replaces",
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
                        verbose_name="sample",
                    ),
                ),
                (
                    "tray_class",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Labels every object that has no label of its own.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.defectclass",
                        verbose_name="sorted tray of",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="captures.instrument",
                        verbose_name="instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical capture",
                "verbose_name_plural": "historical captures",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="capture",
            name="instrument",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="captures",
                to="captures.instrument",
                verbose_name="instrument",
            ),
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("x", models.PositiveIntegerField()),
                ("y", models.PositiveIntegerField()),
                (
                    "row",
                    models.PositiveIntegerField(
                        editable=False, help_text="In the present extraction, if any.", null=True
                    ),
                ),
                ("struck", models.BooleanField(default=False, verbose_name="struck out")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("tray", "Sorted tray"),
                            ("review", "Targeted review"),
                            ("audit", "Random audit"),
                        ],
                        max_length=20,
                        verbose_name="origin",
                    ),
                ),
                ("at", models.DateTimeField(editable=False)),
                (
                    "by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "capture",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="labels",
                        to="captures.capture",
                    ),
                ),
                (
                    "defect_class",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="labels",
                        to="samples.defectclass",
                        verbose_name="class",
                    ),
                ),
            ],
            options={
                "verbose_name": "label",
                "verbose_name_plural": "labels",
            },
        ),
        migrations.CreateModel(
            name="ReferenceFile",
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
                ("name", models.CharField(max_length=255, verbose_name="file")),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        help_text="white or dark for a reference; table for a row's.",
                        max_length=20,
                        verbose_name="role",
                    ),
                ),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("size_bytes", models.BigIntegerField(editable=False)),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="references",
                        to="captures.instrument",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "reference",
                "verbose_name_plural": "references",
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["sample", "instrument"], name="capture_by_sample_instrument"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["name"], name="capture_by_name"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["pipeline"], name="capture_by_pipeline"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["sample", "pipeline"], name="capture_by_sample_pipeline"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=grainqc.common.indexes.SearchIndex(fields=["name"], name="capture_search"),
        ),
        migrations.AddConstraint(
            model_name="capture",
            constraint=models.UniqueConstraint(
                condition=models.Q(("archived", False)), fields=("fingerprint",), name="capture_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(fields=("capture", "row"), name="one_label_per_object"),
        ),
    ]
