"""Read a picture as upright, square, 8-bit sRGB pixels in BGR order.

Pixels are converted a band of rows at a time, so that no second copy of the picture is held.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.features import Features
from analysis.readers.colour_profiles import srgb_transform, to_srgb
from analysis.readers.image_headers import (
    PILLOW_FORMATS,
    ImageHeader,
    damage_as_bad_input,
    main_tiff_page,
    read_image_header,
)
from analysis.readers.resolution import Resolution, Scale, decide_scale

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

if TYPE_CHECKING:
    from tifffile import TiffPage


Pixels = NDArray[np.uint8]

BAND_ROWS = 256
MAX_DEEP_PNG_PIXELS = 60e6
MAX_SHALLOW_LEVEL = 64  # the brightest that 14 bits can look when they are read as 16
# libjpeg's warnings that mean pixels were lost. After its other warnings the picture is complete.
LOST_JPEG_DATA = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")


@dataclass(frozen=True)
class Image:
    pixels: NDArray[np.uint8]  # (height, width, 3) BGR, upright
    resolutions: tuple[Resolution, ...]  # the file's credible tags
    unprofiled: NDArray[np.uint8] | None = None  # the pixels as stored, if a colour profile changed them

    @property
    def dpi(self) -> float | None:
        """The resolution by the file alone."""
        return self.scale(Source(())).dpi

    def scale(self, source: Source) -> Scale:
        return decide_scale(source, self.resolutions)

    def measure(self, describe: Callable[[Pixels], Features]) -> Features:
        """Return the features of the pixels, with those that models which ignore colour profiles need."""
        features = describe(self.pixels)
        if self.unprofiled is None:
            return features
        return replace(features, unprofiled=describe(self.unprofiled).values)


def read_image(file: File) -> Image:
    """Decode a picture, or raise `BadInputError` if it is damaged or too large."""
    header = read_image_header(file)
    try:
        transform = srgb_transform(header.profile)
    except BadInputError as error:
        raise BadInputError(f"{file.name}: {error}") from error
    with damage_as_bad_input(file, header.format):
        stored = DECODERS[header.format](file.path)
        converted = _apply_profile(stored, transform, header, file.path) if transform else None
    if converted is None:
        return Image(_straighten(stored, header), header.resolutions)
    return Image(_straighten(converted, header), header.resolutions, _straighten(stored, header))


def _apply_profile(
    stored: Pixels, transform: "ImageCmsTransform", header: ImageHeader, path: Path
) -> Pixels | None:
    """Return the pixels in sRGB, or None if the profile is not for such pixels."""
    if transform.input_mode == "CMYK":
        samples = _read_inks(path, header.format)
    elif transform.input_mode == "L":  # editors leave a grey profile on a picture that they made RGB
        samples = stored[..., :1] if (stored[::8, :, 0] == stored[::8, :, 2]).all() else None
    else:
        samples = stored[..., ::-1]
    if samples is None:
        return None
    pixels = np.empty_like(stored)
    for top in range(0, len(pixels), BAND_ROWS):
        rows = slice(top, top + BAND_ROWS)
        band = _bgr(stored[rows]) if transform.input_mode == "RGB" else samples[rows]  # swaps to RGB, quickly
        pixels[rows] = _bgr(to_srgb(band, transform))
    return pixels


def _read_inks(path: Path, format_name: str) -> Pixels | None:
    """Return a picture's CMYK samples, or None if it has other colours."""
    if format_name != "TIFF":
        with PILLOW_FORMATS[format_name](path) as image:
            return np.asarray(image) if image.mode == "CMYK" else None
    from tifffile import PHOTOMETRIC, TiffFile

    with TiffFile(path) as tiff:
        page = main_tiff_page(tiff)
        if page.photometric != PHOTOMETRIC.SEPARATED:
            return None
        return _assemble_tiff(page, lambda samples: _eight_bit(samples[..., :4], page.bitspersample), 4)


def _straighten(pixels: Pixels, header: ImageHeader) -> Pixels:
    """Make the pixels square, at the lower of their two resolutions, and turn the picture upright."""
    if header.resolutions and not (tag := header.resolutions[0]).is_square:
        across, down = (tag.dpi / dpi for dpi in tag)
        pixels = np.asarray(cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_AREA))
    return _apply_orientation(pixels, header.orientation)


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
    pixels = _decode_with_pillow(path, "BMP")
    _check_copied(pixels[::-1])  # the bottom row is stored first
    return pixels


