"""Verify a backup, and restore it into an empty installation of either database."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from analysis.errors import BadInputError
from grainqc.cli.database import database_errors, open_database
from grainqc.cli.terminal import file_errors, print_stderr


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)


def run(arguments: Namespace) -> None:
    open_database()
    from grainqc.backups.services.restoring import restore_backup

    with file_errors(), database_errors():
        _path, manifest, lost = restore_backup(arguments.file)
    print_stderr(f"Restored {manifest.summary}.")
    if lost:
        raise BadInputError(
            f"The lab lacks stored files that are damaged or missing in the backup: {len(lost)}, such as "
            f"{lost[0]}. Start GrainQC, and see Setup › Status."
        )
