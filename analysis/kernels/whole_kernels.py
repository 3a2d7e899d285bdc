"""Find the length of a sample's whole kernels, by which head kernels are told from brokens."""

import numpy as np
from numpy.typing import NDArray

from analysis.features import Features

Values = NDArray[np.float64]

HEAD_LENGTH = 0.75  # as a share of the reference length
WHOLE_REACH = 0.15  # whole kernels lie within this share of their mean length
LENGTH_STEP = 0.01  # of the logarithm
WIDTH_REACH = 0.3
# What a longer group needs to count as the whole kernels. The shares are of the sample's mass.
MIN_WHOLE_KERNELS = 5
MIN_WHOLE_SHARE = 0.03  # if the shorter pieces look broken
MIN_SHARE_TO_OUTRANK = 0.3  # if they do not

# A broken has one round end and one cut end, so its outline is lopsided and somewhat triangular.
MAX_END_ASYMMETRY = 0.04
MAX_TRIANGULARITY = 0.048
MAX_LENGTH_SPREAD = 0.2  # the interquartile range of the logarithm


def find_whole_length(features: Features, weights: Values) -> float | None:
    """Return the mean length of the whole kernels, or None if all look broken.

    They are those near the length that holds the most mass, unless a much longer group of the same width
    shows those to be brokens. `weights`, shape (rows,), says how many kernels each row stands for.
    """
    lengths, widths = features.column("length").astype(float), features.column("width")
    masses = weights * features.column("area")
    group = _densest_group(lengths, masses)
    whole = None if _look_broken(features, group) else group
    as_wide = np.abs(widths / np.median(widths[group]) - 1) < WIDTH_REACH
    while (longer := as_wide & (HEAD_LENGTH * lengths > lengths[group].mean())).sum() >= MIN_WHOLE_KERNELS:
        group = _densest_group(lengths, masses * longer)
        needed = MIN_WHOLE_SHARE if whole is None else MIN_SHARE_TO_OUTRANK
        if masses[group].sum() >= needed * masses.sum() and not _look_broken(features, group):
            whole = group
    return None if whole is None else float(np.average(lengths[whole], weights=weights[whole]))


def _densest_group(lengths: Values, masses: Values) -> NDArray[np.bool_]:
    """Mark the objects near the mode of length, weighted by mass."""
    # A stone or a few kernels in one outline must not outweigh the kernels of a small sample.
    masses = np.minimum(masses, np.percentile(masses[masses > 0], 75))
    steps = np.round(np.log(lengths / lengths.min()) / LENGTH_STEP).astype(int)
    places = np.unique(steps)
    closeness = np.exp(-0.5 * ((places[:, None] - places) * LENGTH_STEP / (WHOLE_REACH / 2)) ** 2)
    mode = places[np.argmax(closeness @ np.bincount(steps, masses)[places])]
    return np.abs(lengths / lengths[steps == mode].mean() - 1) <= WHOLE_REACH


def _look_broken(features: Features, group: NDArray[np.bool_]) -> bool:
    """Whether most of the group have a cut end. Pointed seeds are lopsided too, but alike in length."""
    asymmetry, triangularity = (
        np.median(features.column(name)[group]) for name in ("outline_end_asymmetry", "outline_wave_3")
    )
    spread = np.ptp(np.percentile(np.log(features.column("length")), [25, 75]))
    is_lopsided = asymmetry > MAX_END_ASYMMETRY and spread > MAX_LENGTH_SPREAD
    return bool(triangularity > MAX_TRIANGULARITY or is_lopsided)
