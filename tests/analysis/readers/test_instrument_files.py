"""Instruments' own files. The expected values come from another reader, nirs4all-formats."""

import logging

import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.spectra_tables import read_spectra, read_spectra_table

# name: (spectra, bands), the shortest wavelength in nm, and the first spectrum's value there
VENDOR_FILES = {
    "BF_lo_01_soil_cal.1": ((1, 1716), 1e7 / 3997.396811, 0.12397847),
    "MMP_2107_Test1.001": ((1, 1899), 1e7 / 11540, 0.07139988),
    "icr_087266_B2.0": ((1, 3578), 1e7 / 7498.059202, 0.14134784),
    "BRUKER1.JCM": ((1, 3735), 1e7 / 4000.655017, 91.064453),
    "PE1800.DX": ((1, 3301), 2500, 1.016),
    "nir.spc": ((20, 700), 1100, 0.000200484),
}
JCAMP = """##TITLE=wheat
##JCAMP-DX=4.24
##XUNITS={}
##YUNITS=ABSORBANCE
##FIRSTX=1000
##LASTX=2500
##NPOINTS=4
##YFACTOR=0.1
##XYDATA=(X++(Y..Y))
1000 1 2 3 4
##END=
"""


def spectra_in(path):
    return read_spectra(read_spectra_table(File(path.name, path)))


@pytest.mark.parametrize("name", VENDOR_FILES)
def test_values_and_wavelengths(public_data, name):
    shape, first_nm, first_value = VENDOR_FILES[name]
    nm, values, faults = spectra_in(public_data / "vendor" / name)
    assert (values.shape, faults) == (shape, {})
    assert (nm[0], values[0, 0]) == pytest.approx((first_nm, first_value))


def test_asd_counts_become_reflectance_and_no_log_is_left(public_data, tmp_path, monkeypatch):
    path, handlers = public_data.resolve() / "vendor/soil.asd", list(logging.root.handlers)
    monkeypatch.chdir(tmp_path)
    nm, values, _ = spectra_in(path)
    # The format has a header of 484 bytes, the counts, 20 bytes about the reference, and the reference.
    counts, white = (np.fromfile(path, "<f8", 2151, offset=at) for at in (484, 484 + 2151 * 8 + 20))
    assert (nm[0], nm[-1]) == (350, 2500)
    np.testing.assert_allclose(values[0], counts / white)
    assert 0 < values.min() < values.max() < 1
    assert (list(tmp_path.iterdir()), logging.root.handlers) == ([], handlers)


@pytest.mark.parametrize("name", [*VENDOR_FILES, "soil.asd"])
def test_a_file_that_is_cut_short_is_refused_quietly(public_data, tmp_path, capsys, name):
    content = (public_data / "vendor" / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(BadInputError, match=f"{name}: this .* file is damaged, incomplete"):
        spectra_in(tmp_path / name)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("unit", "first"), [("NANOMETERS", (1000, 0.1)), ("1/CM", (4000, 0.4))])
def test_the_files_own_unit_decides(tmp_path, unit, first):
    (tmp_path / "S1.jdx").write_text(JCAMP.format(unit))
    nm, values, _ = spectra_in(tmp_path / "S1.jdx")
    assert (nm[0], values[0, 0]) == pytest.approx(first)


def test_an_axis_that_is_not_light_is_refused(tmp_path):
    (tmp_path / "S1.jdx").write_text(JCAMP.format("HZ"))
    with pytest.raises(BadInputError, match="its axis is not in nm"):
        spectra_in(tmp_path / "S1.jdx")
