import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.features import Features
from analysis.readers.tables import read_table
from analysis.spectra.bands import band_columns, match_bands
from analysis.spectra.pipeline import PIPELINE


def saved(tmp_path, text):
    (tmp_path / "upload").write_text(text)
    return File("nir.csv", tmp_path / "upload")


def cases(tmp_path, text):
    return PIPELINE.read_cases(PIPELINE, read_table(saved(tmp_path, text)), None)


def spectra(nm, *rows):
    return Features(np.array(rows, np.float32), band_columns(nm))


@pytest.mark.parametrize(
    "text",
    [
        "sample,1000,1250,1562.5\na,0.1,0.2,0.3",
        "sample,protein,1000 nm,1250 nm,1562.5 nm,note\na,11.5,0.1,0.2,0.3,dry",
        "sample;X1562,5;X1250;X1000\na;0,3;0,2;0,1",
        "sample,2024,site,1000,1250,1562.5\na,7,north,0.1,0.2,0.3",
        "sample,1.0,1.25,1.5625\na,0.1,0.2,0.3",
        "sample,10000,8000,6400\na,0.1,0.2,0.3",
    ],
)
def test_tables_as_instruments_write_them_give_one_spectrum(tmp_path, text):
    features = cases(tmp_path, text)
    assert [column.heading for column in features.columns] == ["1000", "1250", "1562.5"]
    np.testing.assert_allclose(features.values, [[0.1, 0.2, 0.3]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,protein\na,11.5", "no spectra found"),
        ("1000,1010,1020\n0.1,0.2,0.3", "first column must name the sample"),
        ("sample,1000,1010,1020,1O30,1040\na,1,2,3,4,5", "heading “1O30”, between 1020 and 1040"),
        ("sample,X1,X2,X3\na,0.1,0.2,0.3", "are band numbers"),
        ("sample,1000,1010,1010\na,0.1,0.2,0.3", "two columns have the heading 1010"),
        ("sample,1000,1010,1020\na,0.1,0.2,0.3\nb,0.1,NaN,0.3", "row 3, column “1010”"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, text, cause):
    with pytest.raises(BadInputError, match=cause):
        cases(tmp_path, text)


def test_a_year_beside_the_bands_is_not_one_of_them(tmp_path):
    features = cases(tmp_path, "sample,2024,1000,1010,1020,1030\na,7,0.1,0.2,0.3,0.4")
    assert features.columns == band_columns([1000, 1010, 1020, 1030])


def test_each_row_becomes_a_capture_of_its_own(tmp_path):
    text = "sample,1000,1010,1020\n007,0.1,0.2,0.3\n008,0.1,0.2,0.3\n009,0.1,,0.3\n,0.1,0.2,0.3"
    batch = PIPELINE.assemble_captures([saved(tmp_path, text)], tmp_path)
    assert [source.sample_name for source in batch.sources] == ["007", "008"]
    assert len({source.files[0].path.read_bytes() for source in batch.sources}) == 2
    assert [refusal[:14] for refusal in batch.refusals] == ["nir.csv, row 4", "nir.csv, row 5"]
    np.testing.assert_allclose(PIPELINE.extract(batch.sources[0]).features.values, [[0.1, 0.2, 0.3]])


@pytest.mark.parametrize(
    ("name", "bands", "quantity"),
    [
        ("sheets/Barley_sensAIfood_Perten.csv", 141, "absorbance"),
        ("sheets/MicroNIR_calib.csv", 125, "reflectance"),
        ("sheets/foss_xds_wheat2_sensAIfood.csv", 1050, "absorbance"),
        ("sheets/perten_style_maize_scans.csv", 141, "absorbance"),
        ("spectra/wheat-kernels.csv", 100, "absorbance"),
    ],
)
def test_real_sheets_give_spectra_that_know_what_they_are(public_data, tmp_path, name, bands, quantity):
    batch = PIPELINE.assemble_captures([File(name, public_data / name)], tmp_path)
    extractions = [PIPELINE.extract(source) for source in batch.sources[:20]]
    assert not batch.refusals
    assert {(e.features.values.shape, e.facts["quantity"]) for e in extractions} == {((1, bands), quantity)}


def test_a_sample_is_the_mean_of_all_its_seeds_on_the_bands_they_share():
    nm = np.arange(1000, 1060, 10.0)
    pooled = PIPELINE.build_cases([spectra(nm, [1] * 6, [2] * 6), spectra(nm[1:] + 0.2, [6] * 5)])
    assert (pooled.values.tolist(), pooled.columns) == ([[3] * 5], band_columns(nm[1:]))


def test_captures_from_unlike_instruments_are_not_averaged():
    nm = np.array([1200, 1300, 1450, 1500])
    with pytest.raises(BadInputError, match="different wavelengths"):
        PIPELINE.build_cases([spectra(nm, [1] * 4), spectra(nm + 2, [1] * 4)])
    reflectance = np.array([0.5, 0.6, 0.3, 0.35])
    with pytest.raises(BadInputError, match="some in absorbance"):
        PIPELINE.build_cases([spectra(nm, reflectance), spectra(nm, -np.log10(reflectance))])


def test_bands_are_matched_by_wavelength_and_never_by_place():
    features = spectra([990, 1000.4, 1010, 1020], [1, 2, 3, 4])
    assert match_bands(features, band_columns([1000, 1010])).values.tolist() == [[2, 3]]
    with pytest.raises(BadInputError, match="none at 1030 nm"):
        match_bands(features, band_columns([1000, 1010, 1020, 1030]))


def test_a_column_among_the_bands_cuts_none_off(tmp_path):
    features = cases(tmp_path, "sample,1000,1010,note,1020,1030,1040,protein,1050\na,1,2,dry,3,4,5,11.5,6")
    assert features.values.tolist() == [[1, 2, 3, 4, 5, 6]]


@pytest.mark.parametrize(
    "headings", ["995;997.5;1,000;1,002.5", "995;997,5;1.000;1.002,5", "995;997,5;1 000;1 002,5"]
)
def test_wavelengths_may_have_their_thousands_marked(tmp_path, headings):
    features = cases(tmp_path, f"sample;{headings}\nA;1;2;3;4\n")
    assert features.columns == band_columns([995, 997.5, 1000, 1002.5])
    assert features.values.tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("headings", "nm"),
    [
        ("996;998;1,000", [996, 998, 1000]),
        ("4,000;5,000;10,000", [1000, 2000, 2500]),
        ("0.998;1.000;1.002", [998, 1000, 1002]),
        ("1.098;1.1;1.102", [1098, 1100, 1102]),
    ],
)
def test_a_mark_before_three_digits_gives_the_same_bands_in_any_unit(tmp_path, headings, nm):
    assert cases(tmp_path, f"sample;{headings}\nA;1;2;3\n").columns == band_columns(nm)


@pytest.mark.parametrize(
    "headings", ["2.8;2.5;2.2;moisture;1100;1102;1104", "id;lot;plot;1;950.5;952.5;954.5"]
)
def test_a_small_number_beside_the_bands_is_not_taken_for_one(tmp_path, headings):
    with pytest.raises(BadInputError, match="does not look like the other wavelengths"):
        cases(tmp_path, f"sample;{headings}\nA;1;2;3;4;5;6;7\n")
