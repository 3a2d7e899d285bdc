import logging
from itertools import combinations
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


def report_overlapping_models(apps: Any, schema_editor: Any) -> None:
    """Log each pair of active models that predict one analyte. A manager chooses between them."""
    versions = apps.get_model("calibrations", "ModelVersion").objects.using(schema_editor.connection.alias)
    for later, earlier in combinations(versions.filter(status="active").order_by("-activated_at"), 2):
        shared = set(later.targets.split(",")) & set(earlier.targets.split(","))
        fields = ("crop_id", "instrument_id", "fraction_id")
        if shared and all(getattr(later, name) == getattr(earlier, name) for name in fields):
            logging.getLogger(__name__).warning(
                "Two active models predict %s %s on %s. The one activated last is used. "
                "A manager should keep one of them, on the home page.",
                later.crop.name,
                ", ".join(sorted(shared)),
                later.instrument.name,
            )


class Migration(migrations.Migration):
    dependencies = [
        ("calibrations", "0001_initial"),
        ("captures", "0002_release_0_2_0"),
        ("jobs", "0001_initial"),
        ("samples", "0002_release_0_2_0"),
    ]

    operations = [
        migrations.AddField(
            model_name="historicalmodelversion",
            name="outline_method",
            field=models.CharField(
                default="rules",
                editable=False,
                help_text="Of the extractions that it was trained on.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="historicalmodelversion",
            name="scans_from",
            field=models.DateTimeField(
                editable=False,
                help_text="When the lamp was changed. It does not predict earlier scans.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="outline_method",
            field=models.CharField(
                default="rules",
                editable=False,
                help_text="Of the extractions that it was trained on.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="scans_from",
            field=models.DateTimeField(
                editable=False,
                help_text="When the lamp was changed. It does not predict earlier scans.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="test",
            field=models.CharField(
                blank=True,
                help_text="The samples to test on, such as site=North.",
                max_length=200,
                verbose_name="test set",
            ),
        ),
        migrations.AlterField(
            model_name="trainingrun",
            name="grouping",
            field=models.CharField(
                help_text="A `Grouping`, or attribute:KEY.",
                max_length=60,
                verbose_name="kept together in validation",
            ),
        ),
        migrations.CreateModel(
            name="Transfer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "changed_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="When the lamp was changed, if the instrument is the model's own.",
                        null=True,
                    ),
                ),
                (
                    "proposed",
                    models.JSONField(
                        default=list,
                        editable=False,
                        help_text="Ids of samples that would make good standards, best first.",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="captures.instrument",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transfers",
                        to="calibrations.modelversion",
                    ),
                ),
                ("skipped", models.ManyToManyField(editable=False, related_name="+", to="samples.sample")),
            ],
            options={
                "verbose_name": "transfer",
                "verbose_name_plural": "transfers",
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="transfer",
            field=models.ForeignKey(
                help_text="If it refits another model.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="calibrations.transfer",
            ),
        ),
        migrations.CreateModel(
            name="Revalidation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("outline_method", models.CharField(max_length=20)),
                (
                    "requested_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When its latest job was queued."
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("holdout", "Labelled groups that it was not trained on"),
                            ("cross-validation", "Cross-validation on its training scans"),
                        ],
                        help_text="Empty until it has scores.",
                        max_length=20,
                    ),
                ),
                ("scores_sha256", models.CharField(blank=True, max_length=64)),
                ("groups", models.PositiveIntegerField(default=0)),
                (
                    "classes",
                    models.JSONField(default=list, help_text="name, scored and right (counts), for each."),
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
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revalidations",
                        to="calibrations.modelversion",
                    ),
                ),
            ],
            options={
                "verbose_name": "revalidation",
                "verbose_name_plural": "revalidations",
                "constraints": [
                    models.UniqueConstraint(fields=("model", "outline_method"), name="revalidated_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Shift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target", models.CharField(max_length=50)),
                ("bias", models.FloatField(help_text="The mean of measured − predicted since then.")),
                (
                    "samples",
                    models.PositiveIntegerField(help_text="How many checked samples that mean is from."),
                ),
                (
                    "first_capture",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="captures.capture"
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="shifts",
                        to="calibrations.modelversion",
                    ),
                ),
            ],
            options={
                "ordering": ["first_capture_id"],
                "constraints": [
                    models.UniqueConstraint(fields=("model", "target"), name="one_shift_per_target")
                ],
            },
        ),
        migrations.RunPython(report_overlapping_models, migrations.RunPython.noop),
    ]
