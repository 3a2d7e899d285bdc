import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import grainqc.common.indexes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Letter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("addresses", models.JSONField(help_text="Those still to be written to.")),
                ("subject", models.TextField()),
                ("body", models.TextField()),
                ("attachments", models.JSONField(help_text="The hash of a stored file, by its name.")),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=400, verbose_name="job")),
                ("task", models.CharField(max_length=100)),
                ("subject_id", models.BigIntegerField(help_text="The record that the task works on.")),
                (
                    "queue",
                    models.CharField(
                        choices=[("analysis", "Analysis"), ("training", "Training")],
                        max_length=20,
                        verbose_name="queue",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=20,
                        verbose_name="status",
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0, verbose_name="attempts")),
                ("claim", models.UUIDField(editable=False, null=True)),
                ("progress", models.FloatField(default=0, help_text="From 0 to 1.")),
                ("step", models.CharField(blank=True, max_length=200)),
                ("error", models.TextField(blank=True, verbose_name="error")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                (
                    "heard_at",
                    models.DateTimeField(
                        help_text="When it was last queued, or its worker last gave a sign of life."
                    ),
                ),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                (
                    "requested_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="requested by",
                    ),
                ),
            ],
            options={
                "verbose_name": "job",
                "verbose_name_plural": "jobs",
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["task", "subject_id"], name="jobs_job_task_342157_idx"),
                    grainqc.common.indexes.SearchIndex(fields=["title", "error"], name="job_search"),
                ],
            },
        ),
    ]
