"""Check a picture and read its size, orientation, dpi and colour profile, without decoding its pixels.

This is apart from `images` so that checking an upload does not load OpenCV and the codecs.
"""

import logging
import mmap
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import IFD, Base
from PIL.Image import Exif
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.pipeline import Lazy
from analysis.readers.colour_profiles import declared_profile
from analysis.readers.resolution import Resolution, credible_resolutions, decide_scale

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

MAX_MEGAPIXELS = 250
MAX_THUMBNAIL_PX = 320
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM",
    "WebP": rb"RIFF....WEBP",
    "HEIC": rb"....ftyp(he[iv][cxms]|m[is]f1)",
}
# Unlike `PIL.Image.open`, these do not apply Pillow's own, lower limit on size.
PILLOW_FORMATS: dict[str, Callable[[Path], ImageFile]] = {
    "JPEG": JpegImageFile,
    "PNG": PngImageFile,
    "BMP": BmpImageFile,
    "WebP": Lazy("PIL.WebPImagePlugin:WebPImageFile"),
    "HEIC": Lazy("pi_heif:HeifImageFile"),
}
CAMERA_TAGS = (Base.ExposureTime, Base.FNumber, Base.FocalLength)  # scanners name a make and model too
INCHES_PER_TIFF_UNIT = {2: 1.0, 3: 1 / 2.54}
PHOTOSHOP_RESOLUTION = 0x03ED
EXIF_ADOBE_RGB = "R03"  # the interoperability index with which cameras mark it

# Silence the decoders' warnings about harmless things, such as colour profiles. Real faults raise errors.
for library in ("tifffile", "imagecodecs"):
    logging.getLogger(library).setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg|Png)ImagePlugin")


class ImageHeader(NamedTuple):
    format: str
    width: int  # as stored, before the orientation is applied
    height: int
    orientation: int  # EXIF's 1 to 8
    resolutions: tuple[Resolution, ...]  # the credible tags
    profile: bytes | None  # ICC


def check_image_source(source: Source) -> None:
    """Refuse a capture whose picture is of an unknown format, too large or truncated."""
    for file in source.files:
        header = read_image_header(file)
        decide_scale(source, header.resolutions)
        with damage_as_bad_input(file, header.format):
            if _is_truncated(file.path, header.format):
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
        start = stream.read(12)
    if not start:
        raise BadInputError(f"{file.name}: the file is empty.")
    for format_name, signature in SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return format_name
    raise BadInputError(f"{file.name}: not an image in JPEG, PNG, TIFF, BMP, WebP or HEIC format.")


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
            f"{file.name}: this {format_name} file is incomplete or damaged. Copy or scan it again."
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
        # A JPEG's further frames are a camera's previews and depth maps, and this class does not count them.
        _check_one_picture(getattr(image, "n_frames", 1))
        tags = _exif_tags(image.info.get("exif"))
        return _header(format_name, image.size, _resolution_tags(image, tags), tags, image.info)


def _check_one_picture(count: int) -> None:
    if count > 1:
        raise BadInputError(f"this file holds {count} pictures. Save each page as a file of its own.")


def _resolution_tags(image: ImageFile, exif: Mapping[int, Any]) -> Iterator[tuple[float, float]]:
    """Yield each resolution that the file states, across and down, the format's own first."""
    # Where a JPEG has no resolution of its own, Pillow fills in half of the EXIF block's.
    if "dpi" in image.info and (image.format != "JPEG" or image.info.get("jfif_unit")):
        yield image.info["dpi"]
    inches = INCHES_PER_TIFF_UNIT.get(exif.get(Base.ResolutionUnit, 0))
    if inches and isinstance(across := exif.get(Base.XResolution), Real):
        down = exif.get(Base.YResolution)
        yield float(across) / inches, float(down if isinstance(down, Real) else across) / inches
    if block := image.info.get("photoshop", {}).get(PHOTOSHOP_RESOLUTION):
        yield block["XResolution"], block["YResolution"]


def _exif_tags(block: bytes | None) -> dict[int, Any]:
    if not block:
        return {}
    exif = Exif()
    try:
        exif.load(block)
        tags = {**exif, **exif.get_ifd(IFD.Exif)}
        if tags.get(Base.ColorSpace) == 0xFFFF and IFD.Interop in tags:  # "uncalibrated"
            tags[Base.InteropIndex] = exif.get_ifd(IFD.Interop).get(Base.InteropIndex)
        return tags
    except (SyntaxError, ValueError):  # editors leave broken blocks in valid pictures
        return {}


def main_tiff_page(tiff: "TiffFile") -> "TiffPage":
    """Return the one picture of a TIFF, passing over its reduced copies, thumbnails and masks."""
    pages = [page.aspage() for page in tiff.pages]
    pages += [below.aspage() for page in pages for below in page.pages or ()]
    largest = max(
        pages, key=lambda page: (not page.is_mask, page.imagewidth * page.imagelength, not page.is_reduced)
    )

    def is_copy(page: "TiffPage") -> bool:
        side_px = max(page.imagewidth, page.imagelength)
        is_thumbnail = side_px <= min(MAX_THUMBNAIL_PX, max(largest.imagewidth, largest.imagelength) / 4)
        return page.is_reduced or page.is_mask or is_thumbnail

    others = sum(page is not largest and not is_copy(page) for page in pages)
    _check_one_picture(largest.imagedepth + others)
    return largest


def _tiff_header(path: Path) -> ImageHeader:
    import tifffile  # slow to import, and most scans are not TIFF

    with tifffile.TiffFile(path) as tiff:
        page = main_tiff_page(tiff)
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
            raise EOFError
        exif = page.tags.valueof(IFD.Exif, {})
        tags = {tag: True for tag in CAMERA_TAGS if tag.name in exif or tag in page.tags}
        inches = INCHES_PER_TIFF_UNIT.get(page.resolutionunit, np.inf)
        return _header(
            "TIFF",
            (page.imagewidth, page.imagelength),
            [(page.resolution[0] / inches, page.resolution[1] / inches)],
            {**tags, Base.Orientation: page.tags.valueof(Base.Orientation)},
            {"icc_profile": page.iccprofile or b""},
        )


def _header(
    format_name: str,
    size: tuple[int, int],
    resolutions: Iterable[tuple[float, float]],
    tags: Mapping[Any, Any],
    info: Mapping[Any, Any],
) -> ImageHeader:
    orientation = tags.get(Base.Orientation, 1)
    from_camera = any(tag in tags for tag in CAMERA_TAGS)  # its tag is a print size, not a scale
    return ImageHeader(
        format_name,
        *size,
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        resolutions=() if from_camera else credible_resolutions(resolutions),
        profile=declared_profile(info, tags.get(Base.InteropIndex) == EXIF_ADOBE_RGB),
    )
