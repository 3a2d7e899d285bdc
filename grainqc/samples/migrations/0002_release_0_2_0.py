from decimal import Decimal
from typing import Any

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import grainqc.common.caseless
import grainqc.common.indexes


def fill_folded_codes(apps: Any, schema_editor: Any) -> None:
    grainqc.common.caseless.fill_folded_field(apps.get_model("samples", "Lot"), "code")
    grainqc.common.caseless.fill_folded_field(apps.get_model("samples", "Sample"), "code")


def mark_rice_and_foreign_classes(apps: Any, schema_editor: Any) -> None:
    """Give the presets of an existing lab the settings that a new lab's have."""
    rice = apps.get_model("samples", "Analyte").objects.filter(key="HRR").values("crop")
    apps.get_model("samples", "Crop").objects.filter(id__in=rice).update(measures_chalk=True)
    foreign = ("other seeds", "foreign matter", "ergot")
    apps.get_model("samples", "DefectClass").objects.filter(name__in=foreign).update(is_foreign=True)


class Migration(migrations.Migration):
    dependencies = [
        ("samples", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Attribute",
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
                    "key",
                    models.SlugField(
                        help_text="Its name in exports and in the API, such as site.",
                        validators=[
                            django.core.validators.RegexValidator("^[A-Za-z]", "Start the key with a letter.")
                        ],
                        verbose_name="key",
                    ),
                ),
            ],
            options={
                "verbose_name": "attribute",
                "verbose_name_plural": "attributes",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalAttribute",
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
                    "key",
                    models.SlugField(
                        help_text="Its name in exports and in the API, such as site.",
                        validators=[
                            django.core.validators.RegexValidator("^[A-Za-z]", "Start the key with a letter.")
                        ],
                        verbose_name="key",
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
            ],
            options={
                "verbose_name": "historical attribute",
                "verbose_name_plural": "historical attributes",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="ImportPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("journal", models.JSONField(help_text="What reverting needs, besides the values' history.")),
            ],
        ),
        migrations.AlterModelOptions(
            name="cultivar",
            options={"ordering": ["name"], "verbose_name": "variety", "verbose_name_plural": "varieties"},
        ),
        migrations.AlterModelOptions(
            name="historicalcultivar",
            options={
                "get_latest_by": ("history_date", "history_id"),
                "ordering": ("-history_date", "-history_id"),
                "verbose_name": "historical variety",
                "verbose_name_plural": "historical varieties",
            },
        ),
        migrations.RemoveIndex(
            model_name="lot",
            name="lot_search",
        ),
        migrations.AddField(
            model_name="crop",
            name="measures_chalk",
            field=models.BooleanField(
                default=False,
                help_text="For milled rice, scanned on a dark background.",
                verbose_name="measure chalk",
            ),
        ),
        migrations.AddField(
            model_name="cultivar",
            name="reference_length_mm",
            field=models.FloatField(
                blank=True,
                help_text="The mean length of a whole kernel. It is used for a sample that is nearly all brokens.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.5),
                    django.core.validators.MaxValueValidator(50),
                ],
                verbose_name="reference length (mm)",
            ),
        ),
        migrations.AddField(
            model_name="defectclass",
            name="is_foreign",
            field=models.BooleanField(
                default=False,
                help_text="Objects with this label are left out of kernel sizes, brokens and thousand-kernel weight.",
                verbose_name="not a kernel of the crop",
            ),
        ),
        migrations.AddField(
            model_name="historicalcrop",
            name="measures_chalk",
            field=models.BooleanField(
                default=False,
                help_text="For milled rice, scanned on a dark background.",
                verbose_name="measure chalk",
            ),
        ),
        migrations.AddField(
            model_name="historicalcultivar",
            name="reference_length_mm",
            field=models.FloatField(
                blank=True,
                help_text="The mean length of a whole kernel. It is used for a sample that is nearly all brokens.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.5),
                    django.core.validators.MaxValueValidator(50),
                ],
                verbose_name="reference length (mm)",
            ),
        ),
        migrations.AddField(
            model_name="historicaldefectclass",
            name="is_foreign",
            field=models.BooleanField(
                default=False,
                help_text="Objects with this label are left out of kernel sizes, brokens and thousand-kernel weight.",
                verbose_name="not a kernel of the crop",
            ),
        ),
        migrations.AddField(
            model_name="historicallab",
            name="technicians_may_release",
            field=models.BooleanField(
                default=False,
                help_text="They may sign a lot that is accepted in full, even if they entered its results.",
                verbose_name="technicians may release lots",
            ),
        ),
        migrations.AddField(
            model_name="historicallot",
            name="gross_tonnes",
            field=models.DecimalField(
                blank=True,
                decimal_places=3,
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="gross (t)",
            ),
        ),
        migrations.AddField(
            model_name="historicallot",
            name="tare_tonnes",
            field=models.DecimalField(
                blank=True,
                decimal_places=3,
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="tare (t)",
            ),
        ),
        migrations.AddField(
            model_name="historicallot",
            name="ticket",
            field=models.CharField(blank=True, max_length=100, verbose_name="ticket"),
        ),
        migrations.AddField(
            model_name="historicalsample",
            name="attributes",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="A text for each attribute's key.",
                verbose_name="attributes",
            ),
        ),
        migrations.AddField(
            model_name="lab",
            name="technicians_may_release",
            field=models.BooleanField(
                default=False,
                help_text="They may sign a lot that is accepted in full, even if they entered its results.",
                verbose_name="technicians may release lots",
            ),
        ),
        migrations.AddField(
            model_name="lot",
            name="folded_code",
            field=grainqc.common.caseless.FoldedField("code"),
        ),
        migrations.AddField(
            model_name="lot",
            name="gross_tonnes",
            field=models.DecimalField(
                blank=True,
                decimal_places=3,
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="gross (t)",
            ),
        ),
        migrations.AddField(
            model_name="lot",
            name="tare_tonnes",
            field=models.DecimalField(
                blank=True,
                decimal_places=3,
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="tare (t)",
            ),
        ),
        migrations.AddField(
            model_name="lot",
            name="ticket",
            field=models.CharField(blank=True, max_length=100, verbose_name="ticket"),
        ),
        migrations.AddField(
            model_name="sample",
            name="attributes",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="A text for each attribute's key.",
                verbose_name="attributes",
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="folded_code",
            field=grainqc.common.caseless.FoldedField("code"),
        ),
        migrations.AddField(
            model_name="sheetimport",
            name="encoding",
            field=models.CharField(
                blank=True, help_text="As a person named it. Blank: detected.", max_length=40
            ),
        ),
        migrations.AddField(
            model_name="sheetimport",
            name="spectra",
            field=models.JSONField(default=dict, help_text="What to do with its spectra, if it has any."),
        ),
        migrations.AlterField(
            model_name="analyte",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                help_text="Only samples of this crop have it. Leave it empty for all crops.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="analyte",
            name="from_cultivar",
            field=models.BooleanField(
                default=False,
                help_text="Only for a category. It is used when no value is typed.",
                verbose_name="use the variety's type",
            ),
        ),
        migrations.AlterField(
            model_name="cultivar",
            name="type",
            field=models.CharField(
                blank=True,
                help_text="Such as malting or naked. Samples of this variety get this type.",
                max_length=50,
                verbose_name="type",
            ),
        ),
        migrations.AlterField(
            model_name="defectclass",
            name="position",
            field=models.PositiveSmallIntegerField(
                default=50,
                help_text="Sets the order in tables, and the keyboard keys in the gallery.",
                verbose_name="position",
            ),
        ),
        migrations.AlterField(
            model_name="historicalanalyte",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Only samples of this crop have it. Leave it empty for all crops.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="historicalanalyte",
            name="from_cultivar",
            field=models.BooleanField(
                default=False,
                help_text="Only for a category. It is used when no value is typed.",
                verbose_name="use the variety's type",
            ),
        ),
        migrations.AlterField(
            model_name="historicalcultivar",
            name="type",
            field=models.CharField(
                blank=True,
                help_text="Such as malting or naked. Samples of this variety get this type.",
                max_length=50,
                verbose_name="type",
            ),
        ),
        migrations.AlterField(
            model_name="historicaldefectclass",
            name="position",
            field=models.PositiveSmallIntegerField(
                default=50,
                help_text="Sets the order in tables, and the keyboard keys in the gallery.",
                verbose_name="position",
            ),
        ),
        migrations.AlterField(
            model_name="historicallab",
            name="default_crop",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Used when no crop is chosen for a sample.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.crop",
                verbose_name="default crop",
            ),
        ),
        migrations.AlterField(
            model_name="historicallab",
            name="site_address",
            field=models.CharField(
                blank=True,
                help_text="The address of GrainQC on other devices. QR codes and e-mails link to it.",
                max_length=200,
                validators=[
                    django.core.validators.RegexValidator(
                        "^https?://[^\\s/?#]+/?\\Z", "Type it like http://lab-pc:8000."
                    )
                ],
                verbose_name="site address",
            ),
        ),
        migrations.AlterField(
            model_name="historicallot",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Leave it empty for the lab's default crop.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="historicallot",
            name="cultivar",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.cultivar",
                verbose_name="variety",
            ),
        ),
        migrations.AlterField(
            model_name="historicalsample",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Leave it empty for the lab's default crop.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="historicalsample",
            name="cultivar",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.cultivar",
                verbose_name="variety",
            ),
        ),
        migrations.AlterField(
            model_name="historicalsample",
            name="group",
            field=models.CharField(
                blank=True,
                help_text="Samples of one plot are alike, so the validation of a model keeps them together.",
                max_length=100,
                verbose_name="plot or group",
            ),
        ),
        migrations.AlterField(
            model_name="historicalsieveset",
            name="tolerance_percent",
            field=models.DecimalField(
                decimal_places=2,
                default=Decimal("1"),
                help_text="How much the total of the sieve masses may differ from the test portion.",
                max_digits=4,
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(20),
                ],
                verbose_name="tolerance (%)",
            ),
        ),
        migrations.AlterField(
            model_name="historicalsizefraction",
            name="aperture_mm",
            field=models.DecimalField(
                decimal_places=2,
                help_text="This fraction stays on the sieve of this size. Type 0 for the pan.",
                max_digits=5,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="aperture (mm)",
            ),
        ),
        migrations.AlterField(
            model_name="lab",
            name="default_crop",
            field=models.ForeignKey(
                help_text="Used when no crop is chosen for a sample.",
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.crop",
                verbose_name="default crop",
            ),
        ),
        migrations.AlterField(
            model_name="lab",
            name="site_address",
            field=models.CharField(
                blank=True,
                help_text="The address of GrainQC on other devices. QR codes and e-mails link to it.",
                max_length=200,
                validators=[
                    django.core.validators.RegexValidator(
                        "^https?://[^\\s/?#]+/?\\Z", "Type it like http://lab-pc:8000."
                    )
                ],
                verbose_name="site address",
            ),
        ),
        migrations.AlterField(
            model_name="lot",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                help_text="Leave it empty for the lab's default crop.",
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="lot",
            name="cultivar",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.cultivar",
                verbose_name="variety",
            ),
        ),
        migrations.AlterField(
            model_name="sample",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                help_text="Leave it empty for the lab's default crop.",
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="sample",
            name="cultivar",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="samples.cultivar",
                verbose_name="variety",
            ),
        ),
        migrations.AlterField(
            model_name="sample",
            name="group",
            field=models.CharField(
                blank=True,
                help_text="Samples of one plot are alike, so the validation of a model keeps them together.",
                max_length=100,
                verbose_name="plot or group",
            ),
        ),
        migrations.AlterField(
            model_name="sheetimport",
            name="status",
            field=models.CharField(
                choices=[
                    ("preview", "Not imported yet"),
                    ("imported", "Imported"),
                    ("undone", "Undone"),
                    ("importing", "Being imported"),
                    ("undoing", "Being undone"),
                ],
                default="preview",
                max_length=20,
                verbose_name="status",
            ),
        ),
        migrations.AlterField(
            model_name="sieveset",
            name="tolerance_percent",
            field=models.DecimalField(
                decimal_places=2,
                default=Decimal("1"),
                help_text="How much the total of the sieve masses may differ from the test portion.",
                max_digits=4,
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(20),
                ],
                verbose_name="tolerance (%)",
            ),
        ),
        migrations.AlterField(
            model_name="sizefraction",
            name="aperture_mm",
            field=models.DecimalField(
                decimal_places=2,
                help_text="This fraction stays on the sieve of this size. Type 0 for the pan.",
                max_digits=5,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="aperture (mm)",
            ),
        ),
        migrations.AddIndex(
            model_name="lot",
            index=grainqc.common.indexes.SearchIndex(fields=["code", "vehicle", "ticket"], name="lot_search"),
        ),
        migrations.AddConstraint(
            model_name="attribute",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("key"),
                name="attribute_key",
                violation_error_message="This key is already in use.",
            ),
        ),
        migrations.AddConstraint(
            model_name="attribute",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="attribute_name",
                violation_error_message="This name is already in use.",
            ),
        ),
        migrations.AddField(
            model_name="historicalattribute",
            name="history_user",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="importpart",
            name="sheet",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="parts", to="samples.sheetimport"
            ),
        ),
        migrations.RunPython(fill_folded_codes, migrations.RunPython.noop),
        migrations.RunPython(mark_rice_and_foreign_classes, migrations.RunPython.noop),
    ]
