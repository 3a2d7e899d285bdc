from typing import Any

import django.core.validators
from django.db import migrations, models


def mark_rice_and_foreign_classes(apps: Any, schema_editor: Any) -> None:
    """Give the presets of an existing lab the settings that a new lab's have."""
    rice = apps.get_model("samples", "Analyte").objects.filter(key="HRR").values("crop")
    apps.get_model("samples", "Crop").objects.filter(id__in=rice).update(measures_chalk=True)
    foreign = ("other seeds", "foreign matter", "ergot")
    apps.get_model("samples", "DefectClass").objects.filter(name__in=foreign).update(is_foreign=True)


class Migration(migrations.Migration):
    dependencies = [
        ("samples", "0005_sheet_spectra"),
    ]

    operations = [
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
        migrations.RunPython(mark_rice_and_foreign_classes, migrations.RunPython.noop),
    ]
