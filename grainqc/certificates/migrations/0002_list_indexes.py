from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calibrations", "0001_initial"),
        ("certificates", "0001_initial"),
        ("results", "0002_list_indexes"),
        ("samples", "0002_list_indexes"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="certificate",
            name="current_by_receipt",
        ),
        migrations.AddIndex(
            model_name="certificate",
            index=models.Index(
                condition=models.Q(("current", True)),
                fields=["received_at", "current", "simulated", "supplier", "lot", "signed_at"],
                name="current_by_receipt",
            ),
        ),
    ]
