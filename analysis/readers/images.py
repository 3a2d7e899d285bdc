"""Read a JPEG, PNG, TIFF or BMP file as upright 8-bit BGR pixels.

Pixels are converted a band of rows at a time, so that no second copy of the picture is held.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.image_headers import PILLOW_FORMATS, damage_as_bad_input, read_image_header

if TYPE_CHECKING:
    from tifffile import TiffPage


Pixels = NDArray[np.uint8]

BAND_ROWS = 256
MAX_DEEP_PNG_PIXELS = 60e6
# libjpeg's warnings that mean pixels were lost. After its other warnings the picture is complete.
LOST_JPEG_DATA = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")


@dataclass(frozen=True)
class Image:
    pixels: NDArray[np.uint8]  # (height, width, 3) BGR, upright
    dpi: float | None  # the file's own tag, if it is credible


def read_image(file: File) -> Image:
    """Decode a picture, or raise `BadInputError` if it is damaged or too large."""
    header = read_image_header(file)
    with damage_as_bad_input(file, header.format):
        pixels = DECODERS[header.format](file.path)
    return Image(_apply_orientation(pixels, header.orientation), header.dpi)


def _apply_orientation(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an EXIF orientation. The array given may be overwritten."""
    if orientation > 4:
        pixels = np.asarray(cv2.transpose(pixels))
    flip = (None, 1, -1, 0)[(orientation - 1) % 4]
    if flip is not None:
        cv2.flip(pixels, flip, dst=pixels)
    return pixels


def _decode_jpeg(path: Path) -> Pixels:
    data = path.read_bytes()
    try:
        if simplejpeg.decode_jpeg_header(data)[2] not in ("CMYK", "YCCK"):
            return simplejpeg.decode_jpeg(data, "BGR", strict=True)
    except ValueError as error:
        if any(complaint in str(error).lower() for complaint in LOST_JPEG_DATA):
            raise
    return _decode_with_pillow(path, "JPEG")  # slower, but it reads CMYK and tolerates stray bytes


def _decode_bmp(path: Path) -> Pixels:
    return _decode_with_pillow(path, "BMP")


def _decode_with_pillow(path: Path, format_name: str, with_alpha: bool = False) -> Pixels:
    with PILLOW_FORMATS[format_name](path) as image:
        pixels = np.empty((image.height, image.width, 3), np.uint8)
        for top in range(0, image.height, BAND_ROWS):
            band = image.crop((0, top, image.width, min(top + BAND_ROWS, image.height)))
            pixels[top : top + BAND_ROWS] = _bgr(np.asarray(band.convert("RGBA" if with_alpha else "RGB")))
    return pixels


def _decode_png(path: Path) -> Pixels:
    from imagecodecs import png_decode

    with PILLOW_FORMATS["PNG"](path) as image:
        # libpng is quicker, but holds the file and all 16 bits at once. Pillow keeps the upper 8 as it reads.
        is_deep = image.mode in ("RGB", "RGBA") and image.tile[0].args != image.mode
        if is_deep and image.width * image.height > MAX_DEEP_PNG_PIXELS:
            image.verify()  # decoding skips the checksums
            return _decode_with_pillow(path, "PNG", with_alpha=image.mode == "RGBA")
    samples = np.atleast_3d(png_decode(path.read_bytes()))
    in_place = samples.dtype == np.uint8 and samples.shape[2] == 3
    pixels = samples if in_place else np.empty((*samples.shape[:2], 3), np.uint8)
    for top in range(0, len(pixels), BAND_ROWS):
        band = samples[top : top + BAND_ROWS]
        pixels[top : top + BAND_ROWS] = _bgr(_eight_bit(band, 8 * band.itemsize))
    return pixels


def _decode_tiff(path: Path) -> Pixels:
    from tifffile import TiffFile

    with TiffFile(path) as tiff:
        page = tiff.pages.first
        convert = _tiff_converter(page)
        pixels = np.empty((page.imagelength, page.imagewidth, 3), np.uint8)
        for top, left, samples in _tiff_pieces(page):
            place = pixels[top : top + samples.shape[0], left : left + samples.shape[1]]
            place[:] = convert(samples[: place.shape[0], : place.shape[1]])  # tiles overhang the edge
    return pixels


