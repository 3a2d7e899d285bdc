"""Run the benchmarks one after another, each in a process of its own."""

import argparse
import ast
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    """Of the modules that can be run; the others are their helpers."""
    sources = {path.stem: path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("[!_]*.py"))}
    return {
        name: (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
        for name, source in sources.items()
        if '__name__ == "__main__"' in source
    }


def passes(name: str) -> bool:
    print(f"\n== {name}", flush=True)
    started = time.monotonic()
    ended = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=FOLDER.parent, check=False)
    print(f"({time.monotonic() - started:.0f} s)", flush=True)
    return ended.returncode == 0


def main() -> None:
    known = summaries()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--list", action="store_true", help="only say what each measures")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}; --list names them")
    names = arguments.names or list(known)
    if arguments.list:
        print(*(f"{name:<22} {known[name]}" for name in names), sep="\n")
    elif failed := [name for name in names if not passes(name)]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
