"""A small network for `auto`. In NumPy, since importing torch takes longer than training several."""

import numpy as np

from analysis.kernels.augmentation import Augmented
from analysis.learning.frozen import Step
from analysis.learning.steps import Activation, Affine, Chain, softmax

BATCH_ROWS = 128
LEARNING_RATE = 4e-3  # at first; it falls to 0
WEIGHT_DECAY = 1.5
MEAN_MEMORY, SQUARE_MEMORY = 0.9, 0.99


def train_network(data: Augmented, strength: float, classes: int, hidden_units: int, steps: int) -> Step:
    """Train one ReLU layer and a softmax, by AdamW on the cross-entropy.

    It is written in NumPy, since importing torch takes longer than training several such networks.
    """
    into, out = (
        data.rng.standard_normal(shape, np.float32) * 0.5 / shape[0] ** 0.5
        for shape in ((data.X.shape[1], hidden_units), (hidden_units, classes))
    )
    bias, out_bias = np.zeros(hidden_units, np.float32), np.zeros(classes, np.float32)
    moments = [(part, np.zeros_like(part), np.zeros_like(part)) for part in (into, bias, out, out_bias)]
    for step, (X, y) in enumerate(data.batches(steps, BATCH_ROWS, strength), 1):
        hidden = np.maximum(X @ into + bias, 0)
        at_outputs = softmax(hidden @ out + out_bias)
        at_outputs[np.arange(len(y)), y] -= 1
        at_hidden = (at_outputs @ out.T) * (hidden > 0)
        gradients = (X.T @ at_hidden, at_hidden.sum(axis=0), hidden.T @ at_outputs, at_outputs.sum(axis=0))

        rate = LEARNING_RATE * (1 - step / steps)
        unbiased_rate = rate * (1 - SQUARE_MEMORY**step) ** 0.5 / (1 - MEAN_MEMORY**step)
        for (part, mean, square), gradient in zip(moments, gradients, strict=True):
            mean += (1 - MEAN_MEMORY) * (gradient - mean)
            square += (1 - SQUARE_MEMORY) * (gradient * gradient - square)
            part -= unbiased_rate * mean / (np.sqrt(square) + 1e-6)
        into *= 1 - rate * WEIGHT_DECAY
        out *= 1 - rate * WEIGHT_DECAY
    first, second = Affine(into, bias.astype(float)), Affine(out, out_bias.astype(float))
    return Chain((first, Activation("relu"), second, Activation("softmax")))
