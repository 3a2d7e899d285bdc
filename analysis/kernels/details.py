"""Descriptors beyond the paper's 65, for the default recipe. docs/descriptors.md defines them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from analysis.features import Column, Features
from analysis.imaging.patch import Patch
from analysis.kernels.outlines import Measures, fourier_outlines, measure_outlines
from analysis.kernels.surface import faces, measure_faces
from analysis.threads import in_threads

KERNELS_AT_ONCE = 64  # so that their discs fit the processor's cache


def with_details(features: Features, pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> Features:
    """Append outline and surface descriptors to `features`, which has a row per patch. They need no scale."""
    batches = [patches[start : start + KERNELS_AT_ONCE] for start in range(0, len(patches), KERNELS_AT_ONCE)]
    measured = in_threads(partial(_measure, pixels_bgr), batches)
    values = np.hstack([np.array(list(batch.values()), np.float32) for batch in measured]).T
    columns = (*features.columns, *map(Column, measured[0]))
    return Features(np.hstack([features.values, values]), columns, features.mm_per_px)


def _measure(pixels_bgr: NDArray[np.uint8], patches: Sequence[Patch]) -> Measures:
    series = fourier_outlines(patches)
    return measure_outlines(series) | measure_faces(faces(pixels_bgr, patches, series))
