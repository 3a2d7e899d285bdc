"""Each bad file is named with its cause, nothing of it is half-saved, and the rest of its batch goes on."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from analysis.simulate.rice import write_envi
from grainqc.captures.models import Capture
from tests.support.uploads import (
    destinations,
    errors,
    files_in,
    lumo_folder,
    send_batch,
    spectra_table,
    zipped,
)


def written(path, content):
    path.write_bytes(content)
    return [path]


def cut_picture(folder, suffix):
    path = folder / f"bad{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)).save(path)
    return written(path, path.read_bytes()[: path.stat().st_size // 2])


def huge_picture(folder):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0))
    return written(folder / "bad.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT") + chunk(b"IEND"))


def picture(folder, pixels):
    Image.fromarray(pixels).convert("RGB").save(folder / "bad.png")
    return [folder / "bad.png"]


def invisible_kernels():
    """White on white: all that shows of each is a rim in shadow, and a spot."""
    pixels = np.full((500, 700, 3), 240, np.uint8)
    for row, column in np.ndindex(8, 8):
        centre = (45 + 85 * column, 35 + 60 * row)
        cv2.ellipse(pixels, centre, (30, 20), 0, 0, 200, (218, 218, 218), 4)
        cv2.ellipse(pixels, centre, (5, 4), 0, 0, 360, (218, 218, 218), cv2.FILLED, cv2.LINE_AA)
    return pixels


def cube(folder, spoil):
    capture = lumo_folder(folder, "bad") / "capture"
    spoil(capture)
    return files_in(capture)


def shorten(capture):
    (capture / "bad.raw").write_bytes((capture / "bad.raw").read_bytes()[:-1000])


def narrow_white(capture):
    write_envi(capture / "WHITEREF_bad.hdr", np.full((2, 10, 224), 3000, np.uint16))


def dim_white(capture):
    (capture / "WHITEREF_bad.raw").write_bytes((capture / "DARKREF_bad.raw").read_bytes())


def reflectance(folder, value):
    write_envi(
        folder / "bad.hdr", np.full((30, 30, 4), value, np.float32), wavelength=[1000, 1100, 1200, 1300]
    )
    return sorted(folder.glob("bad.*"))


def without(pattern):
    return lambda folder: cube(folder, lambda capture: [path.unlink() for path in capture.glob(pattern)])


def zip_of(members):
    return lambda folder: [zipped(folder / "bad.zip", members)]


AT_ONCE = {
    "not an image": ("kernels", lambda folder: written(folder / "bad.jpg", b"notes")),
    "empty": ("flour", lambda folder: written(folder / "bad.png", b"")),
    "250 megapixels": ("kernels", huge_picture),
    "PNG file is incomplete": ("kernels", lambda folder: cut_picture(folder, ".png")),
    "JPEG file is incomplete": ("kernels", lambda folder: cut_picture(folder, ".jpg")),
    "TIFF file is incomplete": ("kernels", lambda folder: cut_picture(folder, ".tif")),
    "BMP file is incomplete": ("kernels", lambda folder: cut_picture(folder, ".bmp")),
    "too short": ("spectra", lambda folder: cube(folder, shorten)),
    "10 samples wide": ("spectra", lambda folder: cube(folder, narrow_white)),
    "add the dark reference": ("spectra", without("DARK*")),
    "is missing": ("spectra", without("bad.raw")),
    "outside the zip": ("spectra", zip_of({"../escaped.hdr": "ENVI"})),
    "The limit is": ("spectra", zip_of({"zeros.raw": bytes(10**6)})),
    "inside another zip": ("spectra", zip_of({"inner.zip": "x"})),
    "zip is damaged": ("spectra", lambda folder: written(folder / "bad.zip", b"PK")),
    "no spectra found": ("spectra", lambda folder: written(folder / "bad.csv", b"a,b\nx,y\n")),
    "blank or NaN": ("spectra", lambda f: written(f / "bad.csv", b"id,1100,1200,1300\nS-1,.1,NaN,.3\n")),
}
ON_MEASURING = {
    "no kernels": ("kernels", lambda folder: picture(folder, np.zeros((300, 300), np.uint8))),
    "background": ("kernels", lambda folder: picture(folder, invisible_kernels())),
    "no brighter": ("spectra", lambda folder: cube(folder, dim_white)),
    "no seeds": ("spectra", lambda folder: reflectance(folder, 0.3)),
    "NaN": ("spectra", lambda folder: reflectance(folder, np.nan)),
}


@pytest.mark.parametrize("cause", AT_ONCE)
def test_what_headers_show_is_refused_at_once(
    cause, technician, sample, tmp_path, everything_stored, monkeypatch
):
    monkeypatch.setattr("analysis.readers.archives.ALWAYS_ALLOWED_BYTES", 1000)
    pipeline, make = AT_ONCE[cause]
    files, before = make(tmp_path), everything_stored()

    response = technician.upload(files, sample=sample.pk, pipeline=pipeline)
    assert response.status_code == 400
    assert "bad." in response.json()["detail"]
    assert cause in response.json()["detail"]
    assert everything_stored() == before

    good = spectra_table(tmp_path / "good.csv", ["S-1"])
    outcomes = send_batch(technician, [*files, good], sample=sample.pk, pipeline=pipeline)
    assert cause in errors(outcomes)[0]
    assert len(destinations(outcomes)) == 1


@pytest.mark.parametrize("cause", ON_MEASURING)
def test_what_only_measuring_shows_fails_that_capture_alone(cause, technician, sample, tmp_path, work):
    pipeline, make = ON_MEASURING[cause]
    good = spectra_table(tmp_path / "good.csv", ["S-1"])
    send_batch(technician, [*make(tmp_path), good], sample=sample.pk, pipeline=pipeline)
    work()

    (failed,) = technician.read("/api/captures/", job__status="failed")["results"]
    assert "bad." in failed["error"]
    assert cause in failed["error"]
    assert failed["object_count"] is None
    assert not Capture.objects.get(pk=failed["id"]).extractions.exists()
    assert sample.captures.portions().get().name.startswith("good.csv")


def test_a_refused_file_creates_no_sample(technician, tmp_path, rice, everything_stored):
    before = everything_stored()
    assert errors(send_batch(technician, written(tmp_path / "new.png", b"notes"), create_in=rice))
    assert everything_stored() == before


def test_a_cube_that_failed_can_be_sent_again_with_sound_references(technician, sample, tmp_path, work):
    capture = lumo_folder(tmp_path, "bad") / "capture"
    white = (capture / "WHITEREF_bad.raw").read_bytes()
    dim_white(capture)

    def send():
        return technician.upload(files_in(capture), sample=sample.pk, pipeline="spectra").status_code

    assert send() == 201
    work()
    assert send() == 200
    (capture / "WHITEREF_bad.raw").write_bytes(white)
    assert send() == 201
    work()
    assert sample.captures.get(archived=False).object_count == 2
