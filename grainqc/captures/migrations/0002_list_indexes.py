from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("captures", "0001_initial"),
        ("jobs", "0001_initial"),
        ("samples", "0002_list_indexes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["pipeline"], name="capture_by_pipeline"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["sample", "pipeline"], name="capture_by_sample_pipeline"),
        ),
    ]
