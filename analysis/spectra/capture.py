"""Open a cube with its white and dark references, and check them without reading the whole cube."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.readers.envi import Cube, Header, open_cube, read_header
from analysis.spectra.bands import ROUNDING_NM, bands_within, describe_grid
from analysis.spectra.extraction import is_spectrum, read_spectrum

MAX_REFLECTANCE = 2.0  # glints aside, nothing is twice as bright as the white standard
EXPOSURE_TOLERANCE = 0.01
FX17_BANDS, FX17_ENDS_NM, FX17_SPREAD_NM = 224, (936, 1720), 8  # each camera has a calibration of its own

MAX_PROFILE_LINES = 8


@dataclass(frozen=True)
class CubeCapture:
    """An opened cube with its references, checked against each other."""

    cube: Cube
    bands: np.ndarray  # the indices of the bands to measure, by rising wavelength
    wavelengths_nm: np.ndarray  # of those bands
    references: tuple[Cube, Cube] | None  # white and dark; None for a cube that is already in reflectance


def is_header(file: File) -> bool:
    return file.name.lower().endswith(".hdr")


def check_source(source: Source) -> None:
    """Refuse a cube or a spectrum that cannot be measured, without reading a whole cube."""
    if is_spectrum(source.files[0]):
        bands_within(read_spectrum(source.files[0])[0], source.range_nm, source.name)
    else:
        open_capture(source)


def detect_sensor(source: Source) -> str:
    """Return the header's “sensor type”. Exports often drop it, so an FX17 is also detected by its bands."""
    if not is_header(source.files[0]):
        return ""
    header = read_header(source.files[0])
    nm = header.wavelengths_nm
    if header.sensor.lower() in ("", "unknown") and nm is not None and len(nm) == FX17_BANDS:
        return "FX17" if np.allclose((nm.min(), nm.max()), FX17_ENDS_NM, atol=FX17_SPREAD_NM) else ""
    return header.sensor


def check_references(files: Sequence[File]) -> None:
    """Refuse a white or dark reference, or a pair of them, that no cube could use."""
    for role in {file.role for file in files}:
        if len(given := [file for file in files if file.role == role]) > 2:
            raise BadInputError(f"{given[0].name}: a {role} reference is one header and one data file.")
    white, dark = (open_role(Source(tuple(files)), role) for role in ("white", "dark"))
    if white and dark:
        _check_compatible(dark.header, "dark", white.header)
        if _bright_level(white) <= _bright_level(dark):
            raise BadInputError(
                f"{white.header.name}: the white reference is no brighter than {dark.header.name}."
            )


def open_capture(source: Source) -> CubeCapture:
    cube = open_role(source, "")
    if cube is None:
        raise BadInputError(f"{source.name}: this is a reference, and no cube came with it.")
    header, nm = cube.header, cube.header.wavelengths_nm
    if nm is None:
        raise BadInputError(f"{header.name}: the header lists no wavelengths.")
    bands = bands_within(nm, source.range_nm, header.name)
    bands = bands[header.good_bands[bands]]
    if not len(bands):
        raise BadInputError(f"{header.name}: the header marks every band as bad.")
    if (repeated := nm[bands][1:][np.diff(nm[bands]) < 0.001]).size:
        raise BadInputError(f"{header.name}: the header lists {repeated[0]:g} nm more than once.")
    return CubeCapture(cube, bands, nm[bands], _references(source, cube))


def open_role(source: Source, role: str) -> Cube | None:
    """Open the source's "white" or "dark" reference, or with "" its cube. Returns None if it is absent."""
    files = [file for file in source.files if file.role == role]
    if not files:
        return None
    header = next((file for file in files if is_header(file)), None)
    data = next((file for file in files if not is_header(file)), None)
    if header is None or data is None:
        raise BadInputError(f"{files[0].name}: its {'data file' if header else 'header (.hdr)'} is missing.")
    return open_cube(header, data)


