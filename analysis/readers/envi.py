"""ENVI cubes: a text header and a file of raw values, which is mapped and never loaded whole."""

import math
import re
import tempfile
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import spectral
from numpy.typing import NDArray
from spectral.io import envi

from analysis.errors import BadInputError
from analysis.extraction import File

MAX_BANDS = 100_000
FILE_AXES = {"bil": (0, 2, 1), "bip": (0, 1, 2), "bsq": (2, 0, 1)}  # of (lines, samples, bands)
MAX_HEADER_BYTES = 1 << 20
BLOCK_BYTES = 32 << 20
MAX_MAPPED_BYTES = 350 << 20

MAX_UNITLESS_NM = 3000  # larger numbers with no unit may be angstroms or wavenumbers
NM_PER_UNIT = {r"ngstr|^a$": 0.1, r"millimet|^mm$": 1e6, r"centimet|^cm$": 1e7, r"^met(er|re)": 1e9}
MS_PER_UNIT = {"s": 1000, "sec": 1000, "us": 0.001, "usec": 0.001}
# Signs in units, in UTF-8 and then in Windows-1252.
UNIT_SIGNS = {
    **{sign.encode(): plain for sign, plain in (("Å", b"A"), ("\u212b", b"A"), ("µ", b"u"), ("⁻¹", b"-1"))},
    b"\xc5": b"A",
    b"\xb5": b"u",
}
# Cameras write their settings as fields, as comments (Headwall) or inside the description (HySpex).
CAMERA_SETTING = re.compile(
    r"(?:^|[;{]|  ) *(?P<key>(?:(?:analog|digital|camera|sensor)[ _])?gain|tint\d?|shutter|"
    r"(?:exposure|integration)(?:[ _]?time)?)[ _]*[(\[]?(?P<unit>[mu]?s(?:ec)?|db)?[)\]]?"
    r" *[=:][ {]*(?P<value>-?\d+\.?\d*(?:e[-+]?\d+)?) *(?P<suffix>[mu]?s(?:ec)?\b)?",
    re.MULTILINE,
)

# Without this, spectral warns about every Specim header. `_fields` makes the keys lower case.
spectral.settings.envi_support_nonlowercase_params = True


@dataclass(frozen=True)
class Header:
    """The fields of an ENVI header that GrainQC uses."""

    name: str
    lines: int
    samples: int  # ENVI's word for the columns across the belt
    bands: int
    dtype: np.dtype
    interleave: str
    offset_bytes: int
    wavelengths_nm: NDArray[np.float64] | None
    good_bands: NDArray[np.bool_]
    reflectance_scale: float | None  # the stored value that stands for a reflectance of 1
    # By band, a stored value stands for value × gain + offset.
    gains: NDArray[np.float64]
    offsets: NDArray[np.float64]
    gains_give_reflectance: bool
    ignore_value: float | None
    exposure_ms: float | None
    settings: dict[str, float]  # the camera's gains, and the exposures of a camera with two sensors
    ceiling: float | None  # the count at which the sensor saturates
    sensor: str

    @property
    def line_bytes(self) -> int:
        return self.samples * self.bands * self.dtype.itemsize


