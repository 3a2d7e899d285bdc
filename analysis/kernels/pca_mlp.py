"""The barley paper's recipe: principal components, then the best of 30 logistic networks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.features import Column
from analysis.kernels.perceptrons import Cases, Perceptrons
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.report import Table
from analysis.learning.splits import TEST, TRAINING, VALIDATION, three_way_split
from analysis.learning.steps import Activation, Affine, Chain, Scale, Select, Temper

PAPER_DESCRIPTORS = 65
HIDDEN_UNITS = range(1, 31)
LEADING_DESCRIPTORS = 8
PARTS = {"Training": TRAINING, "Validation": VALIDATION, "Test": TEST}


class PcaMlp(Classifier):
    def __init__(self, components: int | None = None, seed: int = 0) -> None:
        self.components = components
        self.seed = seed

    def learn(self, X: Matrix, y: NDArray[np.intp], groups: NDArray[Any]) -> Step:
        part = three_way_split(groups, self.seed, y)
        by_group = bool((part == VALIDATION).any())
        if not by_group:
            part = three_way_split(np.arange(len(y)), self.seed, y)
        rows = {name: part == code for name, code in PARTS.items()}
        if not rows["Validation"].any():  # a row per class
            rows["Validation"] = rows["Training"]

        project = self._principal_components(X[rows["Training"]])
        scores = project(X)
        networks = self._train_networks(scores, y, rows["Training"], rows["Validation"])
        figures = [
            {name: _figures(network, scores[of], y[of]) for name, of in rows.items()} for network in networks
        ]
        best = int(np.argmin([one["Validation"][0] for one in figures]))
        self.tables_.append(_topology_table(scores.shape[1], _outputs(y), figures, best, by_group))
        # Squared error cannot tell an output of 0.01 from one of 0.000001, so neither should a probability.
        floor = Affine(np.eye(len(self.classes_)), np.full(len(self.classes_), 0.01))
        return Chain((project, networks[best], floor, Temper()))

    def importance_sets(self, columns: Sequence[Column]) -> dict[str, list[int]]:
        return super().importance_sets(columns[:PAPER_DESCRIPTORS])

    def _principal_components(self, X: Matrix) -> Step:
        """Fit principal components of the correlation matrix, each scaled to unit variance."""
        select = Select(np.arange(min(X.shape[1], PAPER_DESCRIPTORS)))
        scale = Scale.standardising(select(X))
        scaled = scale(select(X))
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        variances, axes = variances[::-1].clip(1e-9), axes[:, ::-1]
        kaiser, rank = int((variances > 1).sum()), int((variances > 1e-6).sum())
        count = max(1, min(self.components or kaiser, rank))
        loadings = axes[:, :count] * np.sqrt(variances[:count])
        names = [column.name for column in self.columns_]
        rule = "A fixed count." if self.components else "Those with an eigenvalue above 1 (Kaiser criterion)."
        self.tables_ += [_variance_table(variances, loadings, names, rule), _leading_table(loadings, names)]
        return Chain((select, scale, Affine(loadings / variances[:count], np.zeros(count))))

    def _train_networks(
        self, scores: Matrix, y: NDArray[np.intp], training: NDArray[np.bool_], validation: NDArray[np.bool_]
    ) -> list[Step]:
        targets = np.eye(y.max() + 1)[y, -_outputs(y) :]
        batch = Perceptrons(scores.shape[1], HIDDEN_UNITS, targets.shape[1], self.seed)
        cases = Cases.of(scores[training], targets[training])
        batch.backpropagate(cases)
        batch.descend_conjugate_gradients(cases, Cases.of(scores[validation], targets[validation]))

        # With two classes, the single output p becomes the pair 1 − p and p.
        mirror = np.array([-1.0, 1.0] if targets.shape[1] == 1 else [1.0])
        networks: list[Step] = []
        for index, width in enumerate(HIDDEN_UNITS):
            into, bias, out, out_bias = (
                layer[index].double().numpy() for layer in batch.layers(batch.weights)
            )
            hidden = Affine(into[:width].T, bias[:width, 0])
            output = Affine(out[:, :width].T * mirror, out_bias[:, 0] * mirror)
            networks.append(Chain((hidden, Activation("logistic"), output, Activation("logistic"))))
        return networks


def _outputs(y: NDArray[np.intp]) -> int:
    return 1 if y.max() == 1 else int(y.max()) + 1


def _figures(network: Step, scores: Matrix, y: NDArray[np.intp]) -> tuple[float, float]:
    """The RMS error of the outputs, and the share of rows classified correctly."""
    if not len(y):
        return np.nan, np.nan
    outputs = network(scores)
    errors = outputs - np.eye(outputs.shape[1])[y]
    return np.sqrt(np.mean(errors**2)), np.mean(outputs.argmax(axis=1) == y)


def _variance_table(variances: Matrix, loadings: Matrix, names: Sequence[str], rule: str) -> Table:
    percent = 100 * variances / variances.sum()
    return {
        "title": "Principal components",
        "note": f"{rule} Fitted on the training rows.",
        "header": ["Component", "Eigenvalue", "Variance (%)", "Cumulative (%)", "Leading descriptor"],
        "rows": [
            [
                f"{i + 1}",
                f"{variances[i]:.2f}",
                f"{percent[i]:.2f}",
                f"{percent[: i + 1].sum():.2f}",
                names[leader],
            ]
            for i, leader in enumerate(np.abs(loadings).argmax(axis=0))
        ],
    }


def _leading_table(loadings: Matrix, names: Sequence[str]) -> Table:
    strengths = np.abs(loadings[:, 0])
    return {
        "title": "Leading descriptors",
        "note": "Those most strongly correlated with the first principal component.",
        "header": ["Descriptor", "Absolute correlation"],
        "rows": [[names[i], f"{strengths[i]:.3f}"] for i in np.argsort(-strengths)[:LEADING_DESCRIPTORS]],
    }


def _topology_table(
    inputs: int, outputs: int, figures: Sequence[dict[str, tuple[float, float]]], best: int, by_group: bool
) -> Table:
    def cells(rms: float, accuracy: float) -> list[str]:
        return ["–", "–"] if np.isnan(rms) else [f"{rms:.4f}", f"{100 * accuracy:.1f}"]

    split = "by group" if by_group else "by kernel, as there are too few groups, so these figures flatter"
    return {
        "title": "Networks",
        "note": f"Rows are split about 4:1:1 {split}. The lowest validation RMS chooses the network.",
        "header": ["Topology", *(f"{name} {what}" for name in PARTS for what in ("RMS", "accuracy (%)"))],
        "rows": [
            [
                f"MLP {inputs}-{width}-{outputs}{' (chosen)' if index == best else ''}",
                *(cell for name in PARTS for cell in cells(*figures[index][name])),
            ]
            for index, width in enumerate(HIDDEN_UNITS)
        ],
    }
