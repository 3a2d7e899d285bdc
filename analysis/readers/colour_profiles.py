"""Find the colour profile that a picture declares, and convert its colours to sRGB."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from analysis.errors import BadInputError

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}  # by the colour space in a profile's header
MAX_SRGB_ERROR = 2  # levels; makers' own sRGB profiles differ this much from each other
# The white point, red, green and blue, each as x and y.
SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_RGB = (0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
HEIF_PRIMARIES = {
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),  # BT.2020
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # Display P3
}
USUAL_GAMMA = 2.2
UNREADABLE = b"unreadable"  # stands for a profile that Pillow could not unpack, which it gives as None


def declared_profile(info: Mapping[Any, Any], exif_says_adobe: bool) -> bytes | None:
    """Return the embedded ICC profile, or one made from the other colour tags in Pillow's `info`."""
    if embedded := info.get("icc_profile"):
        return embedded
    if "srgb" in info:
        return None
    if info.get("icc_profile", b"") is None:
        return UNREADABLE
    heif = HEIF_PRIMARIES.get(info.get("nclx_profile", {}).get("color_primaries"))
    colours = ADOBE_RGB if exif_says_adobe else heif or info.get("chromaticity", SRGB)
    gamma = 1 / (info.get("gamma") or 1 / USUAL_GAMMA)
    if abs(gamma - USUAL_GAMMA) < 0.05 and np.allclose(colours, SRGB, atol=0.005):
        return None
    from imagecodecs import cms_profile

    white, *primaries = ((x, y, 1.0) for x, y in zip(colours[::2], colours[1::2], strict=True))
    return cms_profile("rgb", whitepoint=white, primaries=np.ravel(primaries).tolist(), gamma=gamma)


@lru_cache(maxsize=8)
def srgb_transform(profile: bytes | None) -> "ImageCmsTransform | None":
    """Return the transform to sRGB. None if the profile is sRGB or blank. Refuses one that is unreadable."""
    if not profile or not any(profile):
        return None
    mode = MODES.get(profile[16:20], "RGB")
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
        )
    except ImageCms.PyCMSError as error:
        if b"sRGB IEC61966" in profile.replace(b"\0", b""):  # its name, in ASCII or UTF-16
            return None
        raise BadInputError(
            "its colour profile cannot be read, so its colours are unknown. Scan or export it again, as sRGB."
        ) from error
    if mode == "CMYK":
        return transform
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    chart = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(1, -1, 3)
    chart = chart if mode == "RGB" else chart[..., :1]
    errors = np.abs(to_srgb(chart, transform).astype(int) - chart)
    # Rounding in a profile moves the darkest channel of the purest colours by several levels.
    return transform if np.percentile(errors, 95) > MAX_SRGB_ERROR else None


def to_srgb(samples: NDArray[np.uint8], transform: "ImageCmsTransform") -> NDArray[np.uint8]:
    """Convert (rows, columns, channels) of grey, RGB or CMYK to sRGB, in the order red, green, blue."""
    size = samples.shape[1::-1]
    return np.asarray(transform.apply(PIL.Image.frombytes(transform.input_mode, size, samples.tobytes())))
