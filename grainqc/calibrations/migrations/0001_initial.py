import datetime

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import grainqc.captures.models.instruments


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("captures", "0001_initial"),
        ("jobs", "0001_initial"),
        ("samples", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="FrozenDataset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sha256", models.CharField(max_length=64)),
                (
                    "digest",
                    models.CharField(
                        default="", help_text="Of the contents, whatever the file.", max_length=64
                    ),
                ),
                ("rows", models.PositiveIntegerField()),
                ("groups", models.PositiveIntegerField()),
                ("notes", models.JSONField(default=list, help_text="What was left out, and why.")),
                (
                    "row_samples",
                    models.JSONField(
                        default=list, help_text="Each row's sample, where samples are labelled."
                    ),
                ),
                (
                    "exclusions",
                    models.JSONField(default=list, help_text="id, sample, code, reason and by, for each."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("extractions", models.ManyToManyField(related_name="datasets", to="captures.extraction")),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalExclusion",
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
                ("reason", models.CharField(max_length=300, verbose_name="reason")),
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
            ],
            options={
                "verbose_name": "historical exclusion",
                "verbose_name_plural": "historical exclusions",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="ModelVersion",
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
                    "pipeline",
                    models.CharField(
                        choices=grainqc.captures.models.instruments.pipeline_choices,
                        max_length=30,
                        verbose_name="kind",
                    ),
                ),
                (
                    "targets",
                    models.CharField(
                        help_text="“class”, or analytes' keys with commas.",
                        max_length=500,
                        verbose_name="predicts",
                    ),
                ),
                ("version", models.PositiveIntegerField(verbose_name="version")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("candidate", "Candidate"),
                            ("active", "Active"),
                            ("suspended", "Suspended"),
                            ("retired", "Retired"),
                        ],
                        default="candidate",
                        max_length=20,
                        verbose_name="status",
                    ),
                ),
                ("recipe", models.CharField(max_length=50, verbose_name="recipe")),
                (
                    "class_ids",
                    models.JSONField(
                        default=list, editable=False, help_text="The defect class of each output."
                    ),
                ),
                ("report", models.JSONField(editable=False)),
                ("sha256", models.CharField(editable=False, max_length=64)),
                ("simulated", models.BooleanField(default=False, verbose_name="simulated")),
                ("activated_at", models.DateTimeField(editable=False, null=True, verbose_name="activated")),
                (
                    "barred",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="Until a person closes it.",
                        verbose_name="barred by an alarm",
                    ),
                ),
                (
                    "imported_from",
                    models.CharField(
                        blank=True, editable=False, max_length=255, verbose_name="imported from"
                    ),
                ),
                (
                    "activated_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="samples.crop", verbose_name="crop"
                    ),
                ),
                (
                    "fraction",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.sizefraction",
                        verbose_name="fraction",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="captures.instrument",
                        verbose_name="instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalSchedule",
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
                    "cadence",
                    models.CharField(
                        choices=[
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("values", "After new reference values"),
                        ],
                        default="weekly",
                        max_length=20,
                        verbose_name="when",
                    ),
                ),
                (
                    "at",
                    models.TimeField(
                        default=datetime.time(2, 0),
                        help_text="In the lab's time zone.",
                        verbose_name="time of day",
                    ),
                ),
                (
                    "weekday",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Monday"),
                            (1, "Tuesday"),
                            (2, "Wednesday"),
                            (3, "Thursday"),
                            (4, "Friday"),
                            (5, "Saturday"),
                            (6, "Sunday"),
                        ],
                        default=0,
                        verbose_name="day of the week",
                    ),
                ),
                (
                    "day_of_month",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="A shorter month uses its last day.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31),
                        ],
                        verbose_name="day of the month",
                    ),
                ),
                (
                    "after_values",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="How many samples with lab values, or labelled kernels.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="new reference values",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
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
                    "model",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Retrained with the recipe, options and seed of whichever version of it is in use.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="calibrations.modelversion",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical schedule",
                "verbose_name_plural": "historical schedules",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("bias", "Bias"), ("slope", "Bias and slope")], default="bias", max_length=20
                    ),
                ),
                (
                    "latest",
                    models.PositiveSmallIntegerField(
                        default=20,
                        help_text="How many of the latest samples with lab values to use.",
                        validators=[
                            django.core.validators.MinValueValidator(10),
                            django.core.validators.MaxValueValidator(1000),
                        ],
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
                ("samples", models.ManyToManyField(editable=False, related_name="+", to="samples.sample")),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="corrections",
                        to="calibrations.modelversion",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="correction",
                        to="calibrations.modelversion",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("better", "Recommended"),
                            ("worse", "Worse"),
                            ("unclear", "No clear gain"),
                            ("too-few", "Too few to tell"),
                        ],
                        editable=False,
                        max_length=20,
                    ),
                ),
                ("advice", models.TextField(blank=True, editable=False)),
                (
                    "differences",
                    models.JSONField(default=list, editable=False, help_text="One for each target."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
                    "challenger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="challenges",
                        to="calibrations.modelversion",
                    ),
                ),
                (
                    "champion",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="defences",
                        to="calibrations.modelversion",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Schedule",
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
                    "cadence",
                    models.CharField(
                        choices=[
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("values", "After new reference values"),
                        ],
                        default="weekly",
                        max_length=20,
                        verbose_name="when",
                    ),
                ),
                (
                    "at",
                    models.TimeField(
                        default=datetime.time(2, 0),
                        help_text="In the lab's time zone.",
                        verbose_name="time of day",
                    ),
                ),
                (
                    "weekday",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Monday"),
                            (1, "Tuesday"),
                            (2, "Wednesday"),
                            (3, "Thursday"),
                            (4, "Friday"),
                            (5, "Saturday"),
                            (6, "Sunday"),
                        ],
                        default=0,
                        verbose_name="day of the week",
                    ),
                ),
                (
                    "day_of_month",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="A shorter month uses its last day.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31),
                        ],
                        verbose_name="day of the month",
                    ),
                ),
                (
                    "after_values",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="How many samples with lab values, or labelled kernels.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="new reference values",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "counted_from",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        editable=False,
                        help_text="When it last ran or was set.",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        help_text="Retrained with the recipe, options and seed of whichever version of it is in use.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="calibrations.modelversion",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "schedule",
                "verbose_name_plural": "schedules",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ScheduledRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        blank=True, help_text="Of the data, with nothing held out.", max_length=64
                    ),
                ),
                ("summary", models.TextField(blank=True)),
                ("failure_told", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                (
                    "candidate",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scheduled_runs",
                        to="calibrations.modelversion",
                        verbose_name="candidate",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="calibrations.schedule",
                        verbose_name="schedule",
                    ),
                ),
            ],
            options={
                "verbose_name": "scheduled run",
                "verbose_name_plural": "scheduled runs",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="TrainingRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                (
                    "targets",
                    models.CharField(
                        help_text="“class”, or analytes' keys with commas.",
                        max_length=500,
                        verbose_name="predicts",
                    ),
                ),
                ("recipes", models.JSONField(verbose_name="recipes")),
                ("options", models.JSONField(blank=True, default=dict)),
                ("seed", models.PositiveIntegerField(default=0)),
                ("sound_or_damaged", models.BooleanField(default=False)),
                (
                    "grouping",
                    models.CharField(
                        choices=[
                            ("lot", "Lot or plot, else sample"),
                            ("cultivar", "Cultivar"),
                            ("sample", "Sample"),
                            ("capture", "Scan (for sorted trays of unrelated grain)"),
                        ],
                        max_length=20,
                        verbose_name="kept whole in validation",
                    ),
                ),
                (
                    "refusals",
                    models.JSONField(default=list, help_text="Why a recipe gave no model, where others did."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                (
                    "crop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="samples.crop", verbose_name="crop"
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="calibrations.frozendataset",
                    ),
                ),
                (
                    "fraction",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.sizefraction",
                        verbose_name="fraction",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="captures.instrument",
                        verbose_name="instrument",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name": "training run",
                "verbose_name_plural": "training runs",
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="modelversion",
            name="run",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="versions",
                to="calibrations.trainingrun",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalModelVersion",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("created_at", models.DateTimeField(blank=True, editable=False, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "pipeline",
                    models.CharField(
                        choices=grainqc.captures.models.instruments.pipeline_choices,
                        max_length=30,
                        verbose_name="kind",
                    ),
                ),
                (
                    "targets",
                    models.CharField(
                        help_text="“class”, or analytes' keys with commas.",
                        max_length=500,
                        verbose_name="predicts",
                    ),
                ),
                ("version", models.PositiveIntegerField(verbose_name="version")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("candidate", "Candidate"),
                            ("active", "Active"),
                            ("suspended", "Suspended"),
                            ("retired", "Retired"),
                        ],
                        default="candidate",
                        max_length=20,
                        verbose_name="status",
                    ),
                ),
                ("recipe", models.CharField(max_length=50, verbose_name="recipe")),
                (
                    "class_ids",
                    models.JSONField(
                        default=list, editable=False, help_text="The defect class of each output."
                    ),
                ),
                ("sha256", models.CharField(editable=False, max_length=64)),
                ("simulated", models.BooleanField(default=False, verbose_name="simulated")),
                ("activated_at", models.DateTimeField(editable=False, null=True, verbose_name="activated")),
                (
                    "barred",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="Until a person closes it.",
                        verbose_name="barred by an alarm",
                    ),
                ),
                (
                    "imported_from",
                    models.CharField(
                        blank=True, editable=False, max_length=255, verbose_name="imported from"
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
                    "activated_by",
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
                (
                    "run",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="calibrations.trainingrun",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical model",
                "verbose_name_plural": "historical models",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Exclusion",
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
                ("reason", models.CharField(max_length=300, verbose_name="reason")),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="exclusions",
                        to="samples.sample",
                        verbose_name="sample",
                    ),
                ),
            ],
            options={
                "verbose_name": "exclusion",
                "verbose_name_plural": "exclusions",
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("archived", False)),
                        fields=("sample", "pipeline"),
                        name="excluded_once",
                        violation_error_message="This sample is already excluded.",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                models.F("pipeline"),
                models.F("crop"),
                models.F("instrument"),
                django.db.models.functions.comparison.Coalesce(
                    "fraction", 0, output_field=models.BigIntegerField()
                ),
                models.F("targets"),
                condition=models.Q(("status", "active")),
                name="one_active_model_per_binding",
            ),
        ),
    ]
