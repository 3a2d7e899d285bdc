from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("samples", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="lot",
            index=models.Index(fields=["supplier", "received_at"], name="lot_by_supplier"),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(fields=["cultivar", "received_at"], name="sample_by_cultivar"),
        ),
    ]
