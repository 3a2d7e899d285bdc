import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("captures", "0002_release_0_2_0"),
        ("samples", "0002_release_0_2_0"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Arrival",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "signature",
                    models.CharField(help_text="Of its paths, sizes and times.", max_length=64, unique=True),
                ),
                (
                    "name",
                    models.TextField(
                        help_text="With its folders, from the watched one down.", verbose_name="file"
                    ),
                ),
                (
                    "place",
                    models.CharField(
                        db_index=True, help_text="A hash of its path: versions share it.", max_length=64
                    ),
                ),
                (
                    "made_at",
                    models.DateTimeField(help_text="As the file says.", null=True, verbose_name="made"),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="found")),
                ("changed_at", models.DateTimeField(auto_now=True, db_index=True)),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("placed", "Placed"), ("dismissed", "Dismissed")],
                        db_index=True,
                        max_length=20,
                        verbose_name="status",
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="Why it waits.", verbose_name="reason")),
                (
                    "suggestions",
                    models.JSONField(default=list, help_text="Ids of the samples that it may belong to."),
                ),
                (
                    "only_values",
                    models.BooleanField(
                        default=False, help_text="Nothing but its lab values is left to take."
                    ),
                ),
                ("captures", models.ManyToManyField(related_name="+", to="captures.capture")),
                (
                    "instrument",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="captures.instrument",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="samples.sample",
                        verbose_name="sample",
                    ),
                ),
                (
                    "settled_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "sheet",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="samples.sheetimport",
                    ),
                ),
            ],
            options={
                "verbose_name": "arrived file",
                "verbose_name_plural": "arrived files",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="ArrivalFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        help_text="white or dark for a reference; table for a row's.",
                        max_length=20,
                        verbose_name="role",
                    ),
                ),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("size_bytes", models.BigIntegerField(editable=False)),
                (
                    "arrival",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="arrivals.arrival",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="BenchSession",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("opened_at", models.DateTimeField()),
                (
                    "closes_at",
                    models.DateTimeField(db_index=True, help_text="In the past once it is closed."),
                ),
                ("has_files", models.BooleanField(default=False)),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="captures.instrument",
                    ),
                ),
                (
                    "opened_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="samples.sample"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="HistoricalWatchedFolder",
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
                    "path",
                    models.CharField(
                        help_text="Its full path on the server. GrainQC reads it and its subfolders, and changes nothing.",
                        max_length=500,
                        verbose_name="folder",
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
                    "instrument",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="The instrument that saves its scans here. Leave it empty for an analyser's results.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="captures.instrument",
                        verbose_name="instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical watched folder",
                "verbose_name_plural": "historical watched folders",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="WatchedFolder",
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
                    "path",
                    models.CharField(
                        help_text="Its full path on the server. GrainQC reads it and its subfolders, and changes nothing.",
                        max_length=500,
                        verbose_name="folder",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        blank=True,
                        help_text="The instrument that saves its scans here. Leave it empty for an analyser's results.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="folders",
                        to="captures.instrument",
                        verbose_name="instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "watched folder",
                "verbose_name_plural": "watched folders",
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="FolderState",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tried_at", models.DateTimeField()),
                ("read_at", models.DateTimeField(null=True)),
                (
                    "clock_agreed_at",
                    models.DateTimeField(help_text="When a new file last had the server's time.", null=True),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "folder",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="state",
                        to="arrivals.watchedfolder",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="arrival",
            name="folder",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="arrivals",
                to="arrivals.watchedfolder",
                verbose_name="watched folder",
            ),
        ),
    ]
