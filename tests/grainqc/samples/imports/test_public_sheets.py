"""Sheets as real labs saved them: each imports, or says why not."""

import csv
from decimal import Decimal

import pytest

from grainqc.samples.models import Analyte, Crop, LabValue, Sample


@pytest.fixture
def preview(sheets, public_data):
    return lambda path: sheets.preview((public_data / path).read_bytes(), path.split("/")[1])


def test_the_milling_sheet_imports_without_its_impossible_row(sheets, preview, reference):
    sheet = preview("sheets/caas_rice_100_varieties.xlsx")
    [error] = sheet["preview"]["errors"]
    assert "The rates must be in this order" in error["message"]
    done = sheets.do("commit", sheets.correct(sheet, left_out=[error["row"]]))["preview"]
    assert (done["counts"]["new_values"], list(done["new_samples_by_crop"])) == (3 * 99, ["Rice"])
    assert "stored as replicates" in done["notes"][-1]
    assert reference("D62A", "HRR") == Decimal("65.8")


def test_head_rice_as_a_fraction_is_explained_and_then_converted(sheets, preview, stored):
    sheet = preview("sheets/pheno_japonica.csv")
    assert len(sheet["preview"]["bad_rows"]) == 1151
    assert "0.634555 looks like a fraction of 1 for 63.4555%" in sheet["preview"]["refusal"]
    sheets.do("commit", sheets.correct(sheet, {"index": 4, "analyte": "HRR", "read_as": "fractions"}))
    values = stored()
    assert (len(values), values["Line_3-TreintayTres-2009 HRR 1"]) == (1151, 63.4555)
    assert Sample.objects.filter(cultivar__name="Line_3").count() == 4  # years are not replicates


@pytest.mark.parametrize(
    ("name", "crops", "bands", "first"),
    [
        ("Barley_sensAIfood_Perten.csv", {"Barley": 150}, 141, ("BarleyWholePerten0001", 11.1, 14.1)),
        ("foss_xds_wheat2_sensAIfood.csv", {"Wheat": 2}, 1050, ("11329", 13.8, 10.1)),
    ],
)
def test_lab_values_beside_spectra_import(sheets, preview, reference, name, crops, bands, first):
    done = sheets.do("commit", preview(f"sheets/{name}"))["preview"]
    assert (done["new_samples_by_crop"], done["new_cultivars"]) == (crops, [])
    assert done["spectra"]["bands"].startswith(f"{bands} bands")
    assert [float(reference(first[0], key)) for key in ("moisture", "protein")] == list(first[1:])


@pytest.mark.parametrize(
    ("name", "heading", "count", "first"),
    [
        ("01_Phenotyping_traits.csv", "LMA", 2400, ("6711_19/07/21", "4.645335")),
        ("MicroNIR_calib.csv", "LMA", 109, ("5251_2022-07-06_calib", "3.904601")),
        ("irri_DS2014PHY.csv", "AC", 211, ("Plt0011", "23.6")),
    ],
)
def test_unknown_analytes_are_explained_and_import_once_chosen(
    sheets, preview, reference, name, heading, count, first
):
    sheet = preview(f"sheets/{name}")
    if not sheet["preview"]["has_spectra"]:  # spectra alone are worth importing
        assert "No column holds a lab value" in sheets.do("commit", sheet, 400)["detail"]
    Analyte.objects.create(key="new", name="New")
    [index] = [column["index"] for column in sheet["columns"] if column["heading"] == heading]
    sheets.do("commit", sheets.correct(sheet, {"index": index, "analyte": "new"}))
    assert (LabValue.objects.count(), reference(first[0], "new")) == (count, Decimal(first[1]))


def test_a_sheet_of_spectra_alone_is_offered_as_spectra(sheets, preview):
    sheet = preview("sheets/perten_style_maize_scans.csv")
    dates = {"index": 1, "holds": "date", "read_as": "month-first"}
    offered = sheets.correct(sheet, dates, crop=Crop.objects.first().pk)["preview"]
    assert (offered["spectra"]["new"], offered["counts"]["new_samples"]) == (500, 500)
    assert offered["errors"] == []


@pytest.mark.parametrize(
    "name",
    [
        "corn-m5",
        "corn-mp5",
        "perten-barley",
        "perten-corn",
        "perten-wheat",
        "rice-scans",
        "wheat-kalivas",
        "wheat-kernels",
    ],
)
def test_the_lab_values_of_the_spectra_sets_import(sheets, preview, public_data, stored, name):
    Crop.objects.create(name="Maize")
    sheets.do("commit", preview(f"spectra/{name}.csv"))
    keys = {"moisture": "moisture", "protein": "protein", "brown_rice_rate": "BRR", "head_rice_rate": "HRR"}
    rows = csv.DictReader((public_data / f"spectra/{name}.csv").read_text().splitlines())
    cells = {f"{row['sample']} {keys[h]} 1": float(row[h]) for row in rows for h in keys if row.get(h)}
    assert stored() == pytest.approx(cells, abs=1e-6)
    [crop] = set(Sample.objects.values_list("crop__name", flat=True))
    assert crop.lower() in name.replace("corn", "maize")
