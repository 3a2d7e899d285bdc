import csv
import io
import sys

import numpy as np
import pytest

from analysis.simulate.flour import TYPES, simulate_flour
from analysis.simulate.picture import SimulatedPicture
from grainqc.cli import main

SIZE_MM = (24, 24)


@pytest.fixture
def grainqc(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["grainqc", *line.split()])
        main()
        return capsys.readouterr()

    return run


def rows(printed):
    return list(csv.DictReader(io.StringIO(printed.out)))


def test_measure_prints_the_55_features_of_each_tile(grainqc):
    simulate_flour("naked").save("scan.jpg")
    tiles = rows(grainqc("measure flour scan.jpg"))
    assert [tile["tile"] for tile in tiles] == [str(number) for number in range(1, 22)]
    assert len(tiles[0]) == 4 + 55
    assert 80 < float(tiles[0]["lab_l_mean"]) < 90


def test_fit_and_apply_tell_the_types_of_new_scans(grainqc, tmp_path):
    lines = ["file,type,cultivar"]
    for kind in TYPES:
        for number in range(12):
            name, background = f"{kind}{number}.png", ("dark", "light")[number % 2]
            simulate_flour(
                kind, cultivar=number // 2, seed=number, background=background, size_mm=SIZE_MM
            ).save(name)
            lines.append(f"{name},{kind},{kind}{number // 2}")
    (tmp_path / "known.csv").write_text("\n".join(lines))
    figures = grainqc("fit flour known.csv --target type --group cultivar --out model").out
    assert "24 rows in 12 groups. 10-fold" in figures
    assert "Kennard-Stone test set: accuracy" in figures

    halves = [simulate_flour(kind, seed=99, background=None, size_mm=(12, 24)) for kind in TYPES]
    for kind, half in zip(TYPES, halves, strict=True):
        half.save(f"{kind}.png")
    SimulatedPicture(np.hstack([half.pixels for half in halves]), 300).save("both.png")
    (tmp_path / "new.csv").write_text("file\nnaked.png\nmalting.png\nboth.png")
    assert [row["type"] for row in rows(grainqc("apply model new.csv"))] == ["naked", "malting", "undecided"]

    finer = grainqc("apply model new.csv --dpi 600")
    assert "trained at 300 dpi, but this was scanned at 600 dpi" in finer.err
