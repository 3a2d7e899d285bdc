import csv
import io
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pytest

from analysis.simulate.barley import simulate_scan
from grainqc.cli import main

COLOURS_RGB = {"good": (200, 170, 110), "mouldy": (150, 90, 100)}


def draw_kernel(path, label, rng, **options):
    pixels = np.zeros((48, 64, 3), np.uint8)
    colour = rng.normal(COLOURS_RGB[label], 4).tolist()
    cv2.ellipse(pixels, (32, 24), (int(rng.integers(24, 32)), 12), rng.uniform(-30, 30), 0, 360, colour, -1)
    PIL.Image.fromarray(pixels).save(path, **options)


def run(*words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["grainqc", *map(str, words)])
        main()


def printed_rows(capsys):
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def refusal(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        run(*words)
    assert capsys.readouterr() == ("", "")
    assert "\n" not in stop.value.code
    return stop.value.code


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A scan of 12 kernels, a list of 60 single ones in 6 trays, and a model of that list."""
    folder, rng = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    simulate_scan({"good": 12}, size_mm=(60, 60), touching=0).save(folder / "scan.png")
    lines = ["file,label,code,tray,mass"]
    for number in range(60):
        label = list(COLOURS_RGB)[number % 2]
        draw_kernel(folder / f"{number}.png", label, rng)
        lines.append(f"{number}.png,{label},{number % 2},T{number // 10},{rng.random():.4f}")
    (folder / "list.csv").write_text("\n".join(lines))
    run("fit", "kernels", folder / "list.csv", "--target", "label", "--out", folder / "model")
    return folder


def test_measure_prints_a_row_for_each_number_in_the_mask(lab, tmp_path, capsys):
    run("measure", "kernels", lab / "scan.png", "--dpi", 254, "--masks", tmp_path / "new")
    rows, mask = printed_rows(capsys), cv2.imread(tmp_path / "new" / "scan.png", cv2.IMREAD_UNCHANGED)
    assert (len(rows), next(iter(rows[0])), mask.dtype) == (12, "file", np.uint16)
    for row in rows:
        assert mask[int(row["y_px"]), int(row["x_px"])] == int(row["kernel"])
        assert float(row["area_mm2"]) == pytest.approx((mask == int(row["kernel"])).sum() / 100)
    assert np.median([float(row["oddness"]) for row in rows]) == pytest.approx(1, abs=0.001)


def test_measure_says_when_sizes_are_pixels(lab, tmp_path, capsys):
    cv2.imwrite(tmp_path / "untagged.png", cv2.imread(lab / "scan.png"))
    run("measure", "kernels", tmp_path / "untagged.png")
    out, err = capsys.readouterr()
    assert "area_px2" in out
    assert "untagged.png: The resolution is not known" in err
    assert "--dpi" in refusal(capsys, "measure", "kernels", lab / "scan.png", tmp_path / "untagged.png")


def test_measure_writes_nothing_if_one_file_is_bad(lab, tmp_path, capsys):
    (tmp_path / "cut.png").write_bytes((lab / "scan.png").read_bytes()[:-500])
    for name, cause in (("cut.png", "incomplete or damaged"), ("absent.png", "no such file")):
        files = lab / "scan.png", tmp_path / name
        message = refusal(capsys, "measure", "kernels", *files, "--masks", tmp_path / "masks")
        assert name in message
        assert cause in message
    assert not (tmp_path / "masks").exists()


def test_a_mask_never_overwrites_a_scan(lab, capsys):
    assert "would overwrite" in refusal(capsys, "measure", "kernels", lab / "scan.png", "--masks", lab)


def test_a_closed_pipe_is_quiet_and_django_is_not_needed(lab):
    code = "import sys; sys.modules.update(django=None, torch=None); from grainqc.cli import main; main()"
    command = [sys.executable, "-c", code, "measure", "kernels", lab / "scan.png"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_apply_predicts_new_pictures_in_the_tables_order(lab, tmp_path, capsys):
    rng, labels = np.random.default_rng(1), {"z.png": "mouldy", "a.png": "good", "m.png": "mouldy"}
    for name, label in labels.items():
        draw_kernel(tmp_path / name, label, rng)
    (tmp_path / "new.csv").write_text("\nT9;".join(["tray;file", *labels]))
    run("apply", lab / "model", tmp_path / "new.csv")
    rows = printed_rows(capsys)
    assert list(rows[0]) == ["file", "label", "p_good", "p_mouldy", "in_domain"]
    assert [(row["file"], row["label"]) for row in rows] == list(labels.items())
    assert all(float(row["p_" + row["label"]]) > 0.5 for row in rows)


def test_fit_validates_by_group_and_takes_coded_classes(lab, tmp_path, capsys):
    run(
        "fit", "kernels", lab / "list.csv", "--target", "Code", "--group", "TRAY", "--out", tmp_path / "model"
    )
    out = capsys.readouterr().out
    assert "60 rows in 6 groups" in out
    assert "Code: accuracy" in out
    run("apply", tmp_path / "model", lab / "list.csv")
    assert [row["Code"] for row in printed_rows(capsys)] == ["0", "1"] * 30


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--target", "colour"], "list.csv: there is no column “colour”"),
        (["--target", "mass"], "list.csv: The recipe “auto” predicts classes"),
        (["--recipe", "magic"], "no recipe “magic”"),
        (["--out", "absent/model"], "absent/model cannot be written"),
        (["--out", "list.csv"], "is the table itself"),
    ],
)
def test_fit_refuses_in_one_line_and_leaves_no_model(lab, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(lab)
    assert cause in refusal(capsys, "fit", "kernels", "list.csv", "--target", "label", "--out", "new", *words)
    assert not (lab / "new").exists()


def test_apply_names_the_row_of_a_bad_picture(lab, tmp_path, capsys):
    (tmp_path / "notes.png").write_text("not a picture")
    draw_kernel(tmp_path / "tagged.png", "good", np.random.default_rng(0), dpi=(600, 600))
    for name, cause in (("notes.png", "not an image"), ("absent.png", "no file"), ("tagged.png", "600 dpi")):
        (tmp_path / "new.csv").write_text(f"file\n{lab / '0.png'}\n{name}\n")
        message = refusal(capsys, "apply", lab / "model", tmp_path / "new.csv")
        assert all(part in message for part in ("new.csv, row 3", name, cause))


def test_spectra_get_a_number_and_an_interval_for_each_target(tmp_path, capsys):
    rng = np.random.default_rng(0)
    amounts = rng.uniform(8, 14, (40, 2))
    spectra = amounts @ rng.uniform(0, 0.05, (2, 30)) + rng.normal(0, 0.001, (40, 30))
    header = ["sample", "Protein (%)", "moisture", *range(950, 1100, 5)]
    lines = [header, *([f"{row:03}", *amounts[row], *spectra[row]] for row in range(40))]
    table, model = tmp_path / "nir.csv", tmp_path / "model"
    table.write_text("\n".join(";".join(map(str, line)).replace(".", ",") for line in lines))
    run("fit", "spectra", table, "--target", "protein,moisture", "--recipe", "plsr", "--out", model)
    assert "moisture: RMSE" in capsys.readouterr().out
    run("apply", model, table)
    rows = printed_rows(capsys)
    assert list(rows[0])[:5] == ["sample", "protein", "moisture", "protein_low", "protein_high"]
    assert rows[7]["sample"] == "007"
    np.testing.assert_allclose([float(row["moisture"]) for row in rows], amounts[:, 1], atol=0.1)
    assert all(float(row["protein_low"]) < float(row["protein"]) < float(row["protein_high"]) for row in rows)


def test_fit_names_the_sample_whose_lab_value_has_slipped(tmp_path, capsys):
    rng = np.random.default_rng(0)
    protein = rng.uniform(8, 14, 40)
    spectra = protein[:, None] * rng.uniform(0, 0.05, 30) + rng.normal(0, 0.001, (40, 30))
    protein[7] *= 10
    lines = [
        ["sample", "protein", *range(950, 1100, 5)],
        *([f"S{n}", protein[n], *spectra[n]] for n in range(40)),
    ]
    (tmp_path / "nir.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    run("fit", "spectra", tmp_path / "nir.csv", "--target", "protein", "--out", tmp_path / "model")
    printed = capsys.readouterr()
    assert f"S7: protein is {protein[7]:.4g}, but " in printed.err
    assert f"{protein[7] / 10:.4g} would fit. It got no weight in the fit." in printed.err
    assert "Without the samples that got no weight (1), the RMSE is 0.0" in printed.out