def _references(source: Source, cube: Cube) -> tuple[Cube, Cube] | None:
    white, dark = open_role(source, "white"), open_role(source, "dark")
    if _is_reflectance(cube, white):
        return None
    if white is None or dark is None:
        missing = "dark reference" if white else "white reference" if dark else "white and dark references"
        raise BadInputError(
            f"{cube.header.name}: the values are raw counts, not reflectance from 0 to 1; add the {missing}, "
            "or give a scaled cube's header its “reflectance scale factor”."
        )
    _check_compatible(white.header, "white", cube.header)
    _check_compatible(dark.header, "dark", cube.header)
    # The light in a white reference scales with exposure; the offset in a dark one does not.
    if exposure_ratio(dark.header, cube.header) != 1:
        raise BadInputError(
            f"{dark.header.name}: the dark reference was exposed for {dark.header.exposure_ms:g} ms, "
            f"but {cube.header.name} for {cube.header.exposure_ms:g} ms."
        )
    return white, dark


def exposure_ratio(reference: Header, cube: Header) -> float:
    """Return the reference's exposure over the cube's; 1 if either is unknown or they nearly agree."""
    if not reference.exposure_ms or not cube.exposure_ms:
        return 1
    ratio = reference.exposure_ms / cube.exposure_ms
    return ratio if abs(ratio - 1) > EXPOSURE_TOLERANCE else 1


def _is_reflectance(cube: Cube, white: Cube | None) -> bool:
    """Whether the cube already holds reflectance rather than raw counts.

    An instrument's stored references come with every cube, so having references does not make a cube raw.
    """
    scale = cube.header.reflectance_scale
    if cube.header.dtype.kind != "f" and scale is None:
        return False
    scale = scale or 1
    # Some cameras give their full count as the scale of raw data.
    if scale in (4095, 16383):
        return False
    if white and (np.log10(scale) % 1 or _bright_level(white) <= MAX_REFLECTANCE):
        return False
    return _bright_level(cube) / scale <= MAX_REFLECTANCE


def _bright_level(cube: Cube) -> float:
    """Return the 98th percentile of a sparse sample of the cube's values."""
    values = cube.values()
    subsample = values[tuple(slice(None, None, max(1, size // 24)) for size in values.shape)]
    subsample = subsample[np.isfinite(subsample) & (subsample != cube.header.ignore_value)]
    return float(np.percentile(subsample, 98)) if subsample.size else 0


def _check_compatible(reference: Header, role: str, cube: Header) -> None:
    if (reference.samples, reference.bands) != (cube.samples, cube.bands):
        raise BadInputError(
            f"{reference.name}: the {role} reference is {reference.samples} samples wide with "
            f"{reference.bands} bands, but {cube.name} is {cube.samples} wide with {cube.bands}."
        )
    ours, theirs = reference.wavelengths_nm, cube.wavelengths_nm
    if ours is not None and theirs is not None and np.abs(ours - theirs).max() > ROUNDING_NM:
        raise BadInputError(
            f"{reference.name}: the {role} reference has other wavelengths ({describe_grid(ours)}) "
            f"than {cube.name} ({describe_grid(theirs)})."
        )


@dataclass(frozen=True)
class ReferenceProfile:
    """A reference's counts by band, for a chart: the median, 5th and 95th percentile over its columns."""

    role: str
    wavelengths_nm: NDArray[np.float64] | None  # a reference's header may list none
    low: NDArray[np.float64]
    median: NDArray[np.float64]
    high: NDArray[np.float64]


def reference_profiles(files: Sequence[File]) -> list[ReferenceProfile]:
    """Return the profile of the white and of the dark reference among the files."""
    profiles = []
    for role in ("white", "dark"):
        if cube := open_role(Source(tuple(files)), role):
            lines = cube.values()[:: -(-cube.header.lines // MAX_PROFILE_LINES)]
            levels = np.percentile(lines.mean(axis=0, dtype=np.float64), (5, 50, 95), axis=0)
            profiles.append(ReferenceProfile(role, cube.header.wavelengths_nm, *levels))
    return profiles
