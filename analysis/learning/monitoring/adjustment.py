"""Bias and slope correction: one more frozen step after a calibration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from analysis.errors import BadInputError
from analysis.learning.frozen import Matrix
from analysis.learning.model import Model
from analysis.learning.monitoring.control import run_tests
from analysis.learning.steps import Affine, Chain

_PLAUSIBLE_SLOPES = (0.5, 2.0)


def adjusted(model: Model, pairs: Mapping[str, Matrix], with_slope: bool) -> Model:
    """Return the model with a bias, and optionally slope, correction added as a final step.

    `pairs` has, by target, a row of measured values and one of predictions, on samples new to the model. Only
    a bias or slope that fails its test is corrected, since any other correction adds error.
    """
    (head,) = model.heads
    count = len(head.targets)
    slopes, offsets, widening = np.ones(count), np.zeros(count), np.ones(count)
    notes = []
    for figures in model.report["regression"]:
        if (name := figures["target"]) not in pairs:
            continue
        (measured, predicted), index = pairs[name], head.targets.index(name)
        tests = run_tests(measured, predicted, figures["secv"], figures["secv_freedom"])
        if with_slope and "slope" in tests.failed:
            if not _PLAUSIBLE_SLOPES[0] <= tests.slope <= _PLAUSIBLE_SLOPES[1]:
                raise BadInputError(
                    f"The slope for {name} is {tests.slope:.2f}: too far off to correct; retrain."
                )
            slopes[index] = tests.slope
        elif abs(tests.bias) <= tests.bias_limit:
            continue
        offsets[index] = measured.mean() - slopes[index] * predicted.mean()
        widening[index] = max(slopes[index], 1) * np.sqrt(1 + 1 / tests.n)
        notes.append(
            f"{name} was corrected on {tests.n} samples, to {slopes[index]:.3f} × prediction "
            f"{offsets[index]:+.3f}. The validation figures are from before that."
        )
    if not notes:
        tested = "bias and slope tests" if with_slope else "bias test"
        raise BadInputError(f"These samples pass the {tested}, so there is nothing to correct.")
    head = replace(
        head,
        predictor=Chain((head.predictor, Affine(np.diag(slopes), offsets))),
        margin=head.margin and Chain((head.margin, Affine(np.diag(widening), np.zeros(len(widening))))),
    )
    return replace(
        model, heads=(head,), report={**model.report, "findings": model.report["findings"] + notes}
    )
