"""Take the scans, cubes and tables in a folder, each to the sample that it is named after."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.errors import BadInputError
from analysis.pipeline import pipelines
from grainqc.cli.database import database_errors, open_database
from grainqc.cli.terminal import add_dpi_argument, add_encoding_argument, print_stderr

if TYPE_CHECKING:
    from grainqc.arrivals.services.polling import FolderPoller
    from grainqc.captures.models import Capture
    from grainqc.captures.services.uploads import UploadOutcome

POLL_INTERVAL_S = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--watch", action="store_true", help="go on taking new files until Ctrl-C")
    parser.add_argument("--pipeline", choices=pipelines(), help="the kind; default: from the files and crop")
    parser.add_argument("--create", metavar="CROP", help="create missing samples, with this crop")
    parser.add_argument(
        "--numbered-replicates", action="store_true", help="with --create: make S12 of S12_1 and S12_2"
    )
    parser.add_argument("--instrument", metavar="NAME", help="default: from the files, or the default one")
    add_dpi_argument(parser)
    add_encoding_argument(parser)


def run(arguments: Namespace) -> None:
    if not arguments.folder.is_dir():
        raise BadInputError(f"{arguments.folder}: there is no such folder.")
    open_database()
    from grainqc.captures.services.pending import PendingCaptures

    poller, awaited, counts = _poller(arguments), PendingCaptures(), Counter[str]()
    with database_errors():
        while True:
            counts.update(_report(outcome, awaited.ids) for outcome in poller.poll(time.monotonic()))
            counts.update(map(_report_failure, awaited.failures()))
            if not (arguments.watch or (poller.waiting and not poller.outage)):
                break
            time.sleep(POLL_INTERVAL_S)
        counts.update(map(_report_failure, awaited.finish()))
    unmeasured = counts["failed"] + len(awaited.ids)
    taken = f"{counts['taken']} taken" + (f" ({unmeasured} could not be measured)" if unmeasured else "")
    print(f"{taken}, {counts['known']} already there, {counts['refused']} refused.")
    if counts["refused"] or unmeasured:
        sys.exit(1)


def _poller(arguments: Namespace) -> "FolderPoller":
    from grainqc.arrivals.services.polling import FolderPoller
    from grainqc.captures.models import MAX_DPI, MIN_DPI, Instrument
    from grainqc.captures.services.upload_planning import Upload
    from grainqc.samples.models import Crop

    if arguments.dpi and not MIN_DPI <= arguments.dpi <= MAX_DPI:
        raise BadInputError(f"--dpi must be from {MIN_DPI} to {MAX_DPI}.")
    upload = Upload(
        arguments.pipeline or "",
        files=[],
        create_in=_find_by_name(Crop, arguments.create),
        numbered_replicates=arguments.numbered_replicates,
        instrument=_find_by_name(Instrument, arguments.instrument),
        dpi=arguments.dpi,
        encoding=arguments.encoding,
    )
    return FolderPoller(arguments.folder.resolve(), upload, arguments.watch)


def _find_by_name(model: Any, name: str | None) -> Any:
    if name is None:
        return None
    offered = {record.name.casefold(): record for record in model.objects.filter(archived=False)}
    if name.casefold() not in offered:
        choices = ", ".join(map(str, offered.values()))
        raise BadInputError(f"There is no {model._meta.verbose_name} “{name}”; choose from {choices}.")
    return offered[name.casefold()]


def _report(outcome: "UploadOutcome", new_ids: list[int]) -> str:
    """Print an outcome, add a new capture's id to `new_ids`, and return the key to count it under."""
    if outcome.error:
        print_stderr(f"grainqc: {outcome.error}")
        return "refused"
    if sheet := outcome.sheet:
        if sheet.pk:  # else it held nothing new
            state = "is imported, at" if sheet.imported_at else "is ready to check and import at"
            print(f"{sheet} {state} {sheet.get_absolute_url()}", flush=True)
        return "sheet"
    if (capture := outcome.capture) and outcome.created:
        print(f"{capture} -> {capture.sample} ({capture.instrument})", flush=True)
        new_ids.append(capture.pk)
        return "taken"
    return "known"


def _report_failure(capture: "Capture") -> str:
    assert capture.job
    error = capture.job.error
    print_stderr(f"grainqc: {error}" if capture.name in error else f"grainqc: {capture}: {error}")
    return "failed"
