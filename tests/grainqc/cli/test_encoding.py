"""Every command and upload that reads a table can be told its encoding."""

import sys

import numpy as np
import pytest

from grainqc.cli import main
from grainqc.samples.models import Sample
from tests.support.uploads import send_batch


@pytest.fixture
def table(tmp_path):
    """Spectra whose first sample's name is as likely Greek as Russian."""
    rng, nm = np.random.default_rng(0), np.arange(950, 1150, 10)
    lines = [",".join(["sample", "oil", *map(str, nm)])]
    for name in ["Ячмень", *(f"S{n}" for n in range(24))]:
        oil = rng.uniform(2, 6)
        spectrum = 0.4 + oil * np.sin(nm / 40) / 100 + rng.normal(0, 0.001, len(nm))
        lines.append(",".join([name, *(f"{value:.4f}" for value in (oil, *spectrum))]))
    (tmp_path / "out").mkdir()
    (path := tmp_path / "out" / "t.csv").write_text("\n".join(lines), "cp1251")
    return path


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["grainqc", *map(str, words)])
        main()
        return capsys.readouterr().out

    return run


def test_fit_apply_and_measure_ask_for_a_doubtful_encoding(table, run, tmp_path):
    fit = "fit", "spectra", table, "--target", "oil", "--recipe", "plsr", "--out", tmp_path / "m"
    for words in (fit, ("measure", "spectra", table), ("apply", tmp_path / "m", table)):
        with pytest.raises(SystemExit, match=r"“Ячмень” \(cp1251\) or .*--encoding"):
            run(*words)
        printed = run(*words, "--encoding", "windows-1251")
    assert "Ячмень" in printed


def test_ingest_takes_an_encoding(db, table, run, monkeypatch):
    monkeypatch.setattr("grainqc.arrivals.services.polling.MIN_UNCHANGED_S", 0)
    table.write_bytes(b"\n".join(table.read_bytes().splitlines()[:2]))
    run("ingest", table.parent, "--create", "Barley", "--encoding", "cp1253")
    assert Sample.objects.get().code == "Ячмень".encode("cp1251").decode("cp1253")


def test_an_upload_takes_an_encoding(technician, table, new_sample):
    sample = new_sample("ячмень")
    send_batch(technician, [table], encoding="cp1251")
    assert sample.captures.count() == 1
