import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0001_initial"),
        ("samples", "0002_release_0_2_0"),
    ]

    operations = [
        migrations.CreateModel(
            name="CertificateBlock",
            fields=[
                ("number", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("last_id", models.PositiveIntegerField(help_text="It has no certificate with a higher id.")),
                ("decisions_keys", models.JSONField()),
                ("decisions", models.BinaryField()),
                ("results_keys", models.JSONField()),
                ("results", models.BinaryField()),
                ("shares_keys", models.JSONField()),
                ("shares", models.BinaryField()),
            ],
        ),
        migrations.AlterField(
            model_name="historicalreportschedule",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                help_text="Leave this and the fields below empty to report on all lots.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="historicalreportschedule",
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
            model_name="historicalreportschedule",
            name="frequency",
            field=models.CharField(
                choices=[
                    ("weekly", "Each Monday, for the week before"),
                    ("monthly", "On the 1st, for the month before"),
                ],
                default="monthly",
                max_length=20,
                verbose_name="sent",
            ),
        ),
        migrations.AlterField(
            model_name="historicalreportschedule",
            name="recipients",
            field=models.TextField(
                help_text="E-mail addresses. Put a comma or a new line between them.",
                max_length=2000,
                verbose_name="recipients",
            ),
        ),
        migrations.AlterField(
            model_name="reportschedule",
            name="crop",
            field=models.ForeignKey(
                blank=True,
                help_text="Leave this and the fields below empty to report on all lots.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="samples.crop",
                verbose_name="crop",
            ),
        ),
        migrations.AlterField(
            model_name="reportschedule",
            name="cultivar",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="samples.cultivar",
                verbose_name="variety",
            ),
        ),
        migrations.AlterField(
            model_name="reportschedule",
            name="frequency",
            field=models.CharField(
                choices=[
                    ("weekly", "Each Monday, for the week before"),
                    ("monthly", "On the 1st, for the month before"),
                ],
                default="monthly",
                max_length=20,
                verbose_name="sent",
            ),
        ),
        migrations.AlterField(
            model_name="reportschedule",
            name="recipients",
            field=models.TextField(
                help_text="E-mail addresses. Put a comma or a new line between them.",
                max_length=2000,
                verbose_name="recipients",
            ),
        ),
    ]
