from typing import Any

from django.db import migrations, models

import grainqc.common.caseless


def fill_folded_usernames(apps: Any, schema_editor: Any) -> None:
    grainqc.common.caseless.fill_folded_field(apps.get_model("accounts", "User"), "username")


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="historicaluser",
            name="password_set_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="password set"),
        ),
        migrations.AddField(
            model_name="user",
            name="folded_username",
            field=grainqc.common.caseless.FoldedField("username"),
        ),
        migrations.AddField(
            model_name="user",
            name="password_set_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="password set"),
        ),
        migrations.AlterField(
            model_name="historicaluser",
            name="name",
            field=models.CharField(
                blank=True,
                help_text="The name that is shown on records and certificates.",
                max_length=200,
                verbose_name="full name",
            ),
        ),
        migrations.AlterField(
            model_name="user",
            name="name",
            field=models.CharField(
                blank=True,
                help_text="The name that is shown on records and certificates.",
                max_length=200,
                verbose_name="full name",
            ),
        ),
        migrations.RunPython(fill_folded_usernames, migrations.RunPython.noop),
    ]
