import json

import numpy as np
import pytest
from spectral.io import envi

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.envi import open_cube, read_header

REFUSED_HEADERS = {
    "arcgis.hdr": "not an ENVI header",
    "plantcv_darkReference2.hdr": "wavelengths for 978 bands",
    "qps_library_berlin.hdr": "spectral library",
    "qps_speclib.hdr": "spectral library",
    "usgs_splib06_library.hdr": "spectral library",
}
HEADER = "ENVI\nsamples = 3\nlines = 2\nbands = 2\ndata type = 12\ninterleave = bil\n"


def file(path):
    return File(path.name, path)


def header_of(tmp_path, text, encoding="ascii"):
    (tmp_path / "x.hdr").write_bytes(text.encode(encoding))
    return file(tmp_path / "x.hdr")


def test_real_cubes_hold_the_values_that_gdal_reads(public_data):
    for name, expected in json.loads((public_data / "cubes/expected.json").read_text()).items():
        data = public_data / "cubes" / name
        header = (
            data.with_suffix(".hdr")
            if data.with_suffix(".hdr").exists()
            else data.parent / f"{data.name}.hdr"
        )
        values = open_cube(file(header), file(data)).values()
        assert list(values.shape) == expected["lines_samples_bands"]
        assert values.dtype == expected["dtype"]
        found = values.min(), values.max(), values.mean(dtype=float), values[tuple(expected["centre_index"])]
        assert found == pytest.approx([expected[key] for key in ("min", "max", "mean", "centre_value")])


def test_every_real_header_reads_or_is_refused_with_its_cause(public_data):
    ranges = {}
    for path in (public_data / "cubes/headers").iterdir():
        if path.name in REFUSED_HEADERS:
            with pytest.raises(BadInputError, match=f"{path.name}: .*{REFUSED_HEADERS[path.name]}"):
                read_header(file(path))
        elif (nm := read_header(file(path)).wavelengths_nm) is not None:
            ranges[path.stem] = round(nm.min()), round(nm.max())
    assert ranges["qps_implicit_um"] == (400, 500)
    assert ranges["qps_envi"][0] == 460
    assert ranges["hyspc_example2"][1] == round(1e7 / 649.9)
    assert {"specim_lumo_fx10e", "specim_fenix_calibration", "headwall_mvx_dark"} <= ranges.keys()


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
@pytest.mark.parametrize("byte_order", [0, 1])
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_reads_what_spectral_writes(tmp_path, interleave, byte_order, dtype):
    values = np.arange(60).reshape(3, 4, 5).astype(dtype)
    envi.save_image(str(tmp_path / "x.hdr"), values, interleave=interleave, byteorder=byte_order)
    block = open_cube(file(tmp_path / "x.hdr"), file(tmp_path / "x.img")).block(slice(None))
    assert block.dtype.isnative
    assert np.array_equal(block, values)


def test_skips_the_header_offset(tmp_path):
    (tmp_path / "x").write_bytes(b"abc" + np.arange(12, dtype="<u2").tobytes())
    cube = open_cube(header_of(tmp_path, HEADER + "header offset = 3"), file(tmp_path / "x"))
    assert cube.values()[1, 2].tolist() == [8, 11]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_reads_a_header_saved_on_windows(tmp_path, encoding):
    text = (HEADER + "operator = Jürgen\nWavelength = {\n1.0,\n1.5,\n}\n").replace("\n", "\r\n")
    assert read_header(header_of(tmp_path, text, encoding)).wavelengths_nm.tolist() == [1000, 1500]


def test_finds_wavelengths_in_gdals_band_names(tmp_path):
    text = HEADER + "band names = {950.5 Nanometers, 960 Nanometers}"
    assert read_header(header_of(tmp_path, text)).wavelengths_nm.tolist() == [950.5, 960]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lines = 0", "“lines” cannot be 0"),
        ("bands = many", "“bands” holds something that is not a number"),
        ("data type = 6", "data type 6"),
        ("interleave = tiles", "bil, bip or bsq"),
        ("wavelength = {1000,", "is incomplete"),
        ("major frame offsets = {8, 0}", "padding"),
    ],
)
def test_refuses_a_broken_header(tmp_path, line, cause):
    with pytest.raises(BadInputError, match=f"x.hdr: .*{cause}"):
        read_header(header_of(tmp_path, HEADER + line))


@pytest.mark.parametrize(("size", "cause"), [(0, "too short"), (23, "too short"), (48, "longer")])
def test_refuses_data_of_the_wrong_size(tmp_path, size, cause):
    (tmp_path / "x.raw").write_bytes(bytes(size))
    with pytest.raises(BadInputError, match=f"x.raw: .*{cause}"):
        open_cube(header_of(tmp_path, HEADER), file(tmp_path / "x.raw"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("units", "values"),
    [
        *((units, "10000, 12500") for units in ("Angstroms", "Å", "Ångström")),
        *((units, "10000, 8000") for units in ("cm-1", "1/cm", "cm^-1", "Wavenumber")),
        ("µm", "1, 1.25"),
        ("Millimeters", "0.001, 0.00125"),
    ],
)
def test_wavelengths_are_converted_to_nm(tmp_path, units, values, encoding):
    text = HEADER + f"wavelength units = {units}\nwavelength = {{{values}}}"
    assert read_header(header_of(tmp_path, text, encoding)).wavelengths_nm.tolist() == [1000, 1250]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("wavelength = {10000, 8000}", "nm, angstroms or cm-1"),
        ("bbl = {1, 0, 1}", "“bbl” lists 3 values for 2 bands"),
        ("data gain values = {2}", "“data gain values” lists 1 values"),
        ("file compression = 1", "compressed"),
        pytest.param("description = {" + "x" * (1 << 20) + "}", "too large", id="oversized"),
        ("header offset = 999", "“header offset” of 999 bytes"),
    ],
)
def test_an_unclear_header_is_refused_with_its_own_cause(tmp_path, line, cause):
    (tmp_path / "x.raw").write_bytes(bytes(24))
    with pytest.raises(BadInputError, match=f"x.hdr: .*{cause}"):
        open_cube(header_of(tmp_path, HEADER + line), file(tmp_path / "x.raw"))


def test_settings_are_found_in_real_comments_and_descriptions(public_data):
    headwall, hyspex = (
        read_header(file(public_data / f"cubes/headers/{name}.hdr"))
        for name in ("headwall_mvx_dark", "hyspex_nir")
    )
    assert headwall.settings == pytest.approx({"analog gain": 13.9, "digital gain": 0})
    assert (headwall.exposure_ms, hyspex.exposure_ms) == pytest.approx((100.0033437, 8500))
