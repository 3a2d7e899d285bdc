import pytest

from analysis.simulate.flour import simulate_flour
from analysis.simulate.milled_rice import simulate_milled_rice
from tests.grainqc.cli.test_measure_fit_apply import printed_rows, refusal, run


def test_the_summary_has_a_row_of_traits_for_each_file(tmp_path, capsys):
    rice = simulate_milled_rice(30, broken_percent=20, chalky_percent=30)
    rice.save(scan := tmp_path / "rice.png")
    run("measure", "kernels", scan, "--summary", "--mass", rice.mass_g, "--chalk", 200)
    (row,) = printed_rows(capsys)
    assert list(row)[:7] == [
        *("file", "count", "length_mm", "width_mm", "length_width_ratio"),
        *("broken_percent", "thousand_kernel_weight_g"),
    ]
    assert (row["file"], row["count"]) == (str(scan), str(rice.count))
    for key in ("length_mm", "broken_percent", "thousand_kernel_weight_g", "chalky_percent"):
        assert float(row[key]) == pytest.approx(getattr(rice, key), rel=0.05)

    type(rice)(**vars(rice) | {"dpi": 72}).save(photo := tmp_path / "photo.png")
    run("measure", "kernels", photo, "--summary")
    (row,) = printed_rows(capsys)
    assert (list(row)[2:4], row["thousand_kernel_weight_g"]) == (["length_px", "width_px"], "")
    assert "give --dpi" in refusal(capsys, "measure", "kernels", photo, "--summary", "--reference-length", 6)


def test_flour_is_compared_with_a_reference(tmp_path, capsys):
    paths = [tmp_path / f"{kind}.png" for kind in ("malting", "naked")]
    for path in paths:
        simulate_flour(path.stem, size_mm=(20, 20)).save(path)
    run("measure", "flour", *paths, "--summary", "--reference", paths[0])
    same, other = printed_rows(capsys)
    assert list(same) == ["file", "lab_l", "lab_a", "lab_b", "specks_per_cm2", "delta_e"]
    assert float(same["delta_e"]) == 0 < float(other["delta_e"])


def test_an_option_that_would_be_ignored_is_refused(capsys):
    assert refusal(capsys, "measure", "kernels", "a.png", "--mass", 2).endswith("--mass goes with --summary.")
    assert "not apply to flour" in refusal(capsys, "measure", "flour", "a.png", "--summary", "--mass", 2)
