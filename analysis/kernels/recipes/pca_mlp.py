"""The barley paper's recipe: principal components, then the best of 30 logistic networks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from analysis.features import FeatureColumn
from analysis.kernels.pipeline import TITLES
from analysis.learning.estimator import Classifier
from analysis.learning.frozen import Matrix, Step
from analysis.learning.report import RecipeTable, column_title
from analysis.learning.splits import TEST, TRAINING, VALIDATION, three_way_split
from analysis.learning.steps import Activation, Affine, Chain, Scale, Select, Temper

BACKPROPAGATION_STEPS = 1000
BATCH_ROWS = 32
LEARNING_RATES = (0.2, 0.1)  # first and last
MOMENTUM = 0.4
CONJUGATE_EPOCHS = 600
PATIENCE = 20  # epochs in which the validation error may fail to fall
IMPROVEMENT_RATIO = 0.999  # an error above this share of the best does not count as an improvement

PAPER_DESCRIPTORS = 65
HIDDEN_UNITS = range(1, 31)
LEADING_DESCRIPTORS = 8
PARTS = {"Training": TRAINING, "Validation": VALIDATION, "Test": TEST}


class TrainingTensors(NamedTuple):
    """Inputs and target outputs, as float32 tensors."""

    inputs: Tensor  # (rows, inputs)
    targets: Tensor  # (outputs, rows)

    @staticmethod
    def of(inputs: Matrix, targets: Matrix) -> "TrainingTensors":
        return TrainingTensors(
            torch.tensor(inputs, dtype=torch.float32), torch.tensor(targets.T.copy(), dtype=torch.float32)
        )


class Layers(NamedTuple):
    """The weights of a batch of networks. Narrow ones are padded with units that feed no output."""

    hidden_weights: Tensor  # (networks, hidden, inputs)
    hidden_bias: Tensor  # (networks, hidden, 1)
    output_weights: Tensor  # (networks, outputs, hidden)
    output_bias: Tensor  # (networks, outputs, 1)


class MlpBatch:
    """Logistic networks with one hidden layer, of several widths, trained together.

    Each network's weights are one row of a matrix, so one training step updates them all.
    """

    def __init__(self, inputs: int, widths: Sequence[int], outputs: int, seed: int) -> None:
        hidden = max(widths)
        self.shapes = ((hidden, inputs), (hidden, 1), (outputs, hidden), (outputs, 1))
        self.random = torch.Generator().manual_seed(seed)
        self.free = torch.ones(len(widths), sum(rows * columns for rows, columns in self.shapes))
        for network, width in enumerate(widths):
            self.layers(self.free).output_weights[network, :, width:] = 0
        self.weights = (torch.rand(self.free.shape, generator=self.random) - 0.5) * self.free

    def layers(self, weights: Tensor) -> Layers:
        parts = weights.split([rows * columns for rows, columns in self.shapes], dim=1)
        return Layers(*(part.unflatten(1, shape) for part, shape in zip(parts, self.shapes, strict=True)))

    def errors(self, weights: Tensor, cases: TrainingTensors) -> Tensor:
        """Per network: half the squared error, summed over the outputs and averaged over the rows."""
        _, outputs = _forward(self.layers(weights), cases.inputs)
        return (outputs - cases.targets).square_().sum(dim=1).mean(dim=1) / 2

    def gradients(self, weights: Tensor, cases: TrainingTensors) -> Tensor:
        layers = self.layers(weights)
        hidden, outputs = _forward(layers, cases.inputs)
        at_outputs = (outputs - cases.targets) * outputs * (1 - outputs) / len(cases.inputs)
        at_hidden = (layers.output_weights.mT @ at_outputs).mul_(hidden).mul_(1 - hidden)
        parts = (
            at_hidden @ cases.inputs,
            at_hidden.sum(dim=2),
            at_outputs @ hidden.mT,
            at_outputs.sum(dim=2),
        )
        return torch.cat([part.flatten(1) for part in parts], dim=1)

    def backpropagate(self, training: TrainingTensors) -> None:
        velocity = torch.zeros_like(self.weights)
        for rate in np.linspace(*LEARNING_RATES, BACKPROPAGATION_STEPS).tolist():
            rows = torch.randint(len(training.inputs), (BATCH_ROWS,), generator=self.random)
            batch = TrainingTensors(training.inputs[rows], training.targets[:, rows])
            # The paper's rates are per case, and the gradient is a mean; the root keeps the noise alike.
            step = rate * BATCH_ROWS**0.5 * self.gradients(self.weights, batch) * self.free
            velocity = MOMENTUM * velocity - step
            self.weights += velocity

    def descend_conjugate_gradients(self, training: TrainingTensors, validation: TrainingTensors) -> None:
        """Train by Polak-Ribière. Each network keeps its best weights on `validation`, and stops early."""
        live, weights = torch.arange(len(self.weights)), self.weights.clone()
        best, stalled = self.errors(weights, validation), torch.zeros(len(weights))
        error, gradient = self.errors(weights, training), self.gradients(weights, training) * self.free
        direction, stride = -gradient, torch.ones(len(weights))
        for _ in range(CONJUGATE_EPOCHS):
            # The line search: the bottom of the parabola through the error, its slope and one trial.
            slope = (gradient * direction).sum(dim=1)
            trial = self.errors(weights + stride[:, None] * direction, training)
            curvature = ((trial - error - slope * stride) / stride**2).clamp_min(1e-20)
            stride = torch.minimum(-slope / (2 * curvature), 4 * stride).clamp(1e-6, 1e6)
            moved = weights + stride[:, None] * direction
            moved_error = self.errors(moved, training)
            better = moved_error < error
            weights, error = (
                torch.where(better[:, None], moved, weights),
                torch.where(better, moved_error, error),
            )
            stride = torch.where(better, stride, stride / 4)

            previous, gradient = gradient, self.gradients(weights, training) * self.free[live]
            carry = (gradient * (gradient - previous)).sum(dim=1) / previous.square().sum(dim=1).clamp_min(
                1e-30
            )
            direction = carry.clamp_min(0)[:, None] * direction - gradient
            direction = torch.where((gradient * direction).sum(dim=1, keepdim=True) < 0, direction, -gradient)

            checked = self.errors(weights, validation)
            self.weights[live[checked < best]] = weights[checked < best]
            stalled = torch.where(checked < IMPROVEMENT_RATIO * best - 1e-6, 0, stalled + 1)
            state = (live, weights, torch.minimum(best, checked), stalled, error, gradient, direction, stride)
            going = stalled < PATIENCE
            if not going.any():
                break
            live, weights, best, stalled, error, gradient, direction, stride = (part[going] for part in state)


def _forward(layers: Layers, inputs: Tensor) -> tuple[Tensor, Tensor]:
    hidden = (layers.hidden_weights.contiguous() @ inputs.T).add_(layers.hidden_bias).sigmoid_()
    return hidden, torch.baddbmm(layers.output_bias, layers.output_weights, hidden).sigmoid_()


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
            {name: _rms_and_accuracy(network, scores[of], y[of]) for name, of in rows.items()}
            for network in networks
        ]
        best = int(np.argmin([one["Validation"][0] for one in figures]))
        self.tables_.append(_topology_table(scores.shape[1], _output_count(y), figures, best, by_group))
        # Squared error cannot tell an output of 0.01 from one of 0.000001, so neither should a probability.
        floor = Affine(np.eye(len(self.classes_)), np.full(len(self.classes_), 0.01))
        return Chain((project, networks[best], floor, Temper()))

    def importance_sets(self, columns: Sequence[FeatureColumn]) -> dict[str, list[int]]:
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
        rule = (
            "The number that you chose."
            if self.components
            else "Those with an eigenvalue above 1 (Kaiser criterion)."
        )
        self.tables_ += [_variance_table(variances, loadings, names, rule), _leading_table(loadings, names)]
        return Chain((select, scale, Affine(loadings / variances[:count], np.zeros(count))))

    def _train_networks(
        self, scores: Matrix, y: NDArray[np.intp], training: NDArray[np.bool_], validation: NDArray[np.bool_]
    ) -> list[Step]:
        targets = np.eye(y.max() + 1)[y, -_output_count(y) :]
        batch = MlpBatch(scores.shape[1], HIDDEN_UNITS, targets.shape[1], self.seed)
        cases = TrainingTensors.of(scores[training], targets[training])
        batch.backpropagate(cases)
        batch.descend_conjugate_gradients(cases, TrainingTensors.of(scores[validation], targets[validation]))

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


def _output_count(y: NDArray[np.intp]) -> int:
    return 1 if y.max() == 1 else int(y.max()) + 1


def _rms_and_accuracy(network: Step, scores: Matrix, y: NDArray[np.intp]) -> tuple[float, float]:
    """The RMS error of the outputs, and the share of rows classified correctly."""
    if not len(y):
        return np.nan, np.nan
    outputs = network(scores)
    errors = outputs - np.eye(outputs.shape[1])[y]
    return np.sqrt(np.mean(errors**2)), np.mean(outputs.argmax(axis=1) == y)


def _variance_table(variances: Matrix, loadings: Matrix, names: Sequence[str], rule: str) -> RecipeTable:
    percent = 100 * variances / variances.sum()
    return {
        "title": "Principal components",
        "note": f"{rule} Calculated from the training kernels only.",
        "header": ["Component", "Eigenvalue", "Variance (%)", "Cumulative (%)", "Leading descriptor"],
        "rows": [
            [
                f"{i + 1}",
                f"{variances[i]:.2f}",
                f"{percent[i]:.2f}",
                f"{percent[: i + 1].sum():.2f}",
                column_title(TITLES, names[leader]),
            ]
            for i, leader in enumerate(np.abs(loadings).argmax(axis=0))
        ],
    }


def _leading_table(loadings: Matrix, names: Sequence[str]) -> RecipeTable:
    strengths = np.abs(loadings[:, 0])
    return {
        "title": "Leading descriptors",
        "note": "The measurements most strongly correlated with the first principal component.",
        "header": ["Descriptor", "Absolute correlation"],
        "rows": [
            [column_title(TITLES, names[i]), f"{strengths[i]:.3f}"]
            for i in np.argsort(-strengths)[:LEADING_DESCRIPTORS]
        ],
    }


def _topology_table(
    inputs: int, outputs: int, figures: Sequence[dict[str, tuple[float, float]]], best: int, by_group: bool
) -> RecipeTable:
    def cells(rms: float, accuracy: float) -> list[str]:
        return ["–", "–"] if np.isnan(rms) else [f"{rms:.4f}", f"{100 * accuracy:.1f}"]

    split = (
        "by group"
        if by_group
        else "by kernel, because there are too few groups. So these figures are better than you can expect "
        "in use"
    )
    return {
        "title": "Networks",
        "note": f"Kernels are split about 4:1:1 for training, validation and test, {split}. The network with "
        "the lowest validation error (RMS) is chosen.",
        "header": ["Topology", *(f"{name} {what}" for name in PARTS for what in ("RMS", "accuracy (%)"))],
        "rows": [
            [
                f"MLP {inputs}-{width}-{outputs}{' (chosen)' if index == best else ''}",
                *(cell for name in PARTS for cell in cells(*figures[index][name])),
            ]
            for index, width in enumerate(HIDDEN_UNITS)
        ],
    }
