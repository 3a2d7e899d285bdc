"""Tables of spectra as people and instruments lay them out."""

import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.row_names import find_sample_column
from analysis.readers.spectra_tables import read_spectra, read_spectra_table

NM = list(range(950, 1010, 5))
SPECTRA = np.round(np.linspace(0.2, 0.3, 12) + np.array([[0], [0.1], [0.05], [0.2]]), 4)


@pytest.fixture
def table(tmp_path):
    def read(*rows):
        (tmp_path / "upload").write_text("\n".join(",".join(map(str, row)) for row in rows))
        return read_spectra_table(File("nir.csv", tmp_path / "upload"))

    return read


def under(*headings):
    return ["sample", *headings], *([name, *row] for name, row in zip("ABCD", SPECTRA, strict=True))


@pytest.mark.parametrize("form", ["band{}", "spc.{}", "Abs_{}", "spectrum_{}.0", "R {} nm", "A[{}]"])
def test_a_prefix_before_the_wavelengths_is_passed_over(table, form):
    nm, values, _ = read_spectra(table(*under(*map(form.format, NM))))
    assert (nm.tolist(), values.tolist()) == (NM, SPECTRA.tolist())


@pytest.mark.parametrize(
    ("headings", "nm"),
    [
        ("4000 cm-1,2000 cm-1,1000 cm-1", [2500, 5000, 10000]),
        ("2500 cm⁻¹,2000,1000", [4000, 5000, 10000]),
        ("3000 nm,4000 nm,5000 nm", [3000, 4000, 5000]),
        ("1 µm,2 µm,3 µm", [1000, 2000, 3000]),
    ],
)
def test_a_stated_unit_is_believed(table, headings, nm):
    assert read_spectra(table(["sample", headings], ["A", 0.1, 0.2, 0.3]))[0].tolist() == nm


@pytest.mark.parametrize(
    ("headings", "cause"),
    [
        (["", *NM[1:]], "beside “955” is part of the spectrum, but has no heading"),
        (["95O", *NM[1:]], "has the heading “95O”"),
        (["Wavelength", *NM[1:]], "has the heading “Wavelength”"),
        ([*NM[:-1], "l005"], "“l005”"),
        ([9500, *NM[1:]], "“9500” does not continue"),
        ([*NM[:4], 790, *NM[5:]], "“790” does not continue"),
        ([*NM[:4], "?", "??", *NM[6:]], "between 965 and 980"),
        (range(4000, 400, -300), "could be in nm or in cm-1"),
        ([f"band{n}" for n in range(1, 13)], "are band numbers"),
    ],
)
def test_no_band_is_dropped_or_misplaced(table, headings, cause):
    with pytest.raises(BadInputError, match=cause):
        read_spectra(table(*under(*headings)))


def test_a_small_lab_value_beside_the_bands_is_no_band(table):
    rows = ([name, ash, *row] for name, ash, row in zip("ABCD", (0.3, 0.21, 0.28, 0.3), SPECTRA, strict=True))
    assert read_spectra(table(["sample", "ash", *NM], *rows))[0].tolist() == NM


def test_two_spectra_in_a_row_are_refused(table):
    with pytest.raises(BadInputError, match="start at “Abs950” and “Refl950”"):
        read_spectra(
            table(["sample", *(f"{q}{nm}" for q in ("Abs", "Refl") for nm in NM)], ["A", *range(24)])
        )


@pytest.mark.parametrize(
    ("corner", "names"),
    [
        ("Wavelength", "ABCD"),
        ("", "ABCD"),
        ("nm", [1, 2, 3, 4]),
        ("Wavelength (nm)", [1001, 1002, 1003, 1004]),
    ],
)
def test_a_column_per_spectrum_is_turned(table, corner, names):
    turned = table([corner, *names], *zip(NM, *SPECTRA, strict=True))
    nm, values, _ = read_spectra(turned)
    assert (turned.texts(0), nm.tolist(), values.tolist()) == (list(map(str, names)), NM, SPECTRA.tolist())


