"""Copy the database and the stored files into one file. The lab can go on working meanwhile."""

import signal
from argparse import ArgumentParser, Namespace
from pathlib import Path

import django

from analysis.errors import BadInputError
from grainqc.cli.database import database_errors
from grainqc.cli.terminal import file_errors, print_stderr


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)


def run(arguments: Namespace) -> None:
    django.setup()  # and no migration: a backup is what comes before an upgrade
    from grainqc.backups.services.writing import write_backup

    for name in {"SIGTERM", "SIGHUP", "SIGBREAK"} & set(dir(signal)):  # as Ctrl-C, which removes the draft
        if signal.getsignal(number := getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)

    with file_errors(), database_errors():
        path, manifest, lost = write_backup(arguments.file)
    print_stderr(f"{path} holds {manifest.summary}.")
    if lost:
        raise BadInputError(
            f"It lacks stored files that are damaged or missing: {len(lost)}, such as {lost[0]}. "
            "Check GRAINQC_HOME, or copy them back from an earlier backup."
        )
