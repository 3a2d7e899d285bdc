import django.db.models.deletion
import django.db.models.functions.text
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("samples", "0002_release_0_2_0"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="HistoricalSavedView",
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
                    "query",
                    models.TextField(
                        blank=True,
                        help_text="Of the Results page's URL.",
                        max_length=8000,
                        verbose_name="query",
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
                "verbose_name": "historical saved view",
                "verbose_name_plural": "historical saved views",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="SavedView",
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
                    "query",
                    models.TextField(
                        blank=True,
                        help_text="Of the Results page's URL.",
                        max_length=8000,
                        verbose_name="query",
                    ),
                ),
            ],
            options={
                "verbose_name": "saved view",
                "verbose_name_plural": "saved views",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="saved_view_name",
                        violation_error_message="This name is already in use.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StaleSample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sample_id", models.BigIntegerField()),
                (
                    "part",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "Lab values and sieves"),
                            (2, "Predictions"),
                            (3, "Traits and defect shares"),
                        ]
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["part", "sample_id"], name="stale_samples")],
            },
        ),
        migrations.CreateModel(
            name="Cell",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "part",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "Lab values and sieves"),
                            (2, "Predictions"),
                            (3, "Traits and defect shares"),
                        ]
                    ),
                ),
                ("key", models.CharField(help_text="A column's `cell_key`.", max_length=80)),
                ("number", models.FloatField(null=True)),
                ("text", models.CharField(blank=True, help_text="A category, or yes or no.", max_length=100)),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("source", models.CharField(help_text="measured, reviewed or predicted.", max_length=20)),
                ("note", models.TextField(blank=True)),
                (
                    "sample",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="cell",
                        to="samples.sample",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["sample", "part"], name="cells_of_sample"),
                    models.Index(fields=["key", "sample", "number", "text"], name="cells_of_column"),
                ],
            },
        ),
    ]