def test_a_lone_spectrum_in_a_column_is_named_after_its_file(table):
    assert table(["nm", "Absorbance"], *zip(NM, SPECTRA[0], strict=True)).texts(0) == ["nir"]


@pytest.mark.parametrize("corner", ["", "Wellenlänge", "ID"])
def test_numbers_along_both_edges_need_a_heading(table, corner):
    with pytest.raises(BadInputError, match="in the first row or in the first column"):
        table([corner, 7693, 7736, 7737, 9873], *zip(NM, *SPECTRA, strict=True))


@pytest.mark.parametrize(
    ("lines", "column", "is_sure"),
    [
        ("No,sample|1,A|2,B", 1, True),
        (",sample|0,A|3,B", 1, True),
        ("No,ID|1,A|2,B|end,", 1, True),
        ("Lp.,Próbka|1,A|2,B", 1, True),
        (",protein|A,11|B,12", 0, True),
        ("ID,Spectrometer|1,X|2,X", 0, True),
        ("ID,Name|1,A|2,B", 1, True),
        ("S.No,Name|1,A|2,B", 1, True),
        ("Obs,ID|1,A|2,A|3,B", 1, True),
        ("Obs,ID|1,7693|2,7736", 0, False),
        ("Item,Accession|1,A|2,B", 0, False),
        ("ID,Probe|1,A|2,B", 0, False),
        ("sample,set,variety|1,train,Planet|2,test,Laureate", 0, True),
        ("Probe,Sorte,protein|1,X,11.5|2,X,n.d.", 0, True),
        ("Probe,Sorte|A,X|A,X", 0, True),
        ("No,protein|7693,11|7736,12", 0, True),
        ("Lot,ID|L0,A|L0,B", 1, True),
        ("Date,Sample ID|2026-01-01,A|2026-01-02,A", 1, True),
        ("sample,ID|A,s1|A,s2", 0, True),
        ("Plot,protein|P1,11|P2,12", 0, True),
        ("No,protein|1,11|2,12", 0, False),
        ("No,Variety|1,Planet|2,Planet", 0, False),
        ("Lot,protein|L0,11|L0,16", 0, False),
        ("Charge,ID|L0,A|L0,B", 0, False),
        ("protein,moisture|11.5,12|12.5,13", 0, False),
    ],
)
def test_samples_are_told_from_row_numbers_and_groups(table, lines, column, is_sure):
    header, *rows = lines.split("|")
    naming = find_sample_column(table([header, *NM], *([row, *SPECTRA[0]] for row in rows)))
    assert (naming.column, not naming.doubt) == (column, is_sure)


@pytest.mark.parametrize(
    ("name", "shape", "first_nm", "first_name", "first_value"),
    [
        ("transposed-numeric-ids.csv", (7, 21), 400, "7693", 0.249042),
        ("scio-prefixed-headers.csv", (3, 331), 740, "0875e771-ccb4-4449-80ec-bb761610d968", 0.619431817),
        ("first-column-is-lot.csv", (150, 141), 950, "WheatWholePerten0001", 0.090785235),
    ],
)
def test_real_exports(public_data, name, shape, first_nm, first_name, first_value):
    table = read_spectra_table(File(name, public_data / "awkward" / name))
    nm, values, faults = read_spectra(table)
    assert (values.shape, nm[0], values[0, 0], faults) == (shape, first_nm, first_value, {})
    assert table.texts(find_sample_column(table).column)[0] == first_name


def test_a_first_spectrum_is_not_read_as_wavelengths(public_data, table):
    with pytest.raises(BadInputError, match="the first row holds a spectrum"):
        read_spectra(read_spectra_table(File("t.csv", public_data / "awkward/no-header.csv")))
    with pytest.raises(BadInputError, match="the first row holds a spectrum"):
        read_spectra(table(["A", 3.48, 3.47, 3.41, 3.44, 3.3], ["B", 3.28, 3.27, 3.21, 3.24, 3.1]))
