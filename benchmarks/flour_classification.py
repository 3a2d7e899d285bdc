"""Errors of the flour recipes on the given folds of four KTH-TIPS textures, which only stand in for flour.

Name recipes as arguments to run only those.
"""

import sys
import time

import numpy as np

from analysis.extraction import File
from analysis.flour.pipeline import PIPELINE
from analysis.learning.classification import cross_validate
from analysis.learning.model import predicted_classes
from analysis.readers.tables import read_table
from benchmarks.public_data import PUBLIC_DATA


def main() -> None:
    table = read_table(File("index.csv", PUBLIC_DATA / "textures" / "index.csv"))
    X = PIPELINE.read_cases(PIPELINE, table, None).values.astype(np.float64)
    classes, y = np.unique_inverse(table.texts(table.find("label")))
    scales, folds = table.numbers([table.find("scale"), table.find("fold")]).astype(np.intp).T
    for recipe in map(PIPELINE.recipe, sys.argv[1:]) if sys.argv[1:] else PIPELINE.recipes:
        started = time.perf_counter()
        called = predicted_classes(
            cross_validate(recipe.estimator(), X, y, scales, folds, len(classes)).probabilities
        )
        print(
            f"{recipe.name:<10} {(called != y).sum():>3} errors in {len(y)}, "
            f"{np.isnan(called).sum()} of them undecided, {time.perf_counter() - started:.1f} s"
        )


if __name__ == "__main__":
    main()
