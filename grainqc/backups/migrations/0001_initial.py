import datetime

import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="BackupSchedule",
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
                    "folder",
                    models.CharField(
                        help_text="Its full path on the server. Use another disk, such as a USB disk or a network drive.",
                        max_length=400,
                        verbose_name="folder",
                    ),
                ),
                (
                    "at",
                    models.TimeField(
                        default=datetime.time(18, 0),
                        help_text="If the computer is off then, the backup is made when GrainQC starts.",
                        verbose_name="every day at",
                    ),
                ),
            ],
            options={
                "verbose_name": "daily backup",
                "verbose_name_plural": "backups",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="BackupRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("folder", models.CharField(max_length=400)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "waits_for_folder",
                    models.BooleanField(default=False, help_text="It was missing, full or not writable."),
                ),
                ("failure_told", models.BooleanField(default=False)),
                ("path", models.TextField(blank=True, help_text="The file to give to `grainqc restore`.")),
                ("kept", models.BooleanField(default=False, help_text="False once it has been thinned out.")),
                ("file_count", models.PositiveIntegerField(default=0)),
                ("copied_count", models.PositiveIntegerField(default=0)),
                ("copied_bytes", models.PositiveBigIntegerField(default=0)),
                (
                    "free_bytes",
                    models.PositiveBigIntegerField(default=0, help_text="In the folder, afterwards."),
                ),
                (
                    "on_lab_disk",
                    models.BooleanField(
                        default=False, help_text="The folder is on the disk of GRAINQC_HOME."
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="backups.backupschedule",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalBackupSchedule",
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
                    "folder",
                    models.CharField(
                        help_text="Its full path on the server. Use another disk, such as a USB disk or a network drive.",
                        max_length=400,
                        verbose_name="folder",
                    ),
                ),
                (
                    "at",
                    models.TimeField(
                        default=datetime.time(18, 0),
                        help_text="If the computer is off then, the backup is made when GrainQC starts.",
                        verbose_name="every day at",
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
                "verbose_name": "historical daily backup",
                "verbose_name_plural": "historical backups",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
    ]
