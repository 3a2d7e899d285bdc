import io
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageCms
from PIL.ExifTags import IFD, Base
from PIL.ImageOps import exif_transpose
from PIL.PngImagePlugin import PngInfo

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.readers.image_headers import check_image_source
from analysis.readers.images import read_image
from tests.support.colours import adobe_rgb

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 4, 3), np.uint8), (70, 300))
BGR = RGB[..., ::-1]
GREY = RGB[..., 0]
DEEP = RGB.astype(np.uint16) * 257


def pillow(format_name, mode="RGB", **options):
    stream = io.BytesIO()
    PIL.Image.fromarray(RGB).convert(mode).save(stream, format_name, **options)
    return stream.getvalue()


def tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, **options)
    return stream.getvalue()


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.fixture
def stored(tmp_path, capfd):
    def store(data):
        (tmp_path / "3fa9").write_bytes(data)
        return File("tray 1.img", tmp_path / "3fa9")

    yield store
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("format_name", "mode"),
    [
        *(("JPEG", mode) for mode in ("RGB", "L", "CMYK")),
        *(("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("TIFF", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1", "CMYK")),
        *(("BMP", mode) for mode in ("RGB", "RGBA", "L", "P", "1")),
    ],
)
def test_every_colour_mode_reads_as_pillow_shows_it(stored, format_name, mode):
    data = pillow(format_name, mode)
    expected = np.asarray(PIL.Image.open(io.BytesIO(data)).convert("RGB"))[..., ::-1]
    pixels = read_image(stored(data)).pixels
    assert pixels.dtype == np.uint8
    assert pixels.flags.c_contiguous
    np.testing.assert_allclose(pixels, expected, atol=1)


def test_a_large_16_bit_png_is_read_without_holding_all_its_bits(stored, monkeypatch):
    monkeypatch.setattr("analysis.readers.images.MAX_DEEP_PNG_PIXELS", 1000)
    monkeypatch.setattr(imagecodecs, "png_decode", None)
    data = imagecodecs.png_encode(DEEP)
    assert np.array_equal(read_image(stored(data)).pixels, BGR)
    transparent = imagecodecs.png_encode(np.dstack((DEEP, 0 * DEEP[..., 0])))
    assert not read_image(stored(transparent)).pixels.any()
    with pytest.raises(BadInputError, match="damaged"):
        read_image(stored(data[:-13] + bytes([data[-13] ^ 1]) + data[-12:]))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(imagecodecs.png_encode(DEEP), id="png"),
        pytest.param(tiff(DEEP), id="one strip"),
        pytest.param(tiff(DEEP, byteorder=">"), id="big-endian"),
        pytest.param(tiff(DEEP, compression="lzw", predictor=True, rowsperstrip=7), id="lzw"),
        pytest.param(tiff(DEEP, tile=(32, 32), compression="zlib", bigtiff=True), id="tiles"),
        pytest.param(tiff(np.moveaxis(DEEP, 2, 0), photometric="rgb", planarconfig="separate"), id="planes"),
        pytest.param(tiff(np.dstack([DEEP, GREY]), photometric="rgb", extrasamples=[0]), id="infrared"),
    ],
)
def test_sixteen_bits_are_scaled_not_clipped(stored, data):
    np.testing.assert_array_equal(read_image(stored(data)).pixels, BGR)


def test_a_tiff_may_hold_a_jpeg(stored):
    assert np.abs(read_image(stored(tiff(RGB, compression="jpeg"))).pixels - BGR.astype(int)).mean() < 3


def test_what_is_transparent_is_black(stored):
    alpha = np.where(GREY > 128, 255, 0).astype(np.uint8)
    pixels = read_image(stored(imagecodecs.png_encode(np.dstack([RGB, alpha])))).pixels
    np.testing.assert_array_equal(pixels, BGR * (alpha[..., None] > 0))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(stored, orientation):
    exif = PIL.Image.Exif()
    exif[Base.Orientation] = orientation
    png = pillow("PNG", exif=exif)
    expected = np.asarray(exif_transpose(PIL.Image.open(io.BytesIO(png))))[..., ::-1]
    for data in (png, pillow("TIFF", exif=exif), pillow("JPEG", exif=exif, quality=100, subsampling=0)):
        np.testing.assert_allclose(read_image(stored(data)).pixels, expected, atol=5)


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "BMP"])
def test_only_a_scanners_resolution_is_believed(stored, format_name):
    tags = [(600, 600), (72, 72), (96, 96), (144, 144)]
    found = [read_image(stored(pillow(format_name, dpi=dpi))).dpi for dpi in tags]
    assert found == [600, None, None, None]
    assert read_image(stored(pillow(format_name))).dpi is None


