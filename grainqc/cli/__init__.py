"""The `grainqc` command. Only the one asked for is imported, so those with no database start quickly."""

import argparse
import atexit
import gc
import io
import os
import sys
from importlib import import_module

from analysis.errors import BadInputError

COMMANDS = {
    "demo": "serve a simulated lab",
    "serve": "serve a real lab",
    "prepare": "create or upgrade the database, for other servers than serve's",
    "backup": "copy the whole lab into one file",
    "restore": "put a backup into an empty installation",
    "token": "create an API token for a user",
    "ingest": "take the captures in a folder, once or as they come",
    "retrain": "queue every enabled schedule now",
    "measure": "measure images or cubes, as CSV",
    "fit": "train a model on a table",
    "apply": "predict a table with a model, as CSV",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grainqc.settings")
    if sys.platform == "win32":
        _write_utf8()
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help"):
        print(_usage())
    elif name in COMMANDS:
        _run(name, sys.argv[2:])
    else:
        from django.core.management import execute_from_command_line

        execute_from_command_line(["grainqc", *sys.argv[1:]])


def _write_utf8() -> None:
    """Write UTF-8 to files and pipes too, where Windows' default code page lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _run(name: str, words: list[str]) -> None:
    atexit.register(gc.freeze)  # collecting numba's objects on the way out takes a fifth of a short run
    if name in ("measure", "fit", "apply"):
        gc.set_threshold(20_000)  # at the default of 700, collecting during the imports takes a tenth
    command = import_module(f"grainqc.cli.{name}")
    parser = argparse.ArgumentParser(prog=f"grainqc {name}", description=command.__doc__)
    command.add_arguments(parser)
    try:
        command.run(parser.parse_args(words))
    except BadInputError as error:
        sys.exit(f"grainqc: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _usage() -> str:
    lines = [f"  {name:<9} {summary}" for name, summary in COMMANDS.items()]
    more = "`grainqc COMMAND --help` explains one. Django's own commands work too: `grainqc help`."
    return "\n".join(["usage: grainqc COMMAND", "", *lines, "", more])
