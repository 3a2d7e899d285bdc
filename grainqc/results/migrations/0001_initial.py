import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("calibrations", "0001_initial"),
        ("captures", "0001_initial"),
        ("samples", "0001_initial"),
    ]

    operations = [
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
