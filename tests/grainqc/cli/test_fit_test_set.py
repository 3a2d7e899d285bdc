import csv

import numpy as np
import pytest

from analysis.learning.model import Model
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from tests.grainqc.cli.test_measure_fit_apply import draw_kernel, printed_rows, refusal, run

WHEAT = simulate_wheat(60)
SITES = np.repeat(["North", "South", "south "], [40, 10, 10])


def write_trial(path, protein=WHEAT.protein, plots=range(60)):
    rows = zip(range(60), SITES, plots, protein, WHEAT.absorbance, strict=True)
    with path.open("w", newline="") as table:
        csv.writer(table).writerow(["sample", "Site", "plot", "protein", *WAVELENGTHS_NM])
        csv.writer(table).writerows([f"S{number}", *cells, *spectrum] for number, *cells, spectrum in rows)
    return path


def fit_words(table, test="site=SOUTH"):
    out = table.with_suffix(".model")
    return "fit", "spectra", table, "--target", "protein", "--recipe", "plsr", "--test", test, "--out", out


def test_the_printed_figures_are_those_of_the_saved_model_on_the_chosen_rows(tmp_path, capsys):
    run(*fit_words(table := write_trial(tmp_path / "trial.csv")))
    printed = capsys.readouterr().out
    run("apply", tmp_path / "trial.model", table)
    errors = (WHEAT.protein - [float(row["protein"]) for row in printed_rows(capsys)])[40:]
    assert f"protein, test set (Site = South): RMSE {np.sqrt(np.mean(errors**2)):.3g}," in printed
    report = Model.load(tmp_path / "trial.model").report
    assert "South" not in str(report)
    (figures,) = report["regression"]
    assert figures["test"]["rows"] == list(range(40, 60))
    assert figures["training"]["rows"] == figures["validation"]["rows"] == list(range(40))


def test_the_values_of_the_test_rows_do_not_reach_the_model(tmp_path, capsys):
    run(*fit_words(write_trial(tmp_path / "one.csv")))
    run(*fit_words(write_trial(tmp_path / "other.csv", WHEAT.protein + 3 * (SITES != "North"))))
    assert "Only 0 of 20 test values of protein lie within" in capsys.readouterr().err
    one, other = (Model.load(tmp_path / f"{name}.model").heads[0] for name in ("one", "other"))
    assert np.array_equal(one.predictor(WHEAT.absorbance), other.predictor(WHEAT.absorbance))
    assert np.array_equal(one.margin(WHEAT.absorbance), other.margin(WHEAT.absorbance))


def test_rows_that_share_a_group_with_the_test_set_are_not_trained_on(tmp_path, capsys):
    run(*fit_words(write_trial(tmp_path / "trial.csv", plots=np.arange(60) % 55)))
    assert "share a group with the test set were left out of training: 5." in capsys.readouterr().err
    (figures,) = Model.load(tmp_path / "trial.model").report["regression"]
    assert (figures["cross_validation"]["rows"], figures["test"]["n"]) == (list(range(5, 40)), 20)


@pytest.mark.parametrize(
    ("test", "plots", "cause"),
    [
        ("site", 60, "--test takes a column and a value"),
        ("year=2026", 60, "there is no column “year”"),
        ("site=West", 60, "no row has “West” under “site”, which holds North, South."),
        ("site=South", 20, "Every other row shares a group with the test set"),
    ],
)
def test_a_test_set_that_cannot_work_is_refused(tmp_path, capsys, test, plots, cause):
    table = write_trial(tmp_path / "trial.csv", plots=np.arange(60) % plots)
    assert cause in refusal(capsys, *fit_words(table, test))


def test_a_classifier_is_tested_on_the_chosen_rows_even_of_a_class_that_it_never_saw(tmp_path, capsys):
    rng, lines = np.random.default_rng(0), ["file,label,day"]
    for number in range(36):
        label = ("good", "mouldy")[number % 2]
        draw_kernel(tmp_path / f"{number}.png", label, rng)
        lines.append(f"{number}.png,{'broken' if number == 35 else label},{1 + number // 28}")
    (table := tmp_path / "kernels.csv").write_text("\n".join(lines))
    run("fit", "kernels", table, "--target", "label", "--test", "day=2", "--out", tmp_path / "model")
    assert "label, test set (day = 2): accuracy 87.5%" in capsys.readouterr().out
    assert Model.load(tmp_path / "model").report["rows"] == 28
