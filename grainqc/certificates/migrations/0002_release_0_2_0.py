import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("certificates", "0001_initial"),
        ("samples", "0002_release_0_2_0"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="certificate",
            name="withdrawal_reason",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="certificate",
            name="withdrawn_at",
            field=models.DateTimeField(null=True, verbose_name="withdrawn"),
        ),
        migrations.AddField(
            model_name="certificate",
            name="withdrawn_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="limit",
            name="band_table",
            field=models.JSONField(
                default=list,
                editable=False,
                help_text="`bands` as text. The outermost ends at the deduct bound.",
            ),
        ),
        migrations.AddField(
            model_name="limit",
            name="trait",
            field=models.CharField(
                blank=True, default="", help_text="A trait's key.", max_length=50, verbose_name="trait"
            ),
        ),
        migrations.AddField(
            model_name="specificationversion",
            name="least_grams",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="A sample that is sorted by hand and weighed needs at least this mass.",
                null=True,
                verbose_name="minimum portion (g)",
            ),
        ),
        migrations.AddField(
            model_name="specificationversion",
            name="least_kernels",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="A scanned or counted sample needs at least this many kernels.",
                null=True,
                verbose_name="minimum portion (kernels)",
            ),
        ),
        migrations.AddField(
            model_name="specificationversion",
            name="price_per_tonne",
            field=models.DecimalField(
                blank=True,
                decimal_places=2,
                help_text="For the settlement list. It is not printed on certificates.",
                max_digits=12,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="price per tonne",
            ),
        ),
        migrations.AlterField(
            model_name="certificate",
            name="cultivar",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="certificates",
                to="samples.cultivar",
                verbose_name="variety",
            ),
        ),
        migrations.AlterField(
            model_name="contamination",
            name="n",
            field=models.PositiveBigIntegerField(
                help_text="Kernels examined; null if it was only weighed.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="contamination",
            name="source",
            field=models.CharField(
                choices=[
                    ("measured", "measured"),
                    ("reviewed", "reviewed"),
                    ("predicted", "predicted"),
                    ("visual", "visual check"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="historicalspecification",
            name="is_default",
            field=models.BooleanField(
                default=False,
                help_text="Used for each lot of this crop, unless you choose another specification for the lot.",
                verbose_name="default",
            ),
        ),
        migrations.AlterField(
            model_name="historicalstanding",
            name="sample",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.sample",
                verbose_name="sample for the verdict",
            ),
        ),
        migrations.AlterField(
            model_name="limit",
            name="kind",
            field=models.CharField(
                choices=[
                    ("analyte", "Analyte"),
                    ("full", "Full grain"),
                    ("screenings", "Screenings"),
                    ("fraction", "Size fraction"),
                    ("mass", "Defect classes, by mass"),
                    ("count", "Defect classes, by count"),
                    ("trait", "Trait"),
                ],
                default="analyte",
                max_length=20,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="limit",
            name="per_unit",
            field=models.BooleanField(
                default=False,
                help_text="The deduction is multiplied by the distance from the accepted range.",
                verbose_name="per unit",
            ),
        ),
        migrations.AlterField(
            model_name="result",
            name="limit_text",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="result",
            name="source",
            field=models.CharField(
                blank=True,
                choices=[
                    ("measured", "measured"),
                    ("reviewed", "reviewed"),
                    ("predicted", "predicted"),
                    ("visual", "visual check"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="specification",
            name="is_default",
            field=models.BooleanField(
                default=False,
                help_text="Used for each lot of this crop, unless you choose another specification for the lot.",
                verbose_name="default",
            ),
        ),
        migrations.AlterField(
            model_name="standing",
            name="sample",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="samples.sample",
                verbose_name="sample for the verdict",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalUsualSpecification",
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
                    "specification",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="New deliveries from this supplier get this specification, unless you choose another.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="certificates.specification",
                        verbose_name="specification",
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
                "verbose_name": "historical usual specification",
                "verbose_name_plural": "historical usual specifications",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="UsualSpecification",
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
                    "specification",
                    models.ForeignKey(
                        help_text="New deliveries from this supplier get this specification, unless you choose another.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="usual_for",
                        to="certificates.specification",
                        verbose_name="specification",
                    ),
                ),
                (
                    "supplier",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="usual_specifications",
                        to="samples.supplier",
                        verbose_name="supplier",
                    ),
                ),
            ],
            options={
                "verbose_name": "usual specification",
                "verbose_name_plural": "usual specifications",
                "ordering": ["supplier_id", "id"],
            },
        ),
        migrations.CreateModel(
            name="WeighbridgeSheet",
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
                    "encoding",
                    models.CharField(
                        blank=True, help_text="As a person named it. Blank: detected.", max_length=40
                    ),
                ),
                ("headings", models.JSONField(default=list)),
                (
                    "columns",
                    models.JSONField(
                        default=list, help_text="What each column holds; blank if it is not read."
                    ),
                ),
                (
                    "unit",
                    models.CharField(
                        blank=True,
                        choices=[("kg", "kilograms"), ("t", "tonnes")],
                        help_text="If the sheet states none.",
                        max_length=2,
                        verbose_name="weights are in",
                    ),
                ),
                ("date_order", models.CharField(blank=True, max_length=20, verbose_name="dates are")),
                (
                    "new_suppliers",
                    models.BooleanField(
                        default=False, verbose_name="Suppliers with similar names are really new"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="uploaded")),
                ("imported_at", models.DateTimeField(null=True, verbose_name="imported")),
                ("report", models.JSONField(help_text="The preview that was imported.", null=True)),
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
            ],
            options={
                "verbose_name": "weighbridge sheet",
                "verbose_name_plural": "weighbridge sheets",
                "ordering": ["-id"],
            },
        ),
    ]
