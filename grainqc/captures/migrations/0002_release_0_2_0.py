import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("captures", "0001_initial"),
        ("samples", "0002_release_0_2_0"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="capture",
            options={"ordering": ["id"], "verbose_name": "scan", "verbose_name_plural": "scans"},
        ),
        migrations.AlterModelOptions(
            name="historicalcapture",
            options={
                "get_latest_by": ("history_date", "history_id"),
                "ordering": ("-history_date", "-history_id"),
                "verbose_name": "historical scan",
                "verbose_name_plural": "historical scans",
            },
        ),
        migrations.AddField(
            model_name="capture",
            name="edits",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="kind and points, for each.",
                verbose_name="edits of the outlines",
            ),
        ),
        migrations.AddField(
            model_name="capture",
            name="mass_g",
            field=models.FloatField(
                blank=True,
                help_text="The mass of all the grain in this scan, for the thousand-kernel weight.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.001),
                    django.core.validators.MaxValueValidator(10000),
                ],
                verbose_name="mass (g)",
            ),
        ),
        migrations.AddField(
            model_name="extraction",
            name="details_sha256",
            field=models.CharField(blank=True, default="", help_text="Arrays for traits.", max_length=64),
        ),
        migrations.AddField(
            model_name="extraction",
            name="edit_stamps",
            field=models.JSONField(default=dict, help_text="By row, a checksum of the edits that shaped it."),
        ),
        migrations.AddField(
            model_name="extraction",
            name="original",
            field=models.ForeignKey(
                help_text="The extraction that this one repeats with newer outlines, to train and validate on.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="remeasurements",
                to="captures.extraction",
            ),
        ),
        migrations.AddField(
            model_name="extraction",
            name="outline_method",
            field=models.CharField(default="rules", help_text="How its objects were found.", max_length=20),
        ),
        migrations.AddField(
            model_name="extraction",
            name="rows_of_original",
            field=models.JSONField(
                help_text="For each of the original's rows: its row here, or -1.", null=True
            ),
        ),
        migrations.AddField(
            model_name="historicalcapture",
            name="edits",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="kind and points, for each.",
                verbose_name="edits of the outlines",
            ),
        ),
        migrations.AddField(
            model_name="historicalcapture",
            name="mass_g",
            field=models.FloatField(
                blank=True,
                help_text="The mass of all the grain in this scan, for the thousand-kernel weight.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.001),
                    django.core.validators.MaxValueValidator(10000),
                ],
                verbose_name="mass (g)",
            ),
        ),
        migrations.AddField(
            model_name="historicalinstrument",
            name="chalk_threshold",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="In milled rice, this grey level and brighter is chalk. To try values, press “Show the chalk” on a sample.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(255),
                ],
                verbose_name="chalk threshold",
            ),
        ),
        migrations.AddField(
            model_name="historicalinstrument",
            name="reference_sample",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Colour differences are measured from this flour. It must have a scan from this instrument.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.sample",
                verbose_name="reference sample",
            ),
        ),
        migrations.AddField(
            model_name="instrument",
            name="chalk_threshold",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="In milled rice, this grey level and brighter is chalk. To try values, press “Show the chalk” on a sample.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(255),
                ],
                verbose_name="chalk threshold",
            ),
        ),
        migrations.AddField(
            model_name="instrument",
            name="reference_sample",
            field=models.ForeignKey(
                blank=True,
                help_text="Colour differences are measured from this flour. It must have a scan from this instrument.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="reference_of",
                to="samples.sample",
                verbose_name="reference sample",
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="edit_stamp",
            field=models.CharField(
                default="", editable=False, help_text="Of its object, when the label was given.", max_length=8
            ),
        ),
        migrations.AlterField(
            model_name="capture",
            name="dpi",
            field=models.FloatField(
                blank=True,
                help_text="Used instead of the resolution of the instrument or the file.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(20),
                    django.core.validators.MaxValueValidator(20000),
                ],
                verbose_name="resolution (dpi)",
            ),
        ),
        migrations.AlterField(
            model_name="historicalcapture",
            name="dpi",
            field=models.FloatField(
                blank=True,
                help_text="Used instead of the resolution of the instrument or the file.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(20),
                    django.core.validators.MaxValueValidator(20000),
                ],
                verbose_name="resolution (dpi)",
            ),
        ),
        migrations.AlterField(
            model_name="historicalinstrument",
            name="dpi",
            field=models.FloatField(
                blank=True,
                help_text="Used instead of the resolution stored in each file. Leave empty if you scan at several resolutions.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(20),
                    django.core.validators.MaxValueValidator(20000),
                ],
                verbose_name="resolution (dpi)",
            ),
        ),
        migrations.AlterField(
            model_name="historicalinstrument",
            name="is_default",
            field=models.BooleanField(
                default=False,
                help_text="Used for uploads of this kind, unless you choose another instrument.",
                verbose_name="default",
            ),
        ),
        migrations.AlterField(
            model_name="historicalinstrument",
            name="lowest_nm",
            field=models.FloatField(
                blank=True,
                help_text="Wavelengths outside this range are not used.",
                null=True,
                verbose_name="lowest wavelength (nm)",
            ),
        ),
        migrations.AlterField(
            model_name="historicalinstrument",
            name="sensor",
            field=models.CharField(
                blank=True,
                help_text="A cube is assigned to this instrument if the “sensor type” in its header contains this text.",
                max_length=100,
                verbose_name="sensor",
            ),
        ),
        migrations.AlterField(
            model_name="historicallabel",
            name="struck",
            field=models.BooleanField(default=False, verbose_name="not counted"),
        ),
        migrations.AlterField(
            model_name="instrument",
            name="dpi",
            field=models.FloatField(
                blank=True,
                help_text="Used instead of the resolution stored in each file. Leave empty if you scan at several resolutions.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(20),
                    django.core.validators.MaxValueValidator(20000),
                ],
                verbose_name="resolution (dpi)",
            ),
        ),
        migrations.AlterField(
            model_name="instrument",
            name="is_default",
            field=models.BooleanField(
                default=False,
                help_text="Used for uploads of this kind, unless you choose another instrument.",
                verbose_name="default",
            ),
        ),
        migrations.AlterField(
            model_name="instrument",
            name="lowest_nm",
            field=models.FloatField(
                blank=True,
                help_text="Wavelengths outside this range are not used.",
                null=True,
                verbose_name="lowest wavelength (nm)",
            ),
        ),
        migrations.AlterField(
            model_name="instrument",
            name="sensor",
            field=models.CharField(
                blank=True,
                help_text="A cube is assigned to this instrument if the “sensor type” in its header contains this text.",
                max_length=100,
                verbose_name="sensor",
            ),
        ),
        migrations.AlterField(
            model_name="label",
            name="struck",
            field=models.BooleanField(default=False, verbose_name="not counted"),
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("undone_at", models.DateTimeField(null=True)),
                ("captures", models.ManyToManyField(related_name="+", to="captures.capture")),
                (
                    "new_samples",
                    models.ManyToManyField(
                        help_text="Those that it created.", related_name="+", to="samples.sample"
                    ),
                ),
                (
                    "sent_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "batches",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="ExampleKernel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("row", models.PositiveIntegerField()),
                ("x", models.PositiveIntegerField()),
                ("y", models.PositiveIntegerField()),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "defect_class",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="samples.defectclass",
                    ),
                ),
                (
                    "extraction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="captures.extraction",
                    ),
                ),
            ],
            options={
                "verbose_name": "example kernel",
                "verbose_name_plural": "example kernels",
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("extraction", "row"), name="one_example_per_object")
                ],
            },
        ),
    ]
