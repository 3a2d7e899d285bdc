"""What the commands share: some arguments, output and error handling."""

import glob
import io
import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import BadInputError
from analysis.pipeline import pipelines
from analysis.spreadsheets import Rows, write_csv

MAX_WARNINGS = 10
BROKEN_PIPE_STATUS = 141  # what a shell reports for a program that SIGPIPE ended


def add_pipeline_argument(parser: ArgumentParser) -> None:
    parser.add_argument("pipeline", choices=pipelines())


def add_encoding_argument(parser: ArgumentParser) -> None:
    def encoding(name: str) -> str:
        from analysis.readers.text import encoding_name

        try:
            return encoding_name(name) if name else ""
        except BadInputError as error:
            raise ArgumentTypeError(str(error)) from None

    described = "of text tables, such as cp1254; default: detected"
    parser.add_argument("--encoding", type=encoding, default="", metavar="NAME", help=described)


def add_dpi_argument(parser: ArgumentParser) -> None:
    def resolution(text: str) -> float:
        if not 1 <= (dpi := float(text)) < math.inf:
            raise ValueError
        return dpi

    parser.add_argument(
        "--dpi", type=resolution, metavar="N", help="the pictures' resolution; it outranks their own tags"
    )


def expand_wildcards(paths: Sequence[Path]) -> list[Path]:
    """Replace a name such as `*.jpg` by the files that match. Windows' shells leave that to the program."""

    def matches(path: Path) -> list[Path]:
        pattern = str(path).replace("[", "[[]")  # a bracket is part of a name, as it is in those shells
        return [] if path.exists() else sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207

    return [found for path in paths for found in matches(path) or [path]]


def print_csv(header: Sequence[str], rows: Rows) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")  # on every system
    write_csv(sys.stdout, header, rows)


def print_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def print_warnings(warnings: Sequence[str]) -> None:
    """Print the first MAX_WARNINGS warnings to stderr, and the number of the rest."""
    for warning in warnings[:MAX_WARNINGS]:
        print_stderr(warning)
    if len(warnings) > MAX_WARNINGS:
        print_stderr(f"There are {len(warnings) - MAX_WARNINGS} more warnings.")


@contextmanager
def file_errors() -> Iterator[None]:
    """Turn a file error into a one-line error, and exit silently if stdout's pipe was closed."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on exit
        sys.exit(BROKEN_PIPE_STATUS)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise BadInputError(f"{error.filename}: {cause}." if error.filename else f"{cause}.") from error
