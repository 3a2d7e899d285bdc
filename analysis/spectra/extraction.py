"""A capture of the spectra pipeline is a cube or one row of a bench instrument's table."""

import numpy as np

from analysis.extraction import Extraction, Pictures, Source
from analysis.features import Features
from analysis.pipeline import Lazy
from analysis.spectra.bands import band_columns, bands_within, quantity
from analysis.spectra.spectrum_file import is_spectrum, read_spectrum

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
        facts={"kind": "spectrum", "quantity": quantity(nm, values)},
    )
