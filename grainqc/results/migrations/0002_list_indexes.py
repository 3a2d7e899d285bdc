from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calibrations", "0001_initial"),
        ("results", "0001_initial"),
        ("samples", "0002_list_indexes"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="check",
            index=models.Index(fields=["model", "known_at"], name="checks_by_time"),
        ),
    ]
