"""Connected parts of the foreground, and the size of a typical kernel among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.patch import Patch

MIN_KERNEL_AREA_PX2 = 20
KERNELS_SAMPLED = 100  # enough to tell how the kernels of a picture look
MAX_ASPECT_RATIO = 12  # length over width: wild rice is about 10, a hair far more


class Piece:
    """A region without holes, held as the chain of its boundary pixels: (points, 2) as x, y."""

    def __init__(self, contour: NDArray[np.int32]) -> None:
        self.contour = contour
        self.hull = cv2.convexHull(contour)
        self.area = pixel_area(contour)
        self.hull_area = pixel_area(self.hull)
        self.width, self.length = rectangle_sides(self.hull)

    @staticmethod
    def all_in(mask: NDArray[np.uint8], x: int = 0, y: int = 0) -> list["Piece"]:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(x, y))
        return [Piece(np.asarray(contour, np.int32).reshape(-1, 2)) for contour in contours]

    @staticmethod
    def largest_in(mask: NDArray[np.uint8], x: int, y: int) -> "Piece":
        return max(Piece.all_in(mask, x, y), key=lambda piece: piece.area)

    @staticmethod
    def union(touching: Sequence["Piece"]) -> "Piece":
        x, y, width, height = cv2.boundingRect(np.concatenate([piece.hull for piece in touching]))
        mask = np.zeros((height, width), np.uint8)
        for piece in touching:
            cv2.fillPoly(mask, [piece.contour], 1, offset=(-x, -y))
        return Piece.largest_in(mask, x, y)

    @cached_property
    def box(self) -> Sequence[int]:
        """x, y, width and height."""
        return cv2.boundingRect(self.hull)

    @property
    def window(self) -> tuple[slice, slice]:
        x, y, width, height = self.box
        return slice(y, y + height), slice(x, x + width)

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        """1 on the piece, within its box."""
        x, y, width, height = self.box
        mask = np.zeros((height, width), np.uint8)
        cv2.fillPoly(mask, [self.contour], 1, offset=(-x, -y))
        return mask

    @property
    def patch(self) -> Patch:
        return Patch(self.box[0], self.box[1], self.mask.view(np.bool_))

    @property
    def solidity(self) -> float:
        return self.area / self.hull_area

    @property
    def is_rectangle(self) -> bool:
        """Whether it fills its bounding rectangle. An ellipse fills 79%, and no seed much more."""
        return self.area > 0.91 * self.width * self.length and self.width > 12

    def mean(self, plane: NDArray[np.uint8]) -> float:
        """The mean over the piece of an (h, w) plane of the whole picture."""
        return cv2.mean(plane[self.window], self.mask)[0]

    def touches(self, other: "Piece") -> bool:
        # Each point becomes one number, with y in the upper 32 bits.
        own, others = (piece.contour @ (1, 1 << 32) for piece in (self, other))
        return not set(own.tolist()).isdisjoint(
            (others[:, None] + (1, -1, 1 << 32, -1 << 32)).ravel().tolist()
        )

    def is_cut_off(self, shape: tuple[int, ...]) -> bool:
        """Whether the border of a picture of this shape cuts through the piece. Touching is not enough."""
        x, y, width, height = self.box
        if x > 0 and y > 0 and x + width < shape[1] and y + height < shape[0]:
            return False
        on_border = (self.contour == 0) | (self.contour == (shape[1] - 1, shape[0] - 1))
        return bool(on_border.sum() > 0.4 * self.width)


def pixel_area(polygon: cv2.typing.MatLike) -> float:
    """About how many pixels a polygon through pixel centres covers."""
    return cv2.contourArea(polygon) + 0.45 * cv2.arcLength(polygon, True) + 1


def rectangle_sides(hull: cv2.typing.MatLike) -> tuple[float, float]:
    """Width and length of the smallest rectangle around some pixels."""
    first, second = cv2.minAreaRect(hull)[1]
    return min(first, second) + 1, max(first, second) + 1


@dataclass(frozen=True)
class TypicalSize:
    """The size that most kernels of a picture have, in pixels."""

    area: float
    width: float
    length: float
    support: float  # grows with the number and size of the pieces that agree

    @staticmethod
    def among(pieces: Sequence[Piece]) -> "TypicalSize | None":
        """The commonest size of the kernel-shaped pieces; None if there are none."""
        plump = [
            (piece.area, piece.width, piece.length)
            for piece in pieces
            if piece.area >= MIN_KERNEL_AREA_PX2
            and piece.solidity > 0.88
            and 3 < piece.width > piece.length / MAX_ASPECT_RATIO
            and not piece.is_rectangle
        ]
        if not plump:
            return None
        sizes = np.array(sorted(plump))
        areas = sizes[:, 0]
        # Weighted by count, dust would win; weighted by area, a single paper label would.
        votes = np.append(0, np.cumsum(areas**0.75))
        starts, ends = np.searchsorted(areas, areas / 1.4), np.searchsorted(areas, areas * 1.4)
        support = (votes[ends] - votes[starts]) * (1 - 0.8 / (ends - starts))
        best = support.argmax()
        area, width, length = np.median(sizes[starts[best] : ends[best]], axis=0).tolist()
        return TypicalSize(area, width, length, float(support[best]))

    def resembles(self, piece: Piece) -> bool:
        return (
            0.55 < piece.area / self.area < 1.7
            and 0.65 < piece.width / self.width < 1.45
            and 0.65 < piece.length / self.length < 1.45
            and piece.solidity > 0.88
        )
