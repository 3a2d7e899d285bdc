"""A model's audit: kernels that the program draws with known chances, and that a person labels blind.

Each sample gives a few picks and some give more. Pooled, they update the model's recall, and show when it
has begun to miss defects.
"""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.recall import AuditedDefect, Scores, Vector

USUAL_PICKS = 10
LONG_AUDIT_RATE = 0.15  # of the samples; rarer and longer is as sensitive, and holds up fewer trucks
LONG_AUDIT_SHARE = 0.11  # of such a sample's kernels, after the first `SMALL_PORTION`
SMALL_PORTION = 200
MAX_PICKS = 250
CLEAN_BELOW = 0.005  # a sample with a smaller share of suspects has too little to miss for a long audit
FAVOURED_SHARE = 0.05  # the kernels with the highest scores, and the oddest
FAVOUR = 3.0  # how many times likelier those are to be drawn

POOLED_SAMPLES = 100  # the latest audits, which update the recall

# The share of defects that score like sound kernels, beyond those that did so in validation.
TOLERATED_SHARE, FAILING_SHARE = 0.07, 0.5
SUSPENSION_LIMIT = 2.5  # of the CUSUM of log likelihood ratios
MAX_SAMPLE_EVIDENCE = 2 / 3  # of that limit, so that one unusual lot cannot suspend a model


class Audit(NamedTuple):
    picks: NDArray[np.intp]  # indices of the kernels
    weights: Vector  # for each pick: inversely proportional to its chance of being drawn, and at most 1


class AuditOutcome(NamedTuple):
    defects: list[AuditedDefect]
    evidence: float  # that the model misses half the defects; a sum of 1 over samples suspends it


def draw_audit(sample_number: int, keys: NDArray[np.uint64], scores: Scores, oddness: Vector) -> Audit:
    """Draw a sample's picks among the predicted kernels, by sequential Poisson sampling on their `keys`.

    The draw does not depend on any label, so it stays the same throughout a review.
    """
    rows = np.flatnonzero(scores.predicted)
    if not len(rows):
        return Audit(rows, np.empty(0))
    suspicion = scores.of(scores.record.known)[rows]
    # Multiples of the golden ratio spread long audits evenly, whatever the pattern of sample numbers.
    is_long = (
        sample_number * (sqrt(5) - 1) / 2 % 1 < LONG_AUDIT_RATE and np.mean(suspicion > 0.5) >= CLEAN_BELOW
    )
    size = np.clip(ceil(is_long * LONG_AUDIT_SHARE * (len(rows) - SMALL_PORTION)), USUAL_PICKS, MAX_PICKS)
    favoured = [values > np.quantile(values, 1 - FAVOURED_SHARE) for values in (suspicion, oddness[rows])]
    weights = np.where(np.any(favoured, axis=0), 1 / FAVOUR, 1.0)
    drawn = np.argsort(keys[rows] * weights, kind="stable")[:size]
    return Audit(rows[drawn], weights[drawn])


def audit_outcome(audit: Audit, scores: Scores, labels: NDArray[np.integer]) -> AuditOutcome:
    """Return what a finished audit says about the model. Only the picks' labels are read."""
    record = scores.record
    defects = [
        AuditedDefect(output, weight, scores.probabilities[pick].tolist())
        for pick, weight in zip(audit.picks, audit.weights.tolist(), strict=True)
        for output in record.outputs([labels[pick]])
    ]
    # Given that a pick is a defect, its score tells the two models apart, whatever the sample's share.
    ratios = record.sound_likelihood_ratios([defect.probabilities for defect in defects])
    failing, healthy = (1 - hidden + hidden * ratios for hidden in (FAILING_SHARE, TOLERATED_SHARE))
    evidence = np.log(failing / healthy) @ [defect.weight for defect in defects] / SUSPENSION_LIMIT
    return AuditOutcome(defects, min(float(evidence), MAX_SAMPLE_EVIDENCE))
