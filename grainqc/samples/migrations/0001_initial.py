from decimal import Decimal

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.text
import django.utils.timezone
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import grainqc.common.indexes
import grainqc.samples.models.lab


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Crop",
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
            ],
            options={
                "verbose_name": "crop",
                "verbose_name_plural": "crops",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Analyte",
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
                    "key",
                    models.SlugField(
                        help_text="Its name in sheets and in the API, such as moisture.", verbose_name="key"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[("number", "Number"), ("category", "Category"), ("flag", "Yes or no")],
                        default="number",
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                ("unit", models.CharField(blank=True, max_length=20, verbose_name="unit")),
                (
                    "basis",
                    models.CharField(
                        blank=True,
                        choices=[("as-is", "as is"), ("dry", "dry matter")],
                        max_length=20,
                        verbose_name="basis",
                    ),
                ),
                ("minimum", models.FloatField(blank=True, null=True, verbose_name="lowest valid value")),
                ("maximum", models.FloatField(blank=True, null=True, verbose_name="highest valid value")),
                (
                    "decimals",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[django.core.validators.MaxValueValidator(6)],
                        verbose_name="decimals",
                    ),
                ),
                (
                    "categories",
                    models.CharField(
                        blank=True,
                        help_text="Separated by commas.",
                        max_length=500,
                        verbose_name="categories",
                    ),
                ),
                (
                    "from_cultivar",
                    models.BooleanField(
                        default=False,
                        help_text="For a category, where none is typed.",
                        verbose_name="defaults to the cultivar's type",
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("sample", "The sample"),
                            ("fraction", "Each size fraction"),
                            ("class", "Each defect class"),
                        ],
                        default="sample",
                        editable=False,
                        max_length=20,
                    ),
                ),
                (
                    "built_in",
                    models.BooleanField(
                        default=False, editable=False, help_text="Calculations find it by its key."
                    ),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        blank=True,
                        help_text="Only this crop's sample pages ask for it. Left empty, all do.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
            ],
            options={
                "verbose_name": "analyte",
                "verbose_name_plural": "analytes",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Cultivar",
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
                    "type",
                    models.CharField(
                        blank=True,
                        help_text="Such as malting or naked. Its samples take this type.",
                        max_length=50,
                        verbose_name="type",
                    ),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cultivars",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
            ],
            options={
                "verbose_name": "cultivar",
                "verbose_name_plural": "cultivars",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="DefectClass",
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
                ("name", models.CharField(max_length=60, verbose_name="name")),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        default=50,
                        help_text="Sets the order in tables, and the gallery's keys.",
                        verbose_name="position",
                    ),
                ),
                ("is_sound", models.BooleanField(default=False, editable=False, verbose_name="sound")),
                (
                    "crop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="defect_classes",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
            ],
            options={
                "verbose_name": "defect class",
                "verbose_name_plural": "defect classes",
                "ordering": ["crop_id", "-is_sound", "position", "id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalAnalyte",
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
                    "key",
                    models.SlugField(
                        help_text="Its name in sheets and in the API, such as moisture.", verbose_name="key"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "kind",
                    models.CharField(
                        choices=[("number", "Number"), ("category", "Category"), ("flag", "Yes or no")],
                        default="number",
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                ("unit", models.CharField(blank=True, max_length=20, verbose_name="unit")),
                (
                    "basis",
                    models.CharField(
                        blank=True,
                        choices=[("as-is", "as is"), ("dry", "dry matter")],
                        max_length=20,
                        verbose_name="basis",
                    ),
                ),
                ("minimum", models.FloatField(blank=True, null=True, verbose_name="lowest valid value")),
                ("maximum", models.FloatField(blank=True, null=True, verbose_name="highest valid value")),
                (
                    "decimals",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[django.core.validators.MaxValueValidator(6)],
                        verbose_name="decimals",
                    ),
                ),
                (
                    "categories",
                    models.CharField(
                        blank=True,
                        help_text="Separated by commas.",
                        max_length=500,
                        verbose_name="categories",
                    ),
                ),
                (
                    "from_cultivar",
                    models.BooleanField(
                        default=False,
                        help_text="For a category, where none is typed.",
                        verbose_name="defaults to the cultivar's type",
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("sample", "The sample"),
                            ("fraction", "Each size fraction"),
                            ("class", "Each defect class"),
                        ],
                        default="sample",
                        editable=False,
                        max_length=20,
                    ),
                ),
                (
                    "built_in",
                    models.BooleanField(
                        default=False, editable=False, help_text="Calculations find it by its key."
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
                        help_text="Only this crop's sample pages ask for it. Left empty, all do.",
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
                "verbose_name": "historical analyte",
                "verbose_name_plural": "historical analytes",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCultivar",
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
                    "type",
                    models.CharField(
                        blank=True,
                        help_text="Such as malting or naked. Its samples take this type.",
                        max_length=50,
                        verbose_name="type",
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
                "verbose_name": "historical cultivar",
                "verbose_name_plural": "historical cultivars",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalDefectClass",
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
                ("name", models.CharField(max_length=60, verbose_name="name")),
                (
                    "position",
                    models.PositiveSmallIntegerField(
                        default=50,
                        help_text="Sets the order in tables, and the gallery's keys.",
                        verbose_name="position",
                    ),
                ),
                ("is_sound", models.BooleanField(default=False, editable=False, verbose_name="sound")),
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
                "verbose_name": "historical defect class",
                "verbose_name_plural": "historical defect classes",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalLab",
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
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("address", models.TextField(blank=True, verbose_name="address")),
                (
                    "time_zone",
                    models.CharField(
                        choices=grainqc.samples.models.lab.time_zones,
                        default="UTC",
                        max_length=64,
                        verbose_name="time zone",
                    ),
                ),
                (
                    "site_address",
                    models.CharField(
                        blank=True,
                        help_text="Where other devices reach GrainQC. QR codes and e-mails lead there.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^https?://[^\\s/?#]+/?\\Z", "Type it like http://lab-pc:8000."
                            )
                        ],
                        verbose_name="site address",
                    ),
                ),
                (
                    "may_sign_own_results",
                    models.BooleanField(
                        default=False,
                        help_text="A manager may sign results that they entered.",
                        verbose_name="one-person lab",
                    ),
                ),
                (
                    "simulated",
                    models.BooleanField(default=False, editable=False, help_text="True of the demo."),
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
                    "default_crop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="For a sample that names none.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.crop",
                        verbose_name="default crop",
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
                "verbose_name": "historical lab",
                "verbose_name_plural": "historical labs",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSieveSet",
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
                    "tolerance_percent",
                    models.DecimalField(
                        decimal_places=2,
                        default=Decimal("1"),
                        help_text="How far the sum of the fractions may lie from the test portion.",
                        max_digits=4,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="tolerance (%)",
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
                "verbose_name": "historical sieve set",
                "verbose_name_plural": "historical sieve sets",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSupplier",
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
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("address", models.TextField(blank=True, verbose_name="address")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="e-mail")),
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
                "verbose_name": "historical supplier",
                "verbose_name_plural": "historical suppliers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Lab",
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
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("address", models.TextField(blank=True, verbose_name="address")),
                (
                    "time_zone",
                    models.CharField(
                        choices=grainqc.samples.models.lab.time_zones,
                        default="UTC",
                        max_length=64,
                        verbose_name="time zone",
                    ),
                ),
                (
                    "site_address",
                    models.CharField(
                        blank=True,
                        help_text="Where other devices reach GrainQC. QR codes and e-mails lead there.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^https?://[^\\s/?#]+/?\\Z", "Type it like http://lab-pc:8000."
                            )
                        ],
                        verbose_name="site address",
                    ),
                ),
                (
                    "may_sign_own_results",
                    models.BooleanField(
                        default=False,
                        help_text="A manager may sign results that they entered.",
                        verbose_name="one-person lab",
                    ),
                ),
                (
                    "simulated",
                    models.BooleanField(default=False, editable=False, help_text="True of the demo."),
                ),
                (
                    "default_crop",
                    models.ForeignKey(
                        help_text="For a sample that names none.",
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.crop",
                        verbose_name="default crop",
                    ),
                ),
            ],
            options={
                "verbose_name": "lab",
                "verbose_name_plural": "labs",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Lot",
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
                ("code", models.CharField(db_index=True, max_length=100, verbose_name="code")),
                (
                    "received_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="received"
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                ("simulated", models.BooleanField(default=False, editable=False, verbose_name="simulated")),
                (
                    "crop_year",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1900),
                            django.core.validators.MaxValueValidator(2200),
                        ],
                        verbose_name="crop year",
                    ),
                ),
                (
                    "tonnes",
                    models.DecimalField(
                        blank=True,
                        decimal_places=3,
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="tonnes",
                    ),
                ),
                ("vehicle", models.CharField(blank=True, max_length=100, verbose_name="vehicle")),
                ("destination", models.CharField(blank=True, max_length=100, verbose_name="destination")),
                (
                    "locked_at",
                    models.DateTimeField(
                        editable=False, help_text="Set by signing.", null=True, verbose_name="locked"
                    ),
                ),
                (
                    "changes",
                    models.PositiveIntegerField(default=0, editable=False, help_text="See `note_change`."),
                ),
                (
                    "judged",
                    models.BooleanField(default=False, editable=False, help_text="Since the last change."),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        blank=True,
                        help_text="Left empty, the lab's default crop.",
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
                (
                    "cultivar",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.cultivar",
                        verbose_name="cultivar",
                    ),
                ),
            ],
            options={
                "verbose_name": "lot",
                "verbose_name_plural": "lots",
                "ordering": ["-received_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="SheetImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("preview", "Not imported yet"),
                            ("imported", "Imported"),
                            ("undone", "Undone"),
                        ],
                        default="preview",
                        max_length=20,
                        verbose_name="status",
                    ),
                ),
                (
                    "format_version",
                    models.PositiveSmallIntegerField(default=1, help_text="Of the JSON fields."),
                ),
                ("columns", models.JSONField(default=list, help_text="What each column holds.")),
                (
                    "left_out",
                    models.JSONField(default=list, help_text="Rows, as a spreadsheet numbers them."),
                ),
                ("preview", models.JSONField(null=True)),
                (
                    "journal",
                    models.JSONField(
                        default=dict, help_text="What undoing needs, besides the values' history."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="uploaded")),
                ("imported_at", models.DateTimeField(null=True, verbose_name="imported")),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "crop",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="samples.crop",
                        verbose_name="crop of new samples",
                    ),
                ),
                (
                    "imported_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="imported by",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "undone_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="uploaded by",
                    ),
                ),
            ],
            options={
                "verbose_name": "lab sheet",
                "verbose_name_plural": "lab sheets",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="SieveSet",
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
                    "tolerance_percent",
                    models.DecimalField(
                        decimal_places=2,
                        default=Decimal("1"),
                        help_text="How far the sum of the fractions may lie from the test portion.",
                        max_digits=4,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="tolerance (%)",
                    ),
                ),
            ],
            options={
                "verbose_name": "sieve set",
                "verbose_name_plural": "sieve sets",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="sieve_set_name",
                        violation_error_message="This name is already in use.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Sample",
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
                ("code", models.CharField(db_index=True, max_length=100, verbose_name="code")),
                (
                    "received_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="received"
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                ("simulated", models.BooleanField(default=False, editable=False, verbose_name="simulated")),
                (
                    "group",
                    models.CharField(
                        blank=True,
                        help_text="Samples of one plot resemble each other, so validation keeps them together.",
                        max_length=100,
                        verbose_name="plot or group",
                    ),
                ),
                (
                    "locked_at",
                    models.DateTimeField(
                        editable=False, help_text="Set by signing.", null=True, verbose_name="locked"
                    ),
                ),
                (
                    "signed_predictions",
                    models.JSONField(editable=False, help_text="Those that stood at signing.", null=True),
                ),
                (
                    "crop",
                    models.ForeignKey(
                        blank=True,
                        help_text="Left empty, the lab's default crop.",
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
                (
                    "cultivar",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.cultivar",
                        verbose_name="cultivar",
                    ),
                ),
                (
                    "lot",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="samples",
                        to="samples.lot",
                        verbose_name="lot",
                    ),
                ),
                (
                    "retest_of",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="retests",
                        to="samples.sample",
                        verbose_name="retest of",
                    ),
                ),
                (
                    "sieve_set",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="samples.sieveset",
                        verbose_name="sieve set",
                    ),
                ),
            ],
            options={
                "verbose_name": "sample",
                "verbose_name_plural": "samples",
                "ordering": ["-received_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalSizeFraction",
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
                ("name", models.CharField(max_length=50, verbose_name="name")),
                (
                    "aperture_mm",
                    models.DecimalField(
                        decimal_places=2,
                        help_text="Of the sieve that holds this fraction back; 0 for the pan.",
                        max_digits=5,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="aperture (mm)",
                    ),
                ),
                (
                    "counts_as",
                    models.CharField(
                        blank=True,
                        choices=[("full", "Full grain"), ("screenings", "Screenings")],
                        max_length=20,
                        verbose_name="counts as",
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
                (
                    "sieve_set",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sieveset",
                        verbose_name="sieve set",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical size fraction",
                "verbose_name_plural": "historical size fractions",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalSample",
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
                ("code", models.CharField(db_index=True, max_length=100, verbose_name="code")),
                (
                    "received_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="received"
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                ("simulated", models.BooleanField(default=False, editable=False, verbose_name="simulated")),
                (
                    "group",
                    models.CharField(
                        blank=True,
                        help_text="Samples of one plot resemble each other, so validation keeps them together.",
                        max_length=100,
                        verbose_name="plot or group",
                    ),
                ),
                (
                    "locked_at",
                    models.DateTimeField(
                        editable=False, help_text="Set by signing.", null=True, verbose_name="locked"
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
                        help_text="Left empty, the lab's default crop.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
                (
                    "cultivar",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.cultivar",
                        verbose_name="cultivar",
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
                    "retest_of",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sample",
                        verbose_name="retest of",
                    ),
                ),
                (
                    "sieve_set",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sieveset",
                        verbose_name="sieve set",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical sample",
                "verbose_name_plural": "historical samples",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCrop",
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
                    "sieve_set",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Used by new samples of this crop.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sieveset",
                        verbose_name="sieve set",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical crop",
                "verbose_name_plural": "historical crops",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="crop",
            name="sieve_set",
            field=models.ForeignKey(
                blank=True,
                help_text="Used by new samples of this crop.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.sieveset",
                verbose_name="sieve set",
            ),
        ),
        migrations.CreateModel(
            name="SizeFraction",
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
                ("name", models.CharField(max_length=50, verbose_name="name")),
                (
                    "aperture_mm",
                    models.DecimalField(
                        decimal_places=2,
                        help_text="Of the sieve that holds this fraction back; 0 for the pan.",
                        max_digits=5,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="aperture (mm)",
                    ),
                ),
                (
                    "counts_as",
                    models.CharField(
                        blank=True,
                        choices=[("full", "Full grain"), ("screenings", "Screenings")],
                        max_length=20,
                        verbose_name="counts as",
                    ),
                ),
                (
                    "sieve_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="fractions",
                        to="samples.sieveset",
                        verbose_name="sieve set",
                    ),
                ),
            ],
            options={
                "verbose_name": "size fraction",
                "verbose_name_plural": "size fractions",
                "ordering": ["sieve_set_id", "-aperture_mm"],
            },
        ),
        migrations.CreateModel(
            name="LabValue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                ("replicate", models.PositiveSmallIntegerField(default=1, verbose_name="replicate")),
                (
                    "number",
                    models.DecimalField(decimal_places=6, max_digits=15, null=True, verbose_name="value"),
                ),
                ("category", models.CharField(blank=True, max_length=100, verbose_name="category")),
                ("flag", models.BooleanField(null=True, verbose_name="yes or no")),
                (
                    "examined",
                    models.DecimalField(
                        decimal_places=6, max_digits=15, null=True, verbose_name="amount examined"
                    ),
                ),
                (
                    "entered_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="entered"
                    ),
                ),
                (
                    "analyte",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="values",
                        to="samples.analyte",
                        verbose_name="analyte",
                    ),
                ),
                (
                    "defect_class",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="values",
                        to="samples.defectclass",
                        verbose_name="defect class",
                    ),
                ),
                (
                    "entered_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="values",
                        to="samples.sample",
                        verbose_name="sample",
                    ),
                ),
                (
                    "imported_in",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="values",
                        to="samples.sheetimport",
                    ),
                ),
                (
                    "fraction",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="values",
                        to="samples.sizefraction",
                        verbose_name="fraction",
                    ),
                ),
            ],
            options={
                "verbose_name": "lab value",
                "verbose_name_plural": "lab values",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalLabValue",
            fields=[
                (
                    "id",
                    models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID"),
                ),
                ("created_at", models.DateTimeField(blank=True, editable=False, verbose_name="created")),
                ("revision", models.PositiveIntegerField(default=1, editable=False)),
                ("replicate", models.PositiveSmallIntegerField(default=1, verbose_name="replicate")),
                (
                    "number",
                    models.DecimalField(decimal_places=6, max_digits=15, null=True, verbose_name="value"),
                ),
                ("category", models.CharField(blank=True, max_length=100, verbose_name="category")),
                ("flag", models.BooleanField(null=True, verbose_name="yes or no")),
                (
                    "examined",
                    models.DecimalField(
                        decimal_places=6, max_digits=15, null=True, verbose_name="amount examined"
                    ),
                ),
                (
                    "entered_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="entered"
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
                    "analyte",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.analyte",
                        verbose_name="analyte",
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
                        verbose_name="defect class",
                    ),
                ),
                (
                    "entered_by",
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
                (
                    "imported_in",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.sheetimport",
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
            ],
            options={
                "verbose_name": "historical lab value",
                "verbose_name_plural": "historical lab values",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Supplier",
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
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("address", models.TextField(blank=True, verbose_name="address")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="e-mail")),
            ],
            options={
                "verbose_name": "supplier",
                "verbose_name_plural": "suppliers",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="supplier_name",
                        violation_error_message="This name is already in use.",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="lot",
            name="supplier",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="lots",
                to="samples.supplier",
                verbose_name="supplier",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalLot",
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
                ("code", models.CharField(db_index=True, max_length=100, verbose_name="code")),
                (
                    "received_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="received"
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                ("simulated", models.BooleanField(default=False, editable=False, verbose_name="simulated")),
                (
                    "crop_year",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1900),
                            django.core.validators.MaxValueValidator(2200),
                        ],
                        verbose_name="crop year",
                    ),
                ),
                (
                    "tonnes",
                    models.DecimalField(
                        blank=True,
                        decimal_places=3,
                        max_digits=10,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="tonnes",
                    ),
                ),
                ("vehicle", models.CharField(blank=True, max_length=100, verbose_name="vehicle")),
                ("destination", models.CharField(blank=True, max_length=100, verbose_name="destination")),
                (
                    "locked_at",
                    models.DateTimeField(
                        editable=False, help_text="Set by signing.", null=True, verbose_name="locked"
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
                        help_text="Left empty, the lab's default crop.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.crop",
                        verbose_name="crop",
                    ),
                ),
                (
                    "cultivar",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.cultivar",
                        verbose_name="cultivar",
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
                    "supplier",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="samples.supplier",
                        verbose_name="supplier",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical lot",
                "verbose_name_plural": "historical lots",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddConstraint(
            model_name="analyte",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("key"),
                name="analyte_key",
                violation_error_message="This key is already in use.",
            ),
        ),
        migrations.AddConstraint(
            model_name="cultivar",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                models.F("crop"),
                name="cultivar_name",
                violation_error_message="This name is already in use.",
            ),
        ),
        migrations.AddConstraint(
            model_name="defectclass",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                models.F("crop"),
                name="defect_class_name",
                violation_error_message="This name is already in use.",
            ),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(fields=["cultivar", "received_at"], name="sample_by_cultivar"),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=grainqc.common.indexes.SearchIndex(fields=["code", "group"], name="sample_search"),
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("code"),
                name="sample_code",
                violation_error_message="This code is already in use.",
            ),
        ),
        migrations.AddConstraint(
            model_name="crop",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="crop_name",
                violation_error_message="This name is already in use.",
            ),
        ),
        migrations.AddConstraint(
            model_name="sizefraction",
            constraint=models.UniqueConstraint(fields=("sieve_set", "aperture_mm"), name="fraction_aperture"),
        ),
        migrations.AddConstraint(
            model_name="sizefraction",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                models.F("sieve_set"),
                name="fraction_name",
                violation_error_message="This name is already in use.",
            ),
        ),
        migrations.AddIndex(
            model_name="labvalue",
            index=models.Index(fields=["entered_at"], name="value_by_entry"),
        ),
        migrations.AddConstraint(
            model_name="labvalue",
            constraint=models.UniqueConstraint(
                models.F("sample"),
                models.F("analyte"),
                django.db.models.functions.comparison.Coalesce(
                    "fraction", 0, output_field=models.BigIntegerField()
                ),
                django.db.models.functions.comparison.Coalesce(
                    "defect_class", 0, output_field=models.BigIntegerField()
                ),
                models.F("replicate"),
                name="one_value_per_place",
            ),
        ),
        migrations.AddIndex(
            model_name="lot",
            index=models.Index(
                condition=models.Q(("judged", False)), fields=["received_at"], name="unjudged"
            ),
        ),
        migrations.AddIndex(
            model_name="lot",
            index=models.Index(fields=["supplier", "received_at"], name="lot_by_supplier"),
        ),
        migrations.AddIndex(
            model_name="lot",
            index=grainqc.common.indexes.SearchIndex(fields=["code", "vehicle"], name="lot_search"),
        ),
        migrations.AddConstraint(
            model_name="lot",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("code"),
                name="lot_code",
                violation_error_message="This code is already in use.",
            ),
        ),
    ]
