import csv

import numpy as np
import pytest

from analysis.simulate.instruments import rescan
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from tests.grainqc.cli.test_measure_fit_apply import printed_rows, refusal, run

NEW_NM = np.arange(1640, 960, -4.0)  # some instruments write their bands from the longest down
WHEAT = simulate_wheat(80)
NEW = rescan(WAVELENGTHS_NM, WHEAT.absorbance, NEW_NM[::-1])[:, ::-1]


def write(path, rows, nm=WAVELENGTHS_NM, spectra=WHEAT.absorbance, name="S{}".format):
    with path.open("w", newline="") as table:
        csv.writer(table).writerow(["sample", *nm])
        csv.writer(table).writerows([name(row), *spectra[row]] for row in rows)
    return path


@pytest.fixture
def fit(tmp_path):
    """The words of a command that trains on the first 40 samples, but for the two tables of standards."""
    with_protein = np.column_stack([WHEAT.protein, WHEAT.absorbance])
    table = write(tmp_path / "old.csv", range(40), ["protein", *WAVELENGTHS_NM], with_protein)
    out = tmp_path / "model"
    return "fit", "spectra", table, "--target", "protein", "--recipe", "plsr", "--out", out, "--standards"


def test_standards_are_paired_by_name_whatever_their_order_case_and_replicates(fit, tmp_path, capsys):
    old = write(tmp_path / "from.csv", range(40, 51))
    misnamed = {41: "S42", 42: "S41"}
    rows = [*range(49, 39, -1), 45, 60]
    new = write(tmp_path / "to.csv", rows, NEW_NM, NEW, lambda row: misnamed.get(row, f"s{row}"))
    run(*fit, old, new)
    printed, warned = capsys.readouterr()
    assert "From 8 standards" in printed
    assert "only one of the two tables has them: S50, s60." in warned
    assert "Standard S41 was left out: its new scan looks like S42" in warned
    run("apply", tmp_path / "model", write(tmp_path / "later.csv", range(50, 80), NEW_NM, NEW))
    errors = WHEAT.protein[50:] - [float(row["protein"]) for row in printed_rows(capsys)]
    assert np.sqrt(np.mean(errors**2)) < 0.25 * WHEAT.protein.std()


def test_tables_that_do_not_belong_together_are_refused(fit, tmp_path, capsys):
    old, new = write(tmp_path / "from.csv", range(10)), write(tmp_path / "to.csv", range(10), NEW_NM, NEW)
    assert "The first table of --standards must be from the instrument of" in refusal(capsys, *fit, new, old)
    assert "are identical" in refusal(capsys, *fit, old, old)
    others = write(tmp_path / "others.csv", range(10, 20), NEW_NM, NEW)
    assert "no sample's name in common" in refusal(capsys, *fit, old, others)
    assert "--out names the model file" in refusal(capsys, *fit, old, new, "--out", new)
    assert "for spectra only" in refusal(capsys, "fit", "kernels", *fit[2:], old, new, "--recipe", "auto")
    assert not (tmp_path / "model").exists()


def test_apply_points_to_transfer_when_most_spectra_are_out_of_domain(fit, tmp_path, capsys):
    run(*fit[:-1])
    other = rescan(WAVELENGTHS_NM, WHEAT.absorbance, WAVELENGTHS_NM)
    run("apply", tmp_path / "model", write(tmp_path / "other.csv", range(5), spectra=other))
    assert "another instrument or a new lamp, see “fit --standards”" in capsys.readouterr().err
