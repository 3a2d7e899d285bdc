"""Check a JPEG, PNG, TIFF or BMP file and read its size, orientation and dpi, without decoding its pixels.

This is apart from `images` so that checking an upload does not load OpenCV and the codecs.
"""

import logging
import mmap
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import IFD, Base
from PIL.Image import Exif
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from analysis.errors import BadInputError
from analysis.extraction import File, Source

MAX_MEGAPIXELS = 250
SIGNATURES = {
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "BMP": (b"BM",),
}
# Unlike `PIL.Image.open`, these do not apply Pillow's own, lower limit on size.
PILLOW_FORMATS: dict[str, Callable[[Path], ImageFile]] = {
    "JPEG": JpegImageFile,
    "PNG": PngImageFile,
    "BMP": BmpImageFile,
}
SCANNER_DPI = (100, 20_000)  # 72 and 96, which programs write by default, fall below it
SCREEN_DPI = (120, 144, 168, 192)  # what scaled displays stamp on screenshots and exports
CAMERA_TAGS = (Base.ExposureTime, Base.FNumber, Base.FocalLength)  # scanners name a make and model too
INCHES_PER_TIFF_UNIT = {2: 1.0, 3: 1 / 2.54}

# Silence the decoders' warnings about harmless things, such as colour profiles. Real faults raise errors.
for library in ("tifffile", "imagecodecs"):
    logging.getLogger(library).setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg|Png)ImagePlugin")


class ImageHeader(NamedTuple):
    format: str
    width: int  # as stored, before the orientation is applied
    height: int
    orientation: int  # EXIF's 1 to 8
    dpi: float | None


def check_image_source(source: Source) -> None:
    """Refuse a capture whose picture is of an unknown format, too large or truncated."""
    for file in source.files:
        format_name = read_image_header(file).format
        with damage_as_bad_input(file, format_name):
            if _is_truncated(file.path, format_name):
                raise EOFError


def read_image_header(file: File) -> ImageHeader:
    format_name = _detect_format(file)
    with damage_as_bad_input(file, format_name):
        header = _tiff_header(file.path) if format_name == "TIFF" else _pillow_header(file.path, format_name)
    if header.width * header.height > MAX_MEGAPIXELS * 1e6:
        raise BadInputError(
            f"{file.name}: {header.width:,} × {header.height:,} pixels is over the limit of "
            f"{MAX_MEGAPIXELS} megapixels. Scan at a lower resolution, or in parts."
        )
    return header


def _detect_format(file: File) -> str:
    with file.path.open("rb") as stream:
        start = stream.read(8)
    if not start:
        raise BadInputError(f"{file.name}: the file is empty.")
    for format_name, signatures in SIGNATURES.items():
        if start.startswith(signatures):
            return format_name
    raise BadInputError(f"{file.name}: not an image in JPEG, PNG, TIFF or BMP format.")


@contextmanager
def damage_as_bad_input(file: File, format_name: str) -> Iterator[None]:
    """Turn a parser's errors into a `BadInputError` that names the file."""
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{file.name}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # parsers of broken files raise anything from SyntaxError to IndexError
        raise BadInputError(
            f"{file.name}: this {format_name} file is truncated or damaged. Copy or scan it again."
        ) from error


def _is_truncated(path: Path, format_name: str) -> bool:
    """Whether a file is only partly written, as far as that shows without decoding it."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if format_name == "JPEG":
            JpegImageFile(stream)  # reads past the headers, where a thumbnail has an end mark of its own
            return content.rfind(b"\xff\xd9", stream.tell()) < 0
        if format_name == "BMP":
            return int.from_bytes(content[2:6], "little") > len(content)
        return format_name == "PNG" and content.rfind(b"IEND\xaeB`\x82") < 0


def _pillow_header(path: Path, format_name: str) -> ImageHeader:
    with PILLOW_FORMATS[format_name](path) as image:
        tags = _exif_tags(image.info.get("exif"))
        return _header(format_name, image.size, image.info.get("dpi", (0, 0)), tags)


def _exif_tags(block: bytes | None) -> dict[int, Any]:
    if not block:
        return {}
    exif = Exif()
    try:
        exif.load(block)
        return {**exif, **exif.get_ifd(IFD.Exif)}
    except (SyntaxError, ValueError):  # editors leave broken blocks in valid pictures
        return {}


def _tiff_header(path: Path) -> ImageHeader:
    import tifffile  # slow to import, and most scans are not TIFF

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
            raise EOFError
        exif = page.tags.valueof(IFD.Exif, {})
        tags = {tag: True for tag in CAMERA_TAGS if tag.name in exif or tag in page.tags}
        inches = INCHES_PER_TIFF_UNIT.get(page.resolutionunit, np.inf)
        return _header(
            "TIFF",
            (page.imagewidth, page.imagelength),
            (page.resolution[0] / inches, page.resolution[1] / inches),
            {**tags, Base.Orientation: page.tags.valueof(Base.Orientation)},
        )


def _header(
    format_name: str, size: tuple[int, int], dpi: tuple[float, float], tags: Mapping[Any, Any]
) -> ImageHeader:
    orientation = tags.get(Base.Orientation, 1)
    from_camera = any(tag in tags for tag in CAMERA_TAGS)  # its tag is a print size, not a scale
    return ImageHeader(
        format_name,
        *size,
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        dpi=None if from_camera else _credible_dpi(*map(float, dpi)),
    )


def _credible_dpi(across: float, down: float) -> float | None:
    """The dpi tag if a scanner could have written it, else None."""
    if not abs(across - down) < 0.01 * across:
        return None
    # PNG and BMP store whole pixels per metre, so 600 dpi comes back as 599.9988.
    dpi = float(round(across)) if abs(across - round(across)) < 0.03 else across
    return dpi if SCANNER_DPI[0] <= dpi <= SCANNER_DPI[1] and dpi not in SCREEN_DPI else None
