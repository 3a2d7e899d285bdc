"""Read the spectra in an instrument's own file: Bruker OPUS, JCAMP-DX, Galactic SPC or ASD.

Each library is imported when a file needs it, because some take longer to load than a table takes to read.
"""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.band_headings import MIN_BANDS, stated_unit, to_nm
from analysis.readers.spc import read_subfiles

MAX_FILE_MB = 100
OPUS_RESULTS = (
    "a",
    "logr",
    "r",
    "t",
    "km",
    "atr",
)  # the others are single-channel spectra and interferograms
OPUS_UNITS = {"WN": "cm-1", "MI": "um", "NM": "nm"}


class Spectrum(NamedTuple):
    axis: NDArray[np.float64]
    unit: str  # of the axis: "nm", "um", "cm-1", or "" for any other
    values: NDArray[np.float64]
    title: str = ""


class UnusableSpectrumError(Exception):
    """The file was read, but holds nothing to calibrate on. The message says why."""


def instrument_format(file: File) -> str:
    """Return the name of the file's format, or "" if it is not an instrument's own."""
    try:
        with file.path.open("rb") as stream:
            start = stream.read(64)
    except OSError:
        return ""  # the reader of tables names the cause
    if start.startswith(b"\n\n\xfe\xfe"):
        return "OPUS"
    if start.lstrip(b"\xef\xbb\xbf \r\n").upper().startswith((b"##TITLE", b"##JCAMP")):
        return "JCAMP-DX"
    # These two start with too few fixed bytes to be told from text.
    return {".spc": "SPC", ".asd": "ASD"}.get(PureWindowsPath(file.name).suffix.lower()) or (
        "ASD" if start[:3] in (b"ASD", b"as6", b"as7", b"as8") and b"\0" in start else ""
    )


def read_instrument_file(file: File) -> tuple[list[str], NDArray[np.float64], NDArray[np.float64]]:
    """Return the samples' names, the wavelengths in nm, and the spectra as (rows, bands).

    A file's one spectrum is named after the file. Several are named by their titles, or else numbered.
    """
    kind = instrument_format(file)
    if file.path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BadInputError(f"{file.name}: an instrument's file may have at most {MAX_FILE_MB} MB.")
    try:
        with np.errstate(all="ignore"):
            spectra = list(_READERS[kind](file.path))
            nm = _shared_wavelengths(spectra)
    except UnusableSpectrumError as error:
        raise BadInputError(f"{file.name}: {error}") from None
    except Exception as error:  # the libraries raise whatever a damaged file leads to
        raise BadInputError(
            f"{file.name}: this {kind} file is damaged, incomplete or of a kind that cannot be read. "
            "Export it again, or as a table."
        ) from error
    stem = PureWindowsPath(file.name).stem
    names = [spectrum.title or f"{stem}-{number}" for number, spectrum in enumerate(spectra, 1)]
    values = np.array([spectrum.values for spectrum in spectra], np.float64)
    return names if len(spectra) > 1 else [stem], nm, values


def _shared_wavelengths(spectra: list[Spectrum]) -> NDArray[np.float64]:
    if not spectra:
        raise UnusableSpectrumError("it holds no absorbance, reflectance or transmittance spectrum.")
    first = spectra[0]
    if not first.unit:
        raise UnusableSpectrumError("its axis is not in nm, µm or cm-1. Export it with wavelengths.")
    if any(other.unit != first.unit or not np.array_equal(other.axis, first.axis) for other in spectra[1:]):
        raise UnusableSpectrumError("its spectra have different wavelengths. Export each as its own file.")
    nm = to_nm(np.asarray(first.axis, np.float64), first.unit)
    if (
        len(nm) < MIN_BANDS
        or any(len(one.values) != len(nm) for one in spectra)
        or not (np.isfinite(nm) & (nm > 0)).all()
    ):
        raise ValueError("The axis does not fit the values.")
    return nm


def _read_opus(path: Path) -> Iterator[Spectrum]:
    from brukeropus import read_opus

    with redirect_stdout(io.StringIO()):
        opus = read_opus(path)
    # Else an earlier copy of the spectrum, from before OPUS corrected it, could be taken for the result.
    if max(block["start"] + block["size"] for block in opus.directory.toc) > path.stat().st_size:
        raise EOFError
    if key := next((key for key in OPUS_RESULTS if key in opus.all_data_keys), None):
        block = getattr(opus, key)
        yield from (Spectrum(block.x, OPUS_UNITS.get(block.dxu, ""), row) for row in np.atleast_2d(block.y))


def _read_jcamp(path: Path) -> Iterator[Spectrum]:
    import jcamp

    # The library prints the checks that fail, and goes on.
    with redirect_stdout(io.StringIO()) as complaints:
        content = jcamp.read(path.read_text("utf-8-sig", "replace").splitlines())
    if "Y-Check failed" in complaints.getvalue():
        raise ValueError(complaints.getvalue())
    for block in content.get("children", [content]):
        if "xydata" in block or "xypoints" in block:
            if "end" not in block or len(block["y"]) != block.get("npoints", len(block["y"])):
                raise EOFError
            is_raman = "raman" in str(block.get("data type")).lower()
            unit = "" if is_raman else stated_unit(str(block.get("xunits")))
            yield Spectrum(block["x"], unit, block["y"], str(block.get("title", "")))


def _read_spc(path: Path) -> Iterator[Spectrum]:
    return (Spectrum(*subfile) for subfile in read_subfiles(path.read_bytes()))


def _read_asd(path: Path) -> Iterator[Spectrum]:
    asd = _asd_file_class()(str(path))
    counts = asd.spectrumData.spectra
    if asd.asdFileVersion.value < 2 or not asd.referenceFileHeader.referenceFlag:
        raise UnusableSpectrumError(
            "it has no white reference, so reflectance cannot be calculated. Measure it again with a "
            "white reference."
        )
    yield Spectrum(asd.wavelengths[: len(counts)], "nm", counts / asd.referenceData.spectra)


@cache
def _asd_file_class() -> Any:
    """Import pyASDReader, without letting it start a log file in the working folder."""
    from unittest.mock import patch  # slow to import

    with patch("logging.basicConfig"), patch("logging.FileHandler"):
        from pyASDReader import ASDFile
    logging.getLogger("pyASDReader").setLevel(logging.CRITICAL)
    return ASDFile


_READERS: dict[str, Callable[[Path], Iterator[Spectrum]]] = {
    "OPUS": _read_opus,
    "JCAMP-DX": _read_jcamp,
    "SPC": _read_spc,
    "ASD": _read_asd,
}
