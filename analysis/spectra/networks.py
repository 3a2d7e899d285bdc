"""Neural networks on spectra: one hidden layer (BPNN), or two convolutions and three dense layers (CNN).

Neighbouring bands are so alike that plain training takes thousands of epochs to reach the faint directions
where the chemistry is, and must then be stopped before it reaches the noise. Here the spectra are whitened,
so that every direction is learned at once, and blurred with fresh noise at each step. The noise acts as the
ridge penalty that cross-validation chose (Bishop, 1995), so training can run to its end.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from analysis.errors import BadInputError
from analysis.learning.estimator import targets_by_measured_rows
from analysis.learning.frozen import Step
from analysis.learning.steps import Activation, Affine, Chain, Join
from analysis.spectra.estimator import PretreatedRegressor
from analysis.spectra.ridge import Ridge
from analysis.spectra.steps import Convolve

HIDDEN_UNITS = 1024
_MIN_CNN_BANDS = 19
_BATCH_ROWS = 256
_MIN_SIGNAL_SHARE = 0.03  # a direction that the ridge penalty shrinks below this is left out


class Convolution(nn.Linear):
    """A 1-D convolution as one matrix product, as `Convolve` stores it. It is faster than `nn.Conv1d`."""

    def __init__(self, taps: int, channels: int, outputs: int, stride: int) -> None:
        super().__init__(taps * channels, outputs)
        self.channels, self.stride = channels, stride

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows.unfold(1, self.in_features, self.stride * self.channels)).flatten(1)


def bpnn_layers(inputs: int, targets: int) -> list[nn.Linear]:
    return [nn.Linear(inputs, HIDDEN_UNITS), nn.Linear(HIDDEN_UNITS, targets)]


def cnn_layers(bands: int, targets: int) -> list[nn.Linear]:
    if bands < _MIN_CNN_BANDS:
        raise BadInputError(f"A convolutional network needs {_MIN_CNN_BANDS} bands or more, not {bands}.")
    positions = (bands - _MIN_CNN_BANDS) // 6 + 1
    return [
        Convolution(taps=7, channels=1, outputs=8, stride=3),
        Convolution(taps=5, channels=8, outputs=8, stride=2),
        nn.Linear(positions * 8, 64),
        nn.Linear(64, 32),
        nn.Linear(32, targets),
    ]


class Bpnn(PretreatedRegressor):
    """A back-propagation neural network with one hidden layer."""

    shared = False  # whether one network serves all targets
    steps = 120
    learning_rate = 0.2
    gain = 0.5
    # Units start this far above ReLU's kink, so a network is linear until training moves them.
    headroom = 0.6

    def layers(self, inputs: int, targets: int) -> list[nn.Linear]:
        return bpnn_layers(inputs, targets)

    def arrangement(self, whitening: NDArray) -> NDArray:
        """Return the map from whitened directions to the network's inputs, (directions, inputs)."""
        return np.eye(whitening.shape[1])

    def regress(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        signal_ridge = Ridge.linear(X)
        penalties = np.empty(y.shape[1])
        for rows, targets in targets_by_measured_rows(y):
            ridge = signal_ridge if rows.all() else Ridge.linear(X[rows])
            penalties[targets] = ridge.tune(y[rows][:, targets], groups[rows])[0] * len(X) / rows.sum()
        tasks = [list(range(y.shape[1]))] if self.shared else [[target] for target in range(y.shape[1])]
        networks = []
        for task in tasks:
            kept = signal_ridge.shrinkage(np.exp(np.log(penalties[task]).mean(keepdims=True)))[:, 0]
            used = kept >= min(_MIN_SIGNAL_SHARE, kept.max())
            whitening = signal_ridge.rotation[:, used] * np.sqrt(kept[used] * len(X))
            arrangement = self.arrangement(whitening) / np.sqrt(used.sum())
            rows = np.isfinite(y[:, task]).any(axis=1)
            layers = self._train(X[rows] @ whitening, np.sqrt(1 - kept[used]), arrangement, y[rows][:, task])
            view = (
                Affine(whitening, np.zeros(used.sum())),
                Affine(arrangement, np.zeros(arrangement.shape[1])),
            )
            networks.append(Chain((*view, *self._frozen(layers))))
            for target in task:
                self.choices_[target] = f"{used.sum()} spectral directions"
        return Join(tuple(networks))

    def _train(self, signal: NDArray, noise: NDArray, arrangement: NDArray, y: NDArray) -> list[nn.Linear]:
        scores, blur, layout, values = (torch.tensor(a).float() for a in (signal, noise, arrangement, y))
        random = torch.Generator().manual_seed(self.seed)
        layers = self.layers(arrangement.shape[1], y.shape[1])
        rates = []
        for layer in layers:
            nn.init.zeros_(layer.bias)
            last = layer is layers[-1]
            spread = (0.01 if last else self.gain if layer is layers[0] else 1) / layer.in_features**0.5
            nn.init.orthogonal_(layer.weight, generator=random)
            layer.weight.data *= spread / layer.weight.data.square().mean().sqrt()
            rates.append(self.learning_rate * (4 / layer.in_features if last else layer.in_features**-0.5))
        optimiser = torch.optim.Adam(
            [{"params": layer.parameters()} for layer in layers], betas=(0.8, 0.99), fused=True
        )
        steps = round(self.steps * max(1, len(y) / _BATCH_ROWS) ** 0.5)
        for step in range(steps):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min((step + 1) / 10, 1, 1.5 * (1 - step / steps))
            batch = torch.randperm(len(y), generator=random)[:_BATCH_ROWS]
            rows = (scores[batch] + blur * torch.randn(len(batch), len(blur), generator=random)) @ layout
            for layer in layers[:-1]:
                rows = nn.functional.threshold(layer(rows), -self.headroom, -self.headroom)
            optimiser.zero_grad()
            (layers[-1](rows) - values[batch]).nan_to_num().square().mean().backward()
            optimiser.step()
        return layers

    def _frozen(self, layers: list[nn.Linear]) -> Iterator[Step]:
        """Yield the layers as steps with plain ReLUs.

        max(x, -h) is ReLU(x + h) - h, and both shifts move into the biases.
        """
        for layer in layers:
            weights, bias = (tensor.detach().double().numpy() for tensor in (layer.weight.T, layer.bias))
            if layer is not layers[0]:
                yield Activation("relu")
                bias = bias - self.headroom * weights.sum(axis=0)
            if layer is not layers[-1]:
                bias = bias + self.headroom
            if isinstance(layer, Convolution):
                yield Convolve(weights.reshape(-1, layer.channels, len(bias)), bias, layer.stride)
            else:
                yield Affine(weights, bias)


class BpnnMulti(Bpnn):
    shared = True


class Cnn(Bpnn):
    steps = 150
    learning_rate = 0.025
    gain = 0.3
    headroom = 4.5

    def layers(self, inputs: int, targets: int) -> list[nn.Linear]:
        return cnn_layers(inputs, targets)

    def arrangement(self, whitening: NDArray) -> NDArray:
        """Map the directions back onto the wavelengths, so that a convolution sees neighbouring bands."""
        return (whitening / np.sqrt(np.square(whitening).mean(axis=0))).T


class CnnMulti(Cnn):
    shared = True
