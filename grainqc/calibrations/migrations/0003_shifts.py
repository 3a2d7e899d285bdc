import logging
from itertools import combinations
from typing import Any

import django.db.models.deletion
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
        ("calibrations", "0002_revalidation"),
        ("captures", "0004_batches"),
    ]

    operations = [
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