@pytest.mark.parametrize("format_name", ["JPEG", "TIFF"])
def test_a_cameras_resolution_is_not_a_scale(stored, format_name):
    exif = PIL.Image.Exif()
    exif[Base.Make] = "Canon"
    assert read_image(stored(pillow(format_name, dpi=(300, 300), exif=exif))).dpi == 300
    exif[IFD.Exif] = {Base.FNumber: 5.6}
    assert read_image(stored(pillow(format_name, dpi=(300, 300), exif=exif.tobytes()))).dpi is None


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("share", [0.005, 0.5, 0.95])
def test_a_truncated_file_is_refused(stored, format_name, share):
    data = pillow(format_name)
    with pytest.raises(BadInputError, match=f"tray 1.img: this {format_name} file is incomplete"):
        read_image(stored(data[: int(len(data) * share)]))


def test_a_truncated_jpeg_that_was_closed_again_is_refused(stored):
    with pytest.raises(BadInputError, match="incomplete"):
        read_image(stored(pillow("JPEG")[:-500] + b"\xff\xd9"))


def test_harmless_flaws_change_nothing(stored):
    jpeg, png = pillow("JPEG"), pillow("PNG")
    clean = read_image(stored(jpeg)).pixels
    for flawed in (
        jpeg[:-2] + bytes(30) + jpeg[-2:],
        jpeg + b"trailer",
        pillow("JPEG", exif=b"Exif\0\0junk"),
    ):
        np.testing.assert_array_equal(read_image(stored(flawed)).pixels, clean)
    bad_profile = png[:33] + png_chunk(b"iCCP", b"x\0\0" + zlib.compress(bytes(200))) + png[33:]
    np.testing.assert_array_equal(read_image(stored(bad_profile)).pixels, BGR)


def test_headers_alone_refuse_what_cannot_be_read(stored):
    png = pillow("PNG")
    huge = png[:8] + png_chunk(b"IHDR", struct.pack(">II", 20_000, 13_000) + png[24:29]) + png[33:]
    causes = {b"": "empty", b"%PDF-1.7": "not an image", huge: "250 megapixels", tiff(RGB)[:-9]: "incomplete"}
    for data, cause in causes.items():
        with pytest.raises(BadInputError, match=f"tray 1.img: .*{cause}"):
            check_image_source(Source((stored(data),)))


def test_a_floating_point_tiff_is_named_as_such(stored):
    with pytest.raises(BadInputError, match=r"tray 1\.img: this TIFF holds float32"):
        read_image(stored(tiff(GREY.astype(np.float32))))


def test_checking_loads_no_decoder():
    code = "import sys, analysis.readers.image_headers;"
    code += "sys.exit(bool({'cv2', 'numba', 'tifffile'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_real_scans_get_their_true_scale_and_orientation(public_data):
    folder = public_data / "scans" / "mixed"
    assert read_image(File("scan", folder / "sorghum-tape-and-envelope.jpg")).dpi == 300
    photo = read_image(File("photo", folder / "wheat-on-green.jpg"))
    assert (photo.pixels.shape, photo.dpi) == ((4096, 2304, 3), None)


def tiff_of(*pages):
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        for samples, options in pages:
            writer.write(samples, photometric="rgb", **options)
    return stream.getvalue()


def test_a_file_of_several_pictures_is_refused(stored):
    frames = {"save_all": True, "append_images": [PIL.Image.fromarray(BGR), PIL.Image.fromarray(~RGB)]}
    for data in (
        *(pillow(format_name, **frames) for format_name in ("TIFF", "PNG", "WEBP")),
        tiff_of((RGB, {}), (RGB[:200], {}), (RGB[:100], {})),
        tiff(np.stack([RGB] * 3)),
    ):
        with pytest.raises(BadInputError, match="holds 3 pictures"):
            check_image_source(Source((stored(data),)))


def test_a_tiffs_reduced_copies_are_passed_over(stored):
    full, half = (RGB, {"resolution": (600, 600)}), RGB[::2, ::2]
    for pages in (
        [(half, {"subfiletype": 1, "resolution": (300, 300)}), full],
        [full, (half, {"subfiletype": 1})],
        [(half, {"subfiletype": 1, "subifds": 1}), full],
        [(RGB[::5, ::5], {}), full],
    ):
        image = read_image(stored(tiff_of(*pages)))
        assert (image.dpi, np.array_equal(image.pixels, BGR)) == (600, True)


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "BMP"])
def test_oblong_pixels_are_made_square(stored, format_name):
    file = stored(pillow(format_name, dpi=(300, 600)))
    image = read_image(file)
    assert (image.pixels.shape, image.dpi) == ((150, 70, 3), 300)
    for given in ({"dpi": 300}, {"dpi": 600}, {"instrument_dpi": 600}):
        assert image.scale(Source((file,), **given)) == (300, None)
    with pytest.raises(BadInputError, match="300 × 600 dpi, but 400 dpi was given"):
        check_image_source(Source((file,), dpi=400))


