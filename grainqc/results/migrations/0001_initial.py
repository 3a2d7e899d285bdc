import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("calibrations", "0001_initial"),
        ("captures", "0001_initial"),
        ("jobs", "0001_initial"),
        ("samples", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Lookout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("since", models.DateTimeField(help_text="Every change before then has been read.")),
                ("stamp", models.JSONField(help_text="Of the later changes that have been read too.")),
            ],
        ),
        migrations.CreateModel(
            name="Shortlist",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sample_ids", models.JSONField(default=list)),
                (
                    "considered",
                    models.PositiveIntegerField(
                        default=0, help_text="How many samples they were chosen from."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="shortlists",
                        to="calibrations.modelversion",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Alarm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("signs", models.JSONField(default=list, help_text="target, rule and message, for each.")),
                ("suspends", models.BooleanField(default=False, verbose_name="suspended the model")),
                ("raised_at", models.DateTimeField(auto_now_add=True, verbose_name="raised")),
                ("closed_at", models.DateTimeField(null=True, verbose_name="closed")),
                ("conclusion", models.TextField(blank=True, verbose_name="conclusion")),
                (
                    "covers_until",
                    models.DateTimeField(help_text="Checks up to then raise no other alarm.", null=True),
                ),
                (
                    "closed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="closed by",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alarms",
                        to="calibrations.modelversion",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "alarm",
                "verbose_name_plural": "alarms",
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("closed_at", None)),
                        fields=("model",),
                        name="one_open_alarm_per_model",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "target",
                    models.CharField(
                        help_text="An analyte's key; for kernels, sound or damaged.", max_length=50
                    ),
                ),
                (
                    "known_at",
                    models.DateTimeField(
                        db_index=True, help_text="When people first knew.", verbose_name="known"
                    ),
                ),
                (
                    "vouched",
                    models.BooleanField(
                        help_text="False where the model had itself withheld its answer.",
                        verbose_name="counts",
                    ),
                ),
                ("measured", models.FloatField(null=True)),
                ("predicted", models.FloatField(null=True)),
                (
                    "calls",
                    models.PositiveIntegerField(
                        default=0, help_text="How many calls of a class were checked."
                    ),
                ),
                ("wrong", models.PositiveIntegerField(default=0)),
                (
                    "tolerated",
                    models.FloatField(
                        default=0, help_text="The share of wrong calls that validation allows."
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="checks",
                        to="calibrations.modelversion",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="samples.sample"
                    ),
                ),
            ],
            options={
                "ordering": ["known_at", "sample_id"],
                "indexes": [
                    models.Index(fields=["model", "target", "known_at", "sample"], name="checks_in_order"),
                    models.Index(fields=["model", "known_at"], name="checks_by_time"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("model", "target", "sample"), name="checked_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("basis", models.CharField(help_text="Names the set of extractions.", max_length=64)),
                ("in_domain", models.BooleanField()),
                (
                    "findings",
                    models.JSONField(
                        default=list, help_text="Why it cannot be trusted, or could not be made."
                    ),
                ),
                (
                    "answers",
                    models.JSONField(
                        default=list, help_text="One for each target, where whole samples are labelled."
                    ),
                ),
                (
                    "calls_sha256",
                    models.CharField(blank=True, help_text="Where objects are labelled.", max_length=64),
                ),
                (
                    "explanation_sha256",
                    models.CharField(blank=True, help_text="Where numbers are predicted.", max_length=64),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("extractions", models.ManyToManyField(related_name="predictions", to="captures.extraction")),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="predictions",
                        to="calibrations.modelversion",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="predictions",
                        to="samples.sample",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("model", "basis"), name="predicted_once")],
            },
        ),
    ]
