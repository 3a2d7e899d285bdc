"""Spectra to calibrate on: the public tables, with their published results, and simulated paddy."""

from pathlib import Path

import numpy as np

from analysis.extraction import File
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from analysis.pipeline import pipelines
from analysis.readers.tables import read_table
from analysis.simulate.rice import TARGETS, Paddy
from analysis.spectra.bands import band_columns

SETS = (
    "perten-barley",
    "perten-corn",
    "perten-wheat",
    "wheat-kernels",
    "wheat-kalivas",
    "corn-m5",
    "corn-mp5",
)

# NIRBENCH-DL v0.1 (D. Passos): the options of autoscaled PLS, and its RMSEP on the test rows.
PUBLISHED: dict[tuple[str, str], tuple[dict[str, int | str], float]] = {
    ("wheat-kernels", "protein"): ({"components": 12}, 0.6292),
    ("perten-barley", "moisture"): ({"components": 20, "scatter": "msc"}, 0.4474),
    ("perten-barley", "protein"): ({"components": 15, "scatter": "msc"}, 0.8232),
    ("perten-corn", "moisture"): ({"components": 19, "scatter": "msc"}, 0.6243),
    ("perten-corn", "protein"): ({"components": 20}, 0.7572),
    ("perten-wheat", "moisture"): ({"components": 17, "scatter": "snv"}, 0.3311),
    ("perten-wheat", "protein"): ({"components": 10, "scatter": "msc", "window": 9, "derivative": 2}, 0.2616),
}


def read_set(public_data: Path, name: str, folder: str = "spectra") -> tuple[Dataset, Dataset]:
    """The training rows and the test rows."""
    table = read_table(File(name, public_data / folder / f"{name}.csv"))
    pipeline, split = pipelines()["spectra"], table.find("set")
    features = pipeline.read_cases(pipeline, table, None)
    targets = [Target(heading) for heading in table.header[1:split]]
    dataset = Dataset(features, targets, table.numbers(range(1, split)), table.texts(0), table.texts(0))
    test = np.array(table.texts(split)) == "test"
    return dataset.take(~test), dataset.take(test)


def paddy_dataset(paddy: Paddy) -> Dataset:
    nm, spectra = paddy.usable()
    targets = [Target(name, "%") for name in TARGETS]
    return Dataset(Features(spectra, band_columns(nm)), targets, paddy.rates, paddy.names, paddy.names)


def rmse(measured: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean((measured - predicted) ** 2, axis=0))