@dataclass(frozen=True)
class Cube:
    """An ENVI data file with its header."""

    header: Header
    path: Path

    def values(self) -> NDArray:
        """The stored numbers as (lines, samples, bands), read from disk only where they are touched."""
        header, axes = self.header, FILE_AXES[self.header.interleave]
        sizes = (header.lines, header.samples, header.bands)
        stored = np.memmap(self.path, header.dtype, "r", header.offset_bytes, tuple(sizes[a] for a in axes))
        return np.asarray(stored).transpose(np.argsort(axes))

    def blocks(self) -> list[slice]:
        """Slices of lines, each small enough to process in memory."""
        step = max(1, BLOCK_BYTES // self.header.line_bytes)
        return [slice(start, start + step) for start in range(0, self.header.lines, step)]

    def block(self, lines: slice) -> NDArray:
        """Read some lines, as a read-only array in native byte order."""
        # Mapping costs as much as reading the seeds, so it is done once, unless the cube would fill memory.
        small = self.header.lines * self.header.line_bytes <= MAX_MAPPED_BYTES
        values = self._mapped if small else self.values()
        block = values[lines].astype(self.header.dtype.newbyteorder("="), copy=False)
        block.flags.writeable = False
        return block

    @cached_property
    def _mapped(self) -> NDArray:
        return self.values()


def open_cube(header_file: File, data_file: File) -> Cube:
    """Read the header, and check that the data file has the size that it describes."""
    header = read_header(header_file)
    needed = header.offset_bytes + header.lines * header.line_bytes
    size = data_file.path.stat().st_size
    if header.offset_bytes > size:
        raise BadInputError(
            f"{header.name}: the “header offset” of {header.offset_bytes:,} bytes is larger than "
            f"{data_file.name}, which has {size:,} bytes."
        )
    # A little padding is harmless; a whole line more means that the header describes another file.
    if not needed <= size < needed + header.line_bytes:
        cause = (
            "is too short, perhaps not fully copied" if size < needed else "is longer than its header says"
        )
        raise BadInputError(
            f"{data_file.name}: the data file {cause}. It has {size:,} bytes, but {header.lines} lines × "
            f"{header.samples} samples × {header.bands} bands of {header.dtype.name} need {needed:,}."
        )
    return Cube(header, data_file.path)


def read_header(file: File) -> Header:
    try:
        return _parse_header(file.name, _read_text(file.path))
    except envi.FileNotAnEnviHeader:
        raise BadInputError(f"{file.name}: not an ENVI header. The first line must be “ENVI”.") from None
    except envi.EnviHeaderParsingError:
        raise BadInputError(f"{file.name}: the header is incomplete, or a “{{” is never closed.") from None
    except BadInputError as error:
        raise BadInputError(f"{file.name}: {error}") from None


def _read_text(path: Path) -> str:
    with path.open("rb") as stream:
        content = stream.read(MAX_HEADER_BYTES + 1)
    if len(content) > MAX_HEADER_BYTES and b"ENVI" in content[:20]:
        raise BadInputError(f"the header is too large: the limit is {MAX_HEADER_BYTES >> 20} MB.")
    for sign, plain in UNIT_SIGNS.items():
        content = content.replace(sign, plain)
    return content.decode("ascii", "ignore")


@lru_cache(16)  # cubes share their references, and each file is checked before it is read
def _fields(text: str) -> dict[str, Any]:
    # spectral opens headers in the locale's encoding, and would fail on a BOM or an operator's name.
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "header")
        plain.write_bytes(text.encode())
        return {key.lower(): value for key, value in envi.read_envi_header(plain).items()}


def _parse_header(name: str, text: str) -> Header:
    fields = _fields(text)
    if _number(fields, "file compression"):
        raise BadInputError("the data file is compressed (“file compression”). Save it without compression.")
    if "library" in str(fields.get("file type")).lower():
        raise BadInputError("this is an ENVI spectral library, not a cube. Export it as a table.")
    if any(_numbers(fields, f"{kind} frame offsets").any() for kind in ("major", "minor")):
        raise BadInputError("the data has padding between its frames, which is not supported.")
    lines, samples, bands, code = (
        _whole_number(fields, key, 1) for key in ("lines", "samples", "bands", "data type")
    )
    if bands > MAX_BANDS:
        raise BadInputError(f"the header gives {bands} bands, and at most {MAX_BANDS:,} are read.")
    dtype = np.dtype(envi.envi_to_dtype.get(str(code), complex))
    if dtype.kind == "c":
        raise BadInputError(
            f"data type {code} is not supported. Save the cube with whole or floating-point numbers."
        )
    interleave = str(fields.get("interleave", "")).lower()
    if interleave not in FILE_AXES:
        raise BadInputError(f"the header's “interleave” must be bil, bip or bsq, not “{interleave}”.")
    # Cameras that leave out the byte order are all little-endian.
    fields = {"byte order": "0", "header offset": "0", **fields}
    kind = "data reflectance" if "data reflectance gain values" in fields else "data"
    gains = _per_band(fields, f"{kind} gain values", bands, 1)
    exposure_ms, settings = _camera_settings(text)
    depth = _number(fields, "bit depth") or 0
    return Header(
        name=name,
        lines=lines,
        samples=samples,
        bands=bands,
        dtype=dtype.newbyteorder(">" if _whole_number(fields, "byte order", 0) else "<"),
        interleave=interleave,
        offset_bytes=_whole_number(fields, "header offset", 0),
        wavelengths_nm=_wavelengths_nm(fields, bands),
        good_bands=(_per_band(fields, "bbl", bands, 1) != 0) & (gains > 0),
        reflectance_scale=_number(fields, "reflectance scale factor") or None,
        gains=np.where(gains > 0, gains, 1),
        offsets=_per_band(fields, f"{kind} offset values", bands, 0),
        gains_give_reflectance=kind != "data",
        ignore_value=_number(fields, "data ignore value"),
        exposure_ms=exposure_ms,
        settings=settings,
        ceiling=_number(fields, "ceiling") or (2**depth - 1 if 0 < depth <= 32 else None),
        sensor=str(fields.get("sensor type", "")),
    )


