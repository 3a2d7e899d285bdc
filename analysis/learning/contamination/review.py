"""The order in which a person reviews a sample's kernels, and which labels make up the random audit.

Every kernel has a random key that never changes, and the audit goes through the kernels in the order of their
keys. Any prefix of that order is a random sample, wherever the person stops.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

AUDIT_KERNELS = 300  # for a sample, over all its fractions
DOUBTFUL_BELOW = 0.8  # a kernel predicted sound with a lower probability is also offered for review


class ReviewQueue(NamedTuple):
    kernels: NDArray[np.intp]  # indices of the unlabelled kernels, the first to offer first
    blind: NDArray[np.bool_]  # for each of those: an audit pick, to be shown without the prediction


def audit_mask(keys: ArrayLike, labelled: ArrayLike) -> NDArray[np.bool_]:
    """Return a mask of the labels that count as the audit: those with keys below every unlabelled kernel's.

    A skipped pick ends the audit until it is labelled, because people skip the hard ones. A kernel labelled
    for another reason counts once the audit reaches it: leaving it out would hide defects.
    """
    keys, waiting = np.asarray(keys), ~np.asarray(labelled, bool)
    return keys < keys[waiting].min() if waiting.any() else ~waiting


def review_order(
    keys: ArrayLike, labelled: ArrayLike, flagged: ArrayLike | None = None, certainty: ArrayLike | None = None
) -> ReviewQueue:
    """Return the unlabelled kernels in the order in which to review them.

    Flagged and then doubtful kernels come first, least certain first, alternating with audit picks. The
    remaining audit picks follow.

    `flagged` marks the kernels predicted to be a defect or, when reviewing for one limit, one of that limit's
    classes. `certainty` is the probability of each prediction. Without a model, the whole queue is the audit.
    """
    waiting = ~np.asarray(labelled, bool)
    flagged = np.zeros_like(waiting) if flagged is None else np.asarray(flagged, bool)
    certainty = np.ones(len(waiting)) if certainty is None else np.asarray(certainty, float)
    by_key = np.argsort(keys, kind="stable")
    blind = np.ones_like(waiting)
    beyond_audit = by_key[AUDIT_KERNELS:]
    blind[beyond_audit] = ~(flagged | (certainty < DOUBTFUL_BELOW))[beyond_audit]

    by_doubt = np.lexsort((certainty, ~flagged))
    targeted = by_doubt[(waiting & ~blind)[by_doubt]]
    picks = by_key[(waiting & blind)[by_key]]
    turns = np.concatenate([np.arange(len(targeted)), np.arange(len(picks), dtype=float)])
    # Once the audit is long enough, targeted kernels no longer wait for it.
    turns[len(targeted) + waiting[by_key[:AUDIT_KERNELS]].sum() :] = np.inf
    kernels = np.concatenate([targeted, picks])[np.argsort(turns, kind="stable")]
    return ReviewQueue(kernels, blind[kernels])


def audit_keys(scan_id: int, positions: NDArray[np.int32]) -> NDArray[np.uint64]:
    """A fixed random key for each position in a scan, by SplitMix64's mixing function."""
    x, y = positions.astype(np.uint64).T
    key = (x << 20 | y) + np.uint64(scan_id * 0x9E3779B97F4A7C15 % 2**64)
    key = (key ^ key >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> 27) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> 31
