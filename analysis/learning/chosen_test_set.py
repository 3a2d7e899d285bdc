"""A test set that the user chose, such as one site or year: keep it out of training, then score on it."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.learning.dataset import Dataset
from analysis.learning.metrics import classification_figures, regression_metrics, wilson_interval
from analysis.learning.model import Model
from analysis.learning.report import SetFigures
from analysis.learning.splits import first_copies, merge_groups
from analysis.pipeline import pipelines


@dataclass(frozen=True, eq=False)
class ChosenTestSet:
    title: str  # how it was chosen, such as "site = North"
    rows: NDArray[np.bool_]  # (rows of the dataset,)

    def withhold(self, dataset: Dataset) -> Dataset:
        """Return the dataset without the values of the test rows, or of the other rows in their groups.

        Every row keeps its number. Training ignores a row that has no value.
        """
        known = ~np.isnan(dataset.values).all(axis=1)
        if not (known & self.rows).any():
            raise BadInputError(f"The test set ({self.title}) has no value to test on.")
        if not (known & ~self.rows).any():
            raise BadInputError(f"The test set ({self.title}) holds every row, so none is left to train on.")
        withheld = self._rows_in_test_groups(dataset)
        if not (known & ~withheld).any():
            raise BadInputError(
                f"Every other row shares a group with the test set ({self.title}), so none is left to "
                "train on. Choose another test set. If each site numbers its plots from 1, group by sample."
            )
        values = np.where(withheld[:, None], np.nan, dataset.values)
        return Dataset(
            dataset.features, dataset.targets, values, dataset.groups, dataset.names, dataset.excluded
        )

    def score(self, model: Model, dataset: Dataset) -> Model:
        """Return the model, which was trained on `withhold(dataset)`, with its test figures in its report."""
        report = deepcopy(model.report)
        report["chosen_test_set"] = self.title
        report["findings"] += self._shared_group_findings(dataset)
        rows = np.flatnonzero(self.rows)
        predicted = model.predict(dataset.features.take(rows), dataset.names[rows])
        regression = {figures["target"]: figures for figures in report["regression"]}
        classification = []
        for column, target in enumerate(dataset.targets):
            truth, cases = _cases(model, dataset.values[rows, column], dataset.names[rows])
            values = predicted.values[cases, column]
            if not len(cases):
                report["findings"].append(f"The test set has no value for “{target.name}”.")
            if not target.classes:
                figures = regression[target.name]
                figures["training"] = _training_figures(model, self.withhold(dataset), column)
                figures["validation"] = figures["cross_validation"]
                figures["test"] = regression_metrics(rows[cases], truth, values)
                inside = (predicted.low[cases, column] <= truth) & (truth <= predicted.high[cases, column])
                report["findings"] += _coverage_findings(target.name, inside)
            elif len(cases):
                groups = dataset.groups[rows[cases]]
                classification.append(classification_figures(target, truth.astype(np.intp), values, groups))

        if regression:
            report["validation"] = (
                f"The model was trained and cross-validated without the test set ({self.title}). Each "
                "group of samples stayed together. The validation figures are those of cross-validation."
            )
            if outside := len(set(dataset.names[rows][~predicted.in_domain])):
                report["findings"].append(
                    f"The model would give no result for {outside} of the "
                    f"{len(set(dataset.names[rows]))} test samples. The test figures include them."
                )
        else:
            report["validation"] += f" The model did not learn from the test set ({self.title})."
            report["test_set"] = classification
            for prediction in report.get("held_out", []):
                prediction["in_test_set"] = False
        return replace(model, report=report)

    def _rows_in_test_groups(self, dataset: Dataset) -> NDArray[np.bool_]:
        groups = merge_groups(dataset.groups, dataset.names, first_copies(dataset.features.values))
        return np.isin(groups, groups[self.rows])

    def _shared_group_findings(self, dataset: Dataset) -> Iterator[str]:
        shared = self._rows_in_test_groups(dataset) & ~self.rows & ~np.isnan(dataset.values).all(axis=1)
        if shared.any():
            yield (
                f"Rows that share a group with the test set were left out of training: {shared.sum():,}. "
                "If each site numbers its plots from 1, group by sample instead."
            )


def without_test_set_title(model: Model) -> Model:
    """Return the model for a file that may leave the lab. The title can name a site, a lot or a supplier."""
    if not (title := model.report.get("chosen_test_set")):
        return model
    validation = model.report["validation"].replace(f" ({title})", "")
    return replace(model, report={**model.report, "chosen_test_set": "", "validation": validation})


def _cases(model: Model, values: NDArray, names: NDArray) -> tuple[NDArray, NDArray[np.intp]]:
    """Return the true value and the first row of each case: a labelled object, or a sample's replicates."""
    known = np.flatnonzero(~np.isnan(values))
    if pipelines()[model.pipeline].labels_objects:
        return values[known], known
    _, first, index, counts = np.unique_all(names[known])
    truth = np.bincount(index, values[known]) / counts if model.report["regression"] else values[known[first]]
    return truth[first.argsort()], known[np.sort(first)]


def _training_figures(model: Model, trained: Dataset, column: int) -> SetFigures:
    """Return the figures of the model itself on the rows that it was fitted on."""
    values = np.where(trained.excluded, np.nan, trained.values[:, column])
    truth, rows = _cases(model, values, trained.names)
    return regression_metrics(
        rows, truth, model.predict(trained.features, trained.names).values[rows, column]
    )


def _coverage_findings(target: str, inside: NDArray[np.bool_]) -> Iterator[str]:
    if wilson_interval(int(inside.sum()), len(inside))[1] < 0.9:
        yield (
            f"Only {inside.sum()} of {len(inside)} test values of {target} lie within their 95% intervals. "
            "The cross-validated error and the grade do not apply to samples like these."
        )