def _camera_settings(text: str) -> tuple[float | None, dict[str, float]]:
    """Return the exposure, in ms unless the header gives another unit, and the other settings by name."""
    exposures_ms, settings = [], {}
    # Reading starts at the few lines that could match, because most of a header is wavelengths.
    lines = (line for line in text.lower().splitlines() if re.search("gain|tint|shutter|expos|integr", line))
    for found in CAMERA_SETTING.finditer("\n".join(lines).replace("\t", " ")):
        key, value = found["key"].replace("_", " "), float(found["value"])
        if key.endswith("gain") or key[-1].isdigit():
            settings[key.removeprefix("camera ").removeprefix("sensor ")] = value
        elif value > 0:
            exposures_ms.append((key not in ("tint", "shutter"), value * _ms_per_unit(found)))
    return min(exposures_ms, key=lambda pair: pair[0])[1] if exposures_ms else None, settings


def _ms_per_unit(setting: re.Match[str]) -> float:
    return MS_PER_UNIT.get(setting["unit"] or setting["suffix"], 1)


def _per_band(fields: dict[str, Any], key: str, bands: int, default: float) -> NDArray[np.float64]:
    values = _numbers(fields, key)
    if not len(values):
        return np.full(bands, default, np.float64)
    if len(values) != bands:
        raise BadInputError(f"the header's “{key}” lists {len(values)} values for {bands} bands.")
    if not np.isfinite(values).all():
        raise BadInputError(f"the header's “{key}” holds something that is not a number.")
    return values


def _numbers(fields: dict[str, Any], key: str) -> NDArray[np.float64]:
    try:
        return np.array([text for text in np.atleast_1d(fields.get(key, [])) if text], np.float64)
    except ValueError:
        raise BadInputError(f"the header's “{key}” holds something that is not a number.") from None


def _number(fields: dict[str, Any], key: str) -> float | None:
    return next(iter(_numbers(fields, key).tolist()), None)


def _whole_number(fields: dict[str, Any], key: str, minimum: int) -> int:
    number = _number(fields, key)
    if number is None:
        raise BadInputError(f"the header has no “{key}”.")
    if not math.isfinite(number) or number % 1 or number < minimum:
        raise BadInputError(f"the header's “{key}” cannot be {number:g}.")
    return int(number)


def _wavelengths_nm(fields: dict[str, Any], bands: int) -> NDArray[np.float64] | None:
    values = _numbers(fields, "wavelength")
    units = str(fields.get("wavelength units") or fields.get("z plot titles")).lower()
    if not len(values):
        # GDAL moves them into the names of the bands.
        named = re.findall(r"(?i)(\d+\.?\d*) ?(?:nm|nanomet|micromet)", str(fields.get("band names")))
        if len(named) != bands:
            return None
        values, units = np.array(named, np.float64), "nm"
    if len(values) != bands:
        raise BadInputError(f"the header lists {len(values)} wavelengths for {bands} bands.")
    if not np.isfinite(values).all():
        raise BadInputError("the header's “wavelength” holds something that is not a number.")
    return None if "index" in units else _to_nm(values, units)


def _to_nm(values: NDArray[np.float64], units: str) -> NDArray[np.float64]:
    if re.search(r"wave ?number|cm\W*-1|1 ?/ ?cm|(per|inverse|reciprocal) c", units) and values.all():
        return 1e7 / values
    if "hz" in units:
        raise BadInputError("the header gives frequencies. Give “wavelength” in nm instead.")
    for pattern, nm_per_unit in NM_PER_UNIT.items():
        if re.search(pattern, units):
            return (values * nm_per_unit).round(6)
    if values.max() > MAX_UNITLESS_NM and not re.search(r"nanomet|\bnm\b", units):
        raise BadInputError(
            f"wavelengths up to {values.max():g} may be nm, angstroms or cm-1. Add “wavelength units” to the "
            "header."
        )
    # nm and µm are often missing or swapped, and no camera works under 30 nm or over 30 µm.
    return (values * 1000).round(6) if values.max() < 30 else values