def _check_copied(rows: Pixels) -> None:
    """Refuse uncompressed rows that end in zeros but do not start so, as while Windows copies a file."""
    if not rows[-2:].any() and rows[0].any(axis=1).mean() > 0.9 and rows[0].std(axis=0).any():
        raise EOFError


def _decode_with_pillow(path: Path, format_name: str, with_alpha: bool = False) -> Pixels:
    with PILLOW_FORMATS[format_name](path) as image:
        image.load()
        with_alpha = with_alpha and image.has_transparency_data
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
            pixels = _decode_with_pillow(path, "PNG", with_alpha=image.mode == "RGBA")
            if not (_may_be_shallow(pixels) and pixels.any()):
                return pixels
    samples = np.atleast_3d(png_decode(path.read_bytes()))
    pixels = _convert_png(samples, 8 * samples.itemsize)
    if samples.itemsize == 2 and _may_be_shallow(pixels):
        return _convert_png(samples, _used_bits([samples[..., : 3 if samples.shape[2] > 2 else 1]]))
    return pixels


def _convert_png(samples: NDArray, bits: int) -> Pixels:
    in_place = samples.dtype == np.uint8 and samples.shape[2] == 3
    pixels = samples if in_place else np.empty((*samples.shape[:2], 3), np.uint8)
    for top in range(0, len(pixels), BAND_ROWS):
        pixels[top : top + BAND_ROWS] = _bgr(_eight_bit(samples[top : top + BAND_ROWS], bits))
    return pixels


def _may_be_shallow(pixels: Pixels) -> bool:
    """Whether a 16-bit picture is so dark that it may hold fewer bits."""
    return bool(pixels[::16].max() <= MAX_SHALLOW_LEVEL)


def _used_bits(pieces: Iterable[NDArray]) -> int:
    """Return the depth of a picture that is stored in 16 bits. Cameras often fill only 10, 12 or 14."""
    peak, widened = 0, True
    for samples in pieces:
        peak, widened = max(peak, int(samples.max())), widened and not (samples % 257).any()
    if widened or peak >= 2**14:  # 8 bits become 16 as multiples of 257
        return 16
    if 2**12 <= peak < 0.75 * 2**14:
        raise BadInputError(
            f"its highest value is {peak:,} of 65,535, so it has 14 bits or is far too dark. "
            "Save it with 8 bits per channel, or scan it brighter."
        )
    return next(bits for bits in (8, 10, 12, 14) if peak < 2**bits)


def _decode_tiff(path: Path) -> Pixels:
    from tifffile import TiffFile

    with TiffFile(path) as tiff:
        page = main_tiff_page(tiff)
        pixels = _assemble_tiff(page, _tiff_converter(page, page.bitspersample))
        if page.bitspersample == 16 and page.colormap is None and _may_be_shallow(pixels):
            colours = page.samplesperpixel - len(page.extrasamples)
            stated = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
            pieces = (samples[..., :colours] for _, _, samples in _tiff_pieces(page))
            bits = stated.bit_length() if 2**8 <= stated < 2**15 else _used_bits(pieces)
            pixels = _assemble_tiff(page, _tiff_converter(page, bits))
        if page.is_final:
            _check_copied(pixels)
    return pixels


def _assemble_tiff(page: "TiffPage", convert: Callable[[NDArray], Pixels], channels: int = 3) -> Pixels:
    pixels = np.empty((page.imagelength, page.imagewidth, channels), np.uint8)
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


def _tiff_converter(page: "TiffPage", bits: int) -> Callable[[NDArray], Pixels]:
    """Return a function that converts this page's samples to 8-bit BGR."""
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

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
    if bits == 8 and samples.itemsize == 1:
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


DECODERS: dict[str, Callable[[Path], Pixels]] = {
    "JPEG": _decode_jpeg,
    "PNG": _decode_png,
    "TIFF": _decode_tiff,
    "BMP": _decode_bmp,
    **{name: partial(_decode_with_pillow, format_name=name, with_alpha=True) for name in ("WebP", "HEIC")},
}