def test_resolutions_that_disagree_give_no_scale_until_one_is_typed(stored, public_data):
    tagged = read_image(stored(pillow("PNG", dpi=(600, 600))))
    two_tags = read_image(File("x", public_data / "awkward/dpi-conflict.jpg"))
    for image, cause in ((tagged, "says 600 dpi, but .* 300 dpi"), (two_tags, "both 300 dpi and 600 dpi")):
        dpi, conflict = image.scale(Source((), instrument_dpi=300))
        assert dpi is None
        assert re.search(cause, conflict.message)
        assert image.scale(Source((), dpi=450, instrument_dpi=300)) == (450, None)
    assert two_tags.dpi is None
    assert tagged.scale(Source((), instrument_dpi=598)) == (598, None)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("encode", [tiff, imagecodecs.png_encode])
def test_fewer_bits_in_sixteen_are_scaled_by_their_own_depth(stored, encode, bits):
    samples = np.rint(RGB / 255 * (2**bits - 1)).astype(np.uint16)
    np.testing.assert_array_equal(read_image(stored(encode(samples))).pixels, BGR)


def test_a_dark_sixteen_bit_picture_is_not_brightened(stored):
    dark = (RGB // 6).astype(np.uint16) * 257
    np.testing.assert_array_equal(read_image(stored(tiff(dark))).pixels, BGR // 6)
    with pytest.raises(BadInputError, match="14 bits or is far too dark"):
        read_image(stored(tiff(dark + 1)))


@pytest.mark.parametrize("data", [tiff(RGB), pillow("BMP")], ids=["TIFF", "BMP"])
def test_an_uncompressed_picture_that_is_still_being_copied_is_refused(stored, data):
    with pytest.raises(BadInputError, match="incomplete"):
        read_image(stored(data[: len(data) // 2].ljust(len(data), b"\0")))


def test_phones_pictures_are_read_upright(stored):
    exif = PIL.Image.Exif()
    exif[Base.Orientation] = 6
    webp = read_image(stored(pillow("WEBP", lossless=True, exif=exif)))
    np.testing.assert_array_equal(webp.pixels, np.rot90(BGR, -1))
    heic = Path(__file__).with_name("turned.heic").read_bytes()  # tan beside blue, with orientation 6
    pixels = read_image(stored(heic)).pixels
    assert pixels.shape == (96, 64, 3)
    np.testing.assert_allclose(pixels[[10, 80], 30], [(90, 150, 200), (160, 60, 40)], atol=3)
    with pytest.raises(BadInputError, match="HEIC file is incomplete"):
        read_image(stored(heic[:-30]))


def flat(format_name, colour, mode="RGB", **options):
    stream = io.BytesIO()
    PIL.Image.new(mode, (16, 16), colour).save(stream, format_name, **options)
    return stream.getvalue()


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_colour_profile_is_applied(stored, format_name):
    # By the published matrices, Adobe RGB (180, 140, 90) is sRGB (195, 141, 87).
    image = read_image(stored(flat(format_name, (180, 140, 90), icc_profile=adobe_rgb(), lossless=True)))
    np.testing.assert_allclose(image.pixels[8, 8], (87, 141, 195), atol=2)
    np.testing.assert_allclose(image.unprofiled[8, 8], (90, 140, 180), atol=1)


def test_colours_declared_without_an_rgb_profile_are_applied(stored):
    exif, linear = PIL.Image.Exif(), PngInfo()
    exif[IFD.Exif] = {Base.ColorSpace: 0xFFFF, IFD.Interop: {Base.InteropIndex: "R03"}}
    linear.add(b"gAMA", struct.pack(">I", 100_000))
    for data, bgr in (
        (flat("JPEG", (180, 140, 90), exif=exif.tobytes()), (87, 141, 195)),
        (flat("PNG", (128, 128, 128), pnginfo=linear), (188, 188, 188)),
        (flat("TIFF", 128, "L", icc_profile=imagecodecs.cms_profile("gray", gamma=1.0)), (188, 188, 188)),
    ):
        np.testing.assert_allclose(read_image(stored(data)).pixels[8, 8], bgr, atol=2)


def test_an_unreadable_profile_is_refused_unless_it_is_named_srgb(stored):
    png = pillow("PNG")
    cut = [pillow(name, icc_profile=adobe_rgb()[:150]) for name in ("PNG", "JPEG", "TIFF")]
    for flawed in (*cut, png[:33] + png_chunk(b"iCCP", b"x\0\0not zlib") + png[33:]):
        with pytest.raises(BadInputError, match="its colour profile cannot be read"):
            read_image(stored(flawed))
    named = pillow("PNG", icc_profile=bytes(128) + b"sRGB IEC61966-2.1")
    np.testing.assert_array_equal(read_image(stored(named)).pixels, BGR)


def test_an_srgb_profile_changes_nothing(stored, public_data):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert read_image(stored(pillow("PNG", icc_profile=srgb))).unprofiled is None
    assert read_image(File("x", public_data / "scans/mixed/flax-backlit.jpg")).unprofiled is None