def _tiff_pieces(page: "TiffPage") -> Iterator[tuple[int, int, NDArray]]:
    """Top, left and (rows, columns, samples) of pieces that cover the picture."""
    planes, _, height, width, samples = page.shaped
    if planes > 1:
        whole = np.moveaxis(page.asarray(), 0, -1)
        for top in range(0, height, BAND_ROWS):
            yield top, 0, whole[top : top + BAND_ROWS]
    elif page.is_final:  # uncompressed, and often one strip as large as the picture
        stream = page.parent.filehandle
        stored = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
        stream.seek(page.dataoffsets[0])
        for top in range(0, height, BAND_ROWS):
            count = min(BAND_ROWS, height - top) * width * samples
            yield top, 0, stream.read_array(stored, count).reshape(-1, width, samples)
    else:
        for segment, (_, _, top, left, _), shape in page.segments(buffersize=1 << 24):
            yield top, left, np.zeros(shape[1:], page.dtype) if segment is None else segment[0]


def _tiff_converter(page: "TiffPage") -> Callable[[NDArray], Pixels]:
    """Return a function that converts this page's samples to 8-bit BGR."""
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

    bits = page.bitspersample
    if page.dtype not in (np.bool_, np.uint8, np.uint16):
        raise BadInputError(f"this TIFF holds {page.dtype} values. Save it with 8 or 16 bits per channel.")
    model = page.photometric
    if model == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        model = PHOTOMETRIC.RGB  # the JPEG decoder has converted it
    # Any other extra channel, such as a scanner's infrared, is not part of the picture.
    alpha = page.extrasamples[:1] == (EXTRASAMPLE.UNASSALPHA,)
    match model:
        case PHOTOMETRIC.RGB:
            return lambda samples: _bgr(_eight_bit(samples[..., : 3 + alpha], bits))
        case PHOTOMETRIC.MINISBLACK:
            return lambda samples: _bgr(_eight_bit(samples[..., : 1 + alpha], bits))
        case PHOTOMETRIC.MINISWHITE:
            return lambda samples: _bgr(~_eight_bit(samples[..., :1], bits))
        case PHOTOMETRIC.SEPARATED:  # with the inks inverted, black darkens the colour as alpha does
            return lambda samples: _bgr(~_eight_bit(samples[..., :4], bits))
        case PHOTOMETRIC.PALETTE:
            colours = np.asarray(page.colormap).T[:, ::-1]
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            return lambda samples: palette.take(samples[..., 0], axis=0)
    raise BadInputError(f"this TIFF's colours are {PHOTOMETRIC(model).name}. Save it as RGB or grey.")


def _eight_bit(samples: NDArray, bits: int) -> Pixels:
    if bits == 8:
        return samples
    scaled = cv2.convertScaleAbs(samples.astype(np.uint16, copy=False), alpha=255 / (2**bits - 1))
    return np.asarray(scaled, np.uint8).reshape(samples.shape)


def _bgr(samples: Pixels) -> Pixels:
    """Convert grey or RGB, with or without alpha, to BGR. Transparent pixels are blended onto black."""
    channels = samples.shape[2]
    if channels < 3:
        pixels = cv2.cvtColor(samples[..., 0], cv2.COLOR_GRAY2BGR)
    else:
        pixels = cv2.cvtColor(samples, cv2.COLOR_RGB2BGR if channels == 3 else cv2.COLOR_RGBA2BGR)
    if channels in (2, 4) and samples[..., -1].min() < 255:
        pixels = cv2.multiply(pixels, cv2.cvtColor(samples[..., -1], cv2.COLOR_GRAY2BGR), scale=1 / 255)
    return np.asarray(pixels, np.uint8)


DECODERS = {"JPEG": _decode_jpeg, "PNG": _decode_png, "TIFF": _decode_tiff, "BMP": _decode_bmp}
