"""Copy the database and the stored files into one file. The lab can go on working meanwhile."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import django

from analysis.errors import BadInputError
from grainqc.cli.database import database_errors
from grainqc.cli.terminal import plain_errors, tell


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)


def run(arguments: Namespace) -> None:
    django.setup()  # and no migration: a backup is what comes before an upgrade
    from grainqc.backups.writing import write_backup

    with plain_errors(), database_errors():
        manifest, damaged = write_backup(arguments.file)
    tell(f"{arguments.file} holds {manifest.summary}.")
    if damaged:
        raise BadInputError(
            f"Stored files damaged and left out: {len(damaged)}, such as {damaged[0]}. "
            "Copy them back from an earlier backup."
        )
