"""`fit`, `apply` and `measure` tell samples from row numbers and from groups."""

import re

import numpy as np
import pytest

from tests.grainqc.cli.test_measure_fit_apply import printed_rows, refusal, run


@pytest.fixture
def wheat(tmp_path):
    """Write 36 simulated samples, with the given columns before their protein and spectra."""
    rng = np.random.default_rng(0)
    protein = rng.uniform(8, 16, 36).round(2)
    spectra = protein[:, None] * rng.uniform(0, 0.05, 12) + rng.normal(0, 0.001, (36, 12))

    def write(**columns):
        rows = ([*(cell(n) for cell in columns.values()), protein[n], *spectra[n]] for n in range(36))
        lines = [[*columns, "protein", *range(950, 1010, 5)], *rows]
        (tmp_path / "nir.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
        return tmp_path / "nir.csv"

    write.protein = protein
    return write


def fit_words(table, *words, target="protein"):
    return "fit", "spectra", table, "--target", target, "--recipe", "plsr", *words, "--out"


def lot(row):
    return f"L{row // 6}"


@pytest.mark.parametrize(
    ("columns", "words", "groups"),
    [
        ({"No": str, "sample": "S{}".format}, [], 36),
        ({"Lot": lot, "ID": "S{}".format}, [], 6),
        ({"sample": "S{}".format, "Plot no.": lot}, [], 6),
        ({"sample": "S{}".format, "lot": lot, "plot": lambda row: row % 9}, [], 6),
        ({"Lot": lot, "ID": "S{}".format, "pair": lambda row: row // 2}, ["--group", "pair"], 6),
        ({"Charge": lot, "Probe": "S{}".format}, ["--sample", "probe"], 6),
    ],
)
def test_every_sample_counts_and_groups_stay_whole(wheat, tmp_path, capsys, columns, words, groups):
    run(*fit_words(wheat(**columns), *words), tmp_path / "model")
    out = capsys.readouterr().out
    assert f"36 rows in {groups} groups" in out
    assert "(n = 36)" in out


@pytest.mark.parametrize("heading", ["Charge", "Lot", "sample"])
def test_unlike_lab_values_are_never_averaged_as_replicates(wheat, tmp_path, capsys, heading):
    message = refusal(capsys, *fit_words(wheat(**{heading: lot})), tmp_path / "model")
    assert f"“{heading}” seems to name groups, not samples" in message


def test_apply_and_measure_name_each_rows_sample(wheat, tmp_path, capsys):
    table, model = wheat(Lot=lot, ID="S{}".format), tmp_path / "model"
    run(*fit_words(table), model)
    capsys.readouterr()
    run("apply", model, table)
    rows = printed_rows(capsys)
    assert list(rows[7].items())[:2] == [("Lot", "L1"), ("ID", "S7")]
    np.testing.assert_allclose([float(row["protein"]) for row in rows], wheat.protein, atol=0.1)
    run("measure", "spectra", table)
    assert [row["sample"] for row in printed_rows(capsys)] == [f"S{row}" for row in range(36)]

    run("apply", model, wheat(Lot=lot))
    np.testing.assert_allclose(
        [float(row["protein"]) for row in printed_rows(capsys)], wheat.protein, atol=0.1
    )


def test_real_lots_are_not_taken_for_samples(public_data, tmp_path, capsys):
    run(*fit_words(public_data / "awkward/first-column-is-lot.csv"), tmp_path / "model")
    out = capsys.readouterr().out
    assert "150 rows in 25 groups" in out
    assert float(re.search(r"RPD ([\d.]+) \(n = 150\)", out)[1]) < 8


def test_copies_are_named_and_ordinary_errors_are_not(public_data, tmp_path, capsys):
    table = public_data / "awkward/barley-outlier-flood.csv"
    run("fit", "spectra", table, "--target", "Moisture,Protein", "--out", tmp_path / "model")
    expected = [
        f"{row + 40}: The spectrum is an exact copy of another sample's. That sample is {row}."
        for row in range(14, 24)
    ]
    # Sample 15, of which 55 is a copy, is no ordinary error: its protein is off by 2.1, and the next by 1.2.
    lines = [line for line in capsys.readouterr().err.splitlines() if ": Protein is 8.95, but" not in line]
    assert lines == expected


def test_an_instruments_own_files_are_measured(public_data, capsys):
    run("measure", "spectra", public_data / "vendor/MMP_2107_Test1.001")
    (row,) = printed_rows(capsys)
    assert (row["sample"], float(row["866.551"])) == ("MMP_2107_Test1", pytest.approx(0.0714, abs=1e-4))
