"""Laying objects on the scanner's glass, apart or against each other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError

Corner = tuple[int, int]  # row and column of an object's top-left corner

ATTEMPTS = 60
PLACES_PER_ATTEMPT = 64
PROBES = 40


class Tray:
    """Places objects on the scanner's glass, apart or touching, and records them in a label mask."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int], gap_px: int) -> None:
        self.rng = rng
        self.gap_px = gap_px
        self.mask = np.zeros(shape, np.uint16)
        self.centres: list[NDArray[np.float64]] = []

    def lay_apart(self, body: NDArray[np.bool_]) -> Corner:
        """Place a body at a random spot that is at least `gap_px` from every other."""
        gap = self.gap_px
        padded = cv2.copyMakeBorder(body.view(np.uint8), gap, gap, gap, gap, cv2.BORDER_CONSTANT)
        clearing = cv2.dilate(padded, np.ones((2 * gap + 1, 2 * gap + 1), np.uint8)).astype(bool)
        room = np.subtract(self.mask.shape, clearing.shape)
        for _ in range(ATTEMPTS):
            corners = (self.rng.random((PLACES_PER_ATTEMPT, 2)) * room).astype(int)
            free = self._first_free(clearing, corners)
            if free is not None:
                return self._lay(body, corners[free] + gap)
        raise BadInputError(f"Only {len(self.centres)} objects fit on this scan: make it larger.")

    def lay_against(self, body: NDArray[np.bool_], neighbour: int) -> Corner:
        """Slide the body out from under a neighbour until it is free, then press it back by a pixel."""
        steps = np.arange(3 * max(body.shape))[:, None]
        for attempt in range(ATTEMPTS):
            if attempt > 5:  # that neighbour is hemmed in
                neighbour = int(self.rng.integers(len(self.centres)))
            angle = self.rng.uniform(0, 2 * np.pi)
            start = self.centres[neighbour] - np.divide(body.shape, 2)
            corners = (start + steps * (np.sin(angle), np.cos(angle))).astype(int)
            free = self._first_free(body, corners)
            if free and self._on_glass(body, corners[free - 1]):
                return self._lay(body, corners[free - 1])
        return self.lay_apart(body)

    def _on_glass(self, body: NDArray[np.bool_], corners: NDArray[np.int_]) -> NDArray[np.bool_]:
        last = np.subtract(self.mask.shape, body.shape) - self.gap_px
        return np.asarray(((corners >= self.gap_px) & (corners <= last)).all(axis=-1))

    def _first_free(self, body: NDArray[np.bool_], corners: NDArray[np.int_]) -> int | None:
        # A few of the body's pixels rule out most places at once; the rest are checked in full.
        pixels = np.flatnonzero(body)
        rows, columns = np.divmod(pixels[:: len(pixels) // PROBES + 1], body.shape[1])
        places = np.flatnonzero(self._on_glass(body, corners))
        blocked = self.mask[corners[places, :1] + rows, corners[places, 1:] + columns].any(axis=1)
        for place in places[~blocked]:
            if not self._under(body, corners[place])[body].any():
                return int(place)
        return None

    def _under(self, body: NDArray[np.bool_], corner: NDArray[np.int_]) -> NDArray[np.uint16]:
        return self.mask[corner[0] : corner[0] + body.shape[0], corner[1] : corner[1] + body.shape[1]]

    def _lay(self, body: NDArray[np.bool_], corner: NDArray[np.int_]) -> Corner:
        self.centres.append(corner + np.array(body.shape, float) / 2)
        self._under(body, corner)[body] = len(self.centres)
        return int(corner[0]), int(corner[1])
