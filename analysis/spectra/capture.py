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
MAX_EXPOSURE_RATIO = 50  # beyond it, two headers probably use different units
RAW_SCALES = (1023, 4095, 16383)  # some cameras give their full count as the scale of raw data
FX17_BANDS, FX17_ENDS_NM, FX17_SPREAD_NM = 224, (936, 1720), 8  # each camera has a calibration of its own

MAX_PROFILE_LINES = 8


@dataclass(frozen=True)
class CubeCapture:
    """An opened cube with its references, checked against each other."""

    cube: Cube
    bands: np.ndarray  # the indices of the bands to measure, by rising wavelength
    wavelengths_nm: np.ndarray  # of those bands
    # White, dark and perhaps the white's own dark. Empty for a cube that is already in reflectance.
    references: tuple[Cube, ...]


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
    white, dark = (open_cube_or_reference(Source(tuple(files)), role) for role in ("white", "dark"))
    if white and dark:
        _check_compatible(dark.header, "dark", white.header)
        if _bright_level(white) <= _bright_level(dark):
            raise BadInputError(
                f"{white.header.name}: the white reference is no brighter than {dark.header.name}."
            )


def open_capture(source: Source) -> CubeCapture:
    cube = open_cube_or_reference(source, "")
    if cube is None:
        raise BadInputError(
            f"{source.name}: this is a reference, and no cube came with it. Upload it with its cube."
        )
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


def open_cube_or_reference(source: Source, role: str) -> Cube | None:
    """Open the source's reference of this role, or with "" its cube. Returns None if it is absent."""
    files = [file for file in source.files if file.role == role]
    if not files:
        return None
    header = next((file for file in files if is_header(file)), None)
    data = next((file for file in files if not is_header(file)), None)
    if header is None or data is None:
        raise BadInputError(f"{files[0].name}: its {'data file' if header else 'header (.hdr)'} is missing.")
    cube = open_cube(header, data)
    if _ends_in_zeros(cube):
        raise BadInputError(
            f"{data.name}: the data file ends in zeros, so it is not fully copied. Copy it again."
        )
    return cube


def _ends_in_zeros(cube: Cube) -> bool:
    """Whether the file's last values are zero, though the like values at its start are not.

    Windows gives a file its full length before it copies the data. A masked cube starts with zeros too.
    """
    values, header = cube.values(), cube.header
    if header.interleave == "bip":
        first, last = values[[0, -1], -max(1, header.samples // 4) :]
        first = first.any(axis=1)
    else:
        band = header.bands - 1 - int(header.good_bands[::-1].argmax())
        first, last = values[0, :, 0 if header.interleave == "bsq" else band], values[-1, :, band]
    return not last.any() and np.count_nonzero(first) > 0.9 * first.size


def _references(source: Source, cube: Cube) -> tuple[Cube, ...]:
    white, dark = open_cube_or_reference(source, "white"), open_cube_or_reference(source, "dark")
    if _is_reflectance(cube, white):
        return ()
    if white is None or dark is None:
        missing = "dark reference" if white else "white reference" if dark else "white and dark references"
        scale = cube.header.reflectance_scale
        remedy = (
            f". Its “reflectance scale factor” of {scale:g} is only the camera's highest count."
            if _has_raw_scale(cube.header, white)
            else ", or give a scaled cube's header its “reflectance scale factor”."
        )
        raise BadInputError(
            f"{cube.header.name}: the values are raw counts, not reflectance from 0 to 1, so add the "
            f"{missing}{remedy}"
        )
    _check_compatible(white.header, "white", cube.header)
    if not 1 / MAX_EXPOSURE_RATIO < exposure_ratio(white.header, cube.header) < MAX_EXPOSURE_RATIO:
        raise _exposure_error(white.header, "white", cube.header)
    _check_dark(dark.header, cube.header)
    if white_dark := open_cube_or_reference(source, "whitedark"):
        _check_dark(white_dark.header, white.header)
        return white, dark, white_dark
    return white, dark


def _check_dark(dark: Header, lit: Header) -> None:
    _check_compatible(dark, "dark", lit)
    # The light in a white reference scales with exposure; the offset in a dark one does not.
    if exposure_ratio(dark, lit) != 1:
        raise _exposure_error(dark, "dark", lit)


def _exposure_error(reference: Header, role: str, cube: Header) -> BadInputError:
    return BadInputError(
        f"{reference.name}: the {role} reference was exposed for {reference.exposure_ms:g} ms, but "
        f"{cube.name} for {cube.exposure_ms:g} ms. Record both with the same exposure."
    )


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
    header = cube.header
    if header.gains_give_reflectance:
        return True
    is_scaled = header.dtype.kind == "f" or header.reflectance_scale or (header.gains != 1).any()
    if not is_scaled or _has_raw_scale(header, white):
        return False
    if white and _bright_level(white) <= MAX_REFLECTANCE:
        return False
    return _bright_level(cube) / (header.reflectance_scale or 1) <= MAX_REFLECTANCE


def _has_raw_scale(header: Header, white: Cube | None) -> bool:
    """Whether the “reflectance scale factor” is only the camera's highest count."""
    scale = header.reflectance_scale
    if scale is None or scale <= 1:
        return False
    on_raw_white_too = white and white.header.reflectance_scale == scale and np.log10(scale) % 1
    return bool(scale in (*RAW_SCALES, header.ceiling) or on_raw_white_too)


def _bright_level(cube: Cube) -> float:
    """Return the 98th percentile of a sparse sample of the cube's values, with its gains and offsets."""
    values, header = cube.values(), cube.header
    sparse = tuple(slice(None, None, max(1, size // 24)) for size in values.shape)
    stored = values[sparse]
    known = np.isfinite(stored) & (stored != header.ignore_value)
    levels = (stored * header.gains[sparse[2]] + header.offsets[sparse[2]])[known]
    return float(np.percentile(levels, 98)) if levels.size else 0


def _check_compatible(reference: Header, role: str, cube: Header) -> None:
    if (reference.samples, reference.bands) != (cube.samples, cube.bands):
        raise BadInputError(
            f"{reference.name}: the {role} reference is {reference.samples} samples wide with "
            f"{reference.bands} bands, but {cube.name} is {cube.samples} wide with {cube.bands}."
        )
    # A gain may be a factor, decibels or a mode's number, so it cannot be corrected for.
    for key, value in reference.settings.items():
        if not np.isclose(value, cube.settings.get(key, value), rtol=EXPOSURE_TOLERANCE):
            raise BadInputError(
                f"{reference.name}: the {role} reference has a “{key}” of {value:g}, but {cube.name} has "
                f"{cube.settings[key]:g}. Record both with the same settings."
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
        if cube := open_cube_or_reference(Source(tuple(files)), role):
            lines = cube.values()[:: -(-cube.header.lines // MAX_PROFILE_LINES)]
            levels = np.percentile(lines.mean(axis=0, dtype=np.float64), (5, 50, 95), axis=0)
            profiles.append(ReferenceProfile(role, cube.header.wavelengths_nm, *levels))
    return profiles
