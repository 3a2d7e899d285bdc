"""The spatial pyramid: a region, its 4 quarters and its 16 sixteenths, each with the same 55 features."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analysis.errors import BadInputError
from analysis.extraction import Region
from analysis.features import MM_PER_INCH, FeatureColumn, Features
from analysis.learning.domain_checks import resolution_finding

TILES_PER_SIDE = (1, 2, 4)
TILE_LEVELS = np.repeat([0, 1, 2], np.square(TILES_PER_SIDE))  # the level of each row of an extraction
TILE_COUNT = len(TILE_LEVELS)
# The paper's weights of 1/3 and 1/12 as whole numbers, so that a tie is exact. The whole region has no vote.
VOTE_WEIGHTS = np.array([0, 4, 1])[TILE_LEVELS]
VOTING_TILES = np.flatnonzero(VOTE_WEIGHTS)


def _colour_columns(*channels: FeatureColumn) -> list[FeatureColumn]:
    return [
        *(FeatureColumn(f"{one.name}_{figure}", one.unit) for one in channels for figure in ("mean", "sd")),
        *(column for one in channels for column in _histogram_columns(one.name)),
    ]


def _histogram_columns(channel: str) -> list[FeatureColumn]:
    return [FeatureColumn(f"{channel}_histogram_{figure}") for figure in ("sd", "kurtosis", "skewness")]


# In the order of the paper's Table 2.
COLUMNS = (
    *_colour_columns(FeatureColumn("hue", "deg"), FeatureColumn("saturation"), FeatureColumn("value")),
    *_colour_columns(FeatureColumn("lab_l"), FeatureColumn("lab_a"), FeatureColumn("lab_b")),
    *(FeatureColumn(f"intensity_{figure}") for figure in ("mean", "sd", "entropy")),
    *_histogram_columns("intensity"),
    *(FeatureColumn(f"lbp_{pattern}") for pattern in range(10)),
    *(
        FeatureColumn(f"glcm_{name}")
        for name in ("entropy", "inertia", "energy", "correlation", "homogeneity")
    ),
    *(FeatureColumn(f"fft_{name}") for name in ("energy", "entropy", "inertia", "homogeneity")),
)
CASE_COLUMNS = tuple(
    FeatureColumn(f"tile{tile}_{one.name}", one.unit) for tile in range(TILE_COUNT) for one in COLUMNS
)


def pyramid_tiles(region: Region) -> list[Region]:
    """The 21 tiles, level by level in reading order. Four tiles of the next level cover each exactly."""

    def spans(start: int, length: int, parts: int) -> list[tuple[int, int]]:
        return list(pairwise(start + length * part // parts for part in range(parts + 1)))

    return [
        Region(left, top, right - left, bottom - top)
        for parts in TILES_PER_SIDE
        for top, bottom in spans(region.y, region.height, parts)
        for left, right in spans(region.x, region.width, parts)
    ]


def build_flour_cases(extracted: Sequence[Features]) -> Features:
    """Return one case for each scan, with its 21 rows side by side. Scans must share a resolution."""
    if any(resolution_finding(extracted[0].mm_per_px, scan.mm_per_px) for scan in extracted):
        scales = sorted({scan.mm_per_px or 0 for scan in extracted})
        named = ", ".join(f"{MM_PER_INCH / scale:.0f} dpi" if scale else "unknown" for scale in scales)
        raise BadInputError(
            f"These scans have different resolutions ({named}), so they cannot be compared. Scan them at "
            "one resolution."
        )
    return Features.stack(extracted).rearranged(
        lambda rows: rows.reshape(-1, len(CASE_COLUMNS)), CASE_COLUMNS
    )
