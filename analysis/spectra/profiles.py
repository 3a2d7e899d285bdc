"""What a white or a dark reference holds, band by band, for a person to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.extraction import File, Source
from analysis.spectra.capture import open_role

MAX_PROFILE_LINES = 8


@dataclass(frozen=True)
class Profile:
    """A reference's counts by band, for a chart: the median, 5th and 95th percentile over its columns."""

    role: str
    wavelengths_nm: NDArray[np.float64] | None  # a reference's header may list none
    low: NDArray[np.float64]
    median: NDArray[np.float64]
    high: NDArray[np.float64]


def profiles_of(files: Sequence[File]) -> list[Profile]:
    """Return the profile of the white and of the dark reference among the files."""
    profiles = []
    for role in ("white", "dark"):
        if cube := open_role(Source(tuple(files)), role):
            lines = cube.values()[:: -(-cube.header.lines // MAX_PROFILE_LINES)]
            levels = np.percentile(lines.mean(axis=0, dtype=np.float64), (5, 50, 95), axis=0)
            profiles.append(Profile(role, cube.header.wavelengths_nm, *levels))
    return profiles
