import io
import struct
import subprocess
import sys
import zlib

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL.ExifTags import IFD, Base
from PIL.ImageOps import exif_transpose

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.readers.image_headers import check_image_source
from analysis.readers.images import read_image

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
    tags = [(600, 600), (72, 72), (96, 96), (144, 144), (300, 600)]
    found = [read_image(stored(pillow(format_name, dpi=dpi))).dpi for dpi in tags]
    assert found == [600, None, None, None, None]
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
    with pytest.raises(BadInputError, match=f"tray 1.img: this {format_name} file is truncated"):
        read_image(stored(data[: int(len(data) * share)]))


def test_a_truncated_jpeg_that_was_closed_again_is_refused(stored):
    with pytest.raises(BadInputError, match="truncated"):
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
    causes = {b"": "empty", b"%PDF-1.7": "not an image", huge: "250 megapixels", tiff(RGB)[:-9]: "truncated"}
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
