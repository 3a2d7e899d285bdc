"""One row of a table of spectra, kept as a small file so that it can be a capture of its own."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File

SUFFIX = ".spectrum"


def is_spectrum(file: File) -> bool:
    return file.name.lower().endswith(SUFFIX)


def write_spectrum(path: Path, sample: str, nm: NDArray[np.floating], values: NDArray[np.floating]) -> None:
    """Store one row of a table of spectra as a small file, so that it can be a capture of its own."""
    # The sample's name tells equal spectra apart. The table and row are left out, so that a scan uploaded
    # twice gives the same file.
    record = {"sample": sample, "wavelengths_nm": nm.tolist(), "values": values.tolist()}
    path.write_text(json.dumps(record), "ascii")


def read_spectrum(file: File) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The wavelengths in nm and the values."""
    try:
        record = json.loads(file.path.read_bytes())
        nm, values = np.asarray_chkfinite([record["wavelengths_nm"], record["values"]], np.float64)
    except (ValueError, KeyError, TypeError):
        raise BadInputError(f"{file.name}: not a spectrum as GrainQC stores them.") from None
    return nm, values
