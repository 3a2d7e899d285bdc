"""Logistic networks with one hidden layer, many trained at once as one batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from analysis.learning.frozen import Matrix

BACKPROPAGATION_STEPS = 1000
BATCH_ROWS = 32
LEARNING_RATES = (0.2, 0.1)  # first and last
MOMENTUM = 0.4
CONJUGATE_EPOCHS = 600
PATIENCE = 20  # epochs in which the validation error may fail to fall
REAL_GAIN = 0.999  # an error above this share of the best does not count as an improvement


class Cases(NamedTuple):
    """Inputs and target outputs, as float32 tensors."""

    inputs: Tensor  # (rows, inputs)
    targets: Tensor  # (outputs, rows)

    @staticmethod
    def of(inputs: Matrix, targets: Matrix) -> "Cases":
        return Cases(
            torch.tensor(inputs, dtype=torch.float32), torch.tensor(targets.T.copy(), dtype=torch.float32)
        )


class Layers(NamedTuple):
    """The weights of a batch of networks. Narrow ones are padded with units that feed no output."""

    hidden_weights: Tensor  # (networks, hidden, inputs)
    hidden_bias: Tensor  # (networks, hidden, 1)
    output_weights: Tensor  # (networks, outputs, hidden)
    output_bias: Tensor  # (networks, outputs, 1)


class Perceptrons:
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

    def errors(self, weights: Tensor, cases: Cases) -> Tensor:
        """Per network: half the squared error, summed over the outputs and averaged over the rows."""
        _, outputs = _forward(self.layers(weights), cases.inputs)
        return (outputs - cases.targets).square_().sum(dim=1).mean(dim=1) / 2

    def gradients(self, weights: Tensor, cases: Cases) -> Tensor:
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

    def backpropagate(self, training: Cases) -> None:
        velocity = torch.zeros_like(self.weights)
        for rate in np.linspace(*LEARNING_RATES, BACKPROPAGATION_STEPS).tolist():
            rows = torch.randint(len(training.inputs), (BATCH_ROWS,), generator=self.random)
            batch = Cases(training.inputs[rows], training.targets[:, rows])
            # The paper's rates are per case, and the gradient is a mean; the root keeps the noise alike.
            step = rate * BATCH_ROWS**0.5 * self.gradients(self.weights, batch) * self.free
            velocity = MOMENTUM * velocity - step
            self.weights += velocity

    def descend_conjugate_gradients(self, training: Cases, validation: Cases) -> None:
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
            stalled = torch.where(checked < REAL_GAIN * best - 1e-6, 0, stalled + 1)
            state = (live, weights, torch.minimum(best, checked), stalled, error, gradient, direction, stride)
            going = stalled < PATIENCE
            if not going.any():
                break
            live, weights, best, stalled, error, gradient, direction, stride = (part[going] for part in state)


def _forward(layers: Layers, inputs: Tensor) -> tuple[Tensor, Tensor]:
    hidden = (layers.hidden_weights.contiguous() @ inputs.T).add_(layers.hidden_bias).sigmoid_()
    return hidden, torch.baddbmm(layers.output_bias, layers.output_weights, hidden).sigmoid_()
