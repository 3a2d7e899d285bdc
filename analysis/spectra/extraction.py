"""The pipeline's `extract`, and the small file that holds one spectrum from a table."""

import json

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Extraction, File, Pictures, Source
from analysis.features import Features
from analysis.pipeline import Lazy
from analysis.spectra.bands import band_columns, bands_within, detect_quantity

SPECTRUM_SUFFIX = ".spectrum"

_extract_cube = Lazy("analysis.spectra.cubes:extract_cube")  # a table should not wait for numba and OpenCV


def extract(source: Source) -> Extraction:
    """Measure a capture, which is either a cube or one row of a bench instrument's table."""
    if not is_spectrum(source.files[0]):
        return _extract_cube(source)
    nm, values = read_spectrum(source.files[0])
    bands = bands_within(nm, source.range_nm, source.name)
    return Extraction(
        features=Features(values[None, bands].astype(np.float32), band_columns(nm[bands])),
        positions=np.zeros((1, 2), np.int32),
        size_px=(1, 1),
        pictures=lambda: Pictures(np.full((1, 1, 3), 128, np.uint8), [np.zeros((1, 2), np.int32)]),
        mask=lambda: np.ones((1, 1), np.uint16),
        facts={"kind": "spectrum", "quantity": detect_quantity(nm, values)},
    )


def is_spectrum(file: File) -> bool:
    return file.name.lower().endswith(SPECTRUM_SUFFIX)


def encode_spectrum(sample: str, nm: NDArray[np.floating], values: NDArray[np.floating]) -> bytes:
    """Return one row of a table of spectra as a small file, so that it can be a capture of its own."""
    # The sample's name tells equal spectra apart. The table and row are left out, so that a scan uploaded
    # twice gives the same file.
    record = {"sample": sample, "wavelengths_nm": nm.tolist(), "values": values.tolist()}
    return json.dumps(record).encode("ascii")


def read_spectrum(file: File) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The wavelengths in nm and the values."""
    try:
        record = json.loads(file.path.read_bytes())
        nm, values = np.asarray_chkfinite([record["wavelengths_nm"], record["values"]], np.float64)
    except (ValueError, KeyError, TypeError):
        raise BadInputError(f"{file.name}: not a spectrum as GrainQC stores them.") from None
    return nm, values
