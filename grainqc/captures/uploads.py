"""What is sent, and what became of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from analysis.extraction import File
from grainqc.captures.models import Capture, Instrument
from grainqc.samples.models import Crop, DefectClass, Sample, SheetImport, SizeFraction


@dataclass(frozen=True)
class Upload:
    """Uploaded files, and the options that were sent with them."""

    pipeline: str  # if empty, it is worked out from the files
    files: Sequence[File]
    sample: Sample | None = None  # without one, each capture goes to the sample that it is named after
    create_in: Crop | None = None  # the crop of the samples that are missing; without one, none is made
    numbered_replicates: bool = False  # a missing sample for S12_1 is called S12
    fraction: SizeFraction | None = None
    instrument: Instrument | None = None
    dpi: float | None = None
    role: str = ""
    tray_class: DefectClass | None = None
    replaces: Capture | None = None
    bulk: bool = False  # part of a large load, which must not delay urgent work
    unattended: bool = False  # from `ingest`: a capture that a user has removed is not added again
    sha256s: Mapping[Path, str] = field(default_factory=dict)  # of the files that were hashed as they arrived


@dataclass(frozen=True)
class Outcome:
    """The result for one item of an upload: a capture, a lab sheet's preview or an error."""

    capture: Capture | None = None
    created: bool = False  # False for a file that this sample already has
    error: str = ""
    sheet: SheetImport | None = None  # the preview of the lab values in a table
