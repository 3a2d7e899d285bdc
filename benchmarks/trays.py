"""Trays of touching kernels with known outlines, composed from photographs of single wheat kernels."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.simulate.barley import SimulatedScan, Tray
from benchmarks.public_data import PUBLIC_DATA

BLACK_CLOTH_RGB = (14, 14, 16)
NOMINAL_DPI = 300


def compose_wheat_tray(
    count: int,
    seed: int,
    *,
    length_px: float = 80,
    slenderness: float = 1.0,
    spread_degrees: float = 180,
    overlap_px: float = 0,
) -> SimulatedScan:
    """Every kernel is pressed against another, with no shadow or seam to show where they meet.

    `slenderness` narrows the kernels, and a small `spread_degrees` lays them side by side.
    """
    rng = np.random.default_rng(seed)
    side = round(length_px * (0.82 * count / slenderness) ** 0.5)
    tray = Tray(rng, (side, side), gap_px=3)
    pixels = np.full((side, side, 3), BLACK_CLOTH_RGB, np.uint8)
    truth = np.zeros_like(tray.mask)
    heading = rng.uniform(0, 180)
    for index, kernel in zip(range(count), _wheat_kernels(rng), strict=False):
        angle = heading + rng.uniform(-spread_degrees, spread_degrees)
        photo, body = _posed(*kernel, length_px * rng.normal(1, 0.07), slenderness, angle)
        is_first = index < count // 25 + 1
        core = cv2.distanceTransform(body.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5) > overlap_px / 2
        top, left = tray.lay_apart(core) if is_first else tray.lay_against(core, int(rng.integers(index)))
        window = np.s_[top : top + body.shape[0], left : left + body.shape[1]]
        pixels[window][body], truth[window][body] = photo[body], index + 1
    seen = cv2.GaussianBlur(pixels, (0, 0), 0.7) + rng.normal(0, 2, pixels.shape)
    return SimulatedScan(
        pixels=seen.clip(0, 255).astype(np.uint8), dpi=NOMINAL_DPI, mask=truth, classes=("good",) * count
    )


def _wheat_kernels(rng: np.random.Generator) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.uint8]]]:
    """RGB crops with their masks. Some of the set's crops hold two kernels, and are passed over."""
    paths = sorted((PUBLIC_DATA / "kernels" / "wheat" / "grain").glob("*.jpg"))
    for index in rng.permutation(len(paths)):
        photo = np.asarray(cv2.imread(str(paths[index]), cv2.IMREAD_COLOR_RGB), np.uint8)
        lit = (photo.max(axis=2) > 40).astype(np.uint8)
        contour = max(cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
        width, length = sorted(cv2.minAreaRect(contour)[1])
        if length > 1.6 * width and cv2.contourArea(contour) > 0.93 * cv2.contourArea(
            cv2.convexHull(contour)
        ):
            yield photo, np.asarray(cv2.fillPoly(np.zeros_like(lit), [contour], 255), np.uint8)


def _posed(
    photo: NDArray[np.uint8], body: NDArray[np.uint8], length_px: float, slenderness: float, degrees: float
) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    points = np.argwhere(body)[:, ::-1]
    centre = points.mean(axis=0)
    frame = np.linalg.eigh(np.cov(points.T))[1].T  # across, then along
    scale = length_px / np.ptp(points @ frame[1])
    turn = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] @ np.diag((1 / slenderness, 1)) @ frame
    moved = (points - centre) @ turn.T
    matrix = np.column_stack((turn, 1 - moved.min(axis=0) - turn @ centre))
    size = np.ptp(moved, axis=0).astype(int) + 3
    posed_photo, posed_body = (cv2.warpAffine(layer, matrix, size.tolist()) for layer in (photo, body))
    return np.asarray(posed_photo, np.uint8), posed_body > 200
