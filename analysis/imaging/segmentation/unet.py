"""Run the U-Net that marks kernels in a picture. `training.py` makes its weights."""

from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.parallel import map_in_threads

WEIGHTS = Path(__file__).with_name("unet.onnx")
WORKING_WIDTH_PX = 15  # the network is most accurate on kernels of this width
STRIDE_PX = 16  # the sides of its input are multiples of this
MAX_TILE_PX = 960
MAX_LOGIT = 12
TILE_MARGIN_PX = 32  # context around a tile
BLANK_CONTRAST = 8  # a block whose grey levels span less than this holds no outline

_idle_networks: SimpleQueue[cv2.dnn.Net] = SimpleQueue()  # a network serves one thread at a time


class Maps(NamedTuple):
    """What the network says of each pixel. Each is (h, w); only `cover` means anything outside objects."""

    cover: NDArray[np.float32]  # the share of the pixel that shows an object
    depth: NDArray[np.float32]  # 0 at an object's outline, 1 along its middle
    width_px: NDArray[np.float32]  # of the object; estimated from 3 to 75 px
    hidden: NDArray[np.float32]  # the probability that the object lies partly under another


def predict_maps(picture: NDArray[np.uint8], flips: int = 1) -> Maps:
    """Run the network on a (h, w, 3) BGR picture. With 2 or 4 `flips`, average over its mirror images."""
    logits = _predict_logits(picture)
    for rows, columns in ((-1, -1), (1, -1), (-1, 1))[: flips - 1]:
        logits += _predict_logits(np.ascontiguousarray(picture[::rows, ::columns]))[:, ::rows, ::columns]
    cover, depth, log_width, hidden = logits / np.float32(flips)
    return Maps(_sigmoid(cover), _sigmoid(depth), WORKING_WIDTH_PX * np.exp2(log_width), _sigmoid(hidden))


def _predict_logits(picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The four maps as (4, h, w), computed a tile at a time and without the blank parts."""
    height, width = picture.shape[:2]
    logits = np.full((4, height, width), -MAX_LOGIT, np.float32)

    def run(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        top, left = max(rows.start - TILE_MARGIN_PX, 0), max(columns.start - TILE_MARGIN_PX, 0)
        output = _forward(picture[top : rows.stop + TILE_MARGIN_PX, left : columns.stop + TILE_MARGIN_PX])
        logits[:, rows, columns] = output[
            :, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]

    map_in_threads(run, _tiles(picture))
    return logits.clip(-MAX_LOGIT, MAX_LOGIT, out=logits)


def _tiles(picture: NDArray[np.uint8]) -> list[tuple[slice, slice]]:
    """Equal tiles that cover the picture, each cut down to the part of it that is not blank."""
    height, width = picture.shape[:2]
    if max(height, width) <= 8 * STRIDE_PX:
        return [(slice(0, height), slice(0, width))]
    contrast = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    marked = cv2.bitwise_not(cv2.inRange(contrast, (0, 0, 0), (BLANK_CONTRAST,) * 3))
    tile_height, tile_width = (_round_up(side / np.ceil(side / MAX_TILE_PX)) for side in (height, width))
    tiles = []
    for top in range(0, height, tile_height):
        for left in range(0, width, tile_width):
            x, y, columns, rows = cv2.boundingRect(marked[top : top + tile_height, left : left + tile_width])
            if columns:
                tiles.append(
                    (
                        slice(top + y - y % STRIDE_PX, min(top + _round_up(y + rows), height)),
                        slice(left + x - x % STRIDE_PX, min(left + _round_up(x + columns), width)),
                    )
                )
    return tiles


def _forward(picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The four maps' logits as (4, h, w), with h and w rounded up to the stride."""
    height, width = picture.shape[:2]
    blob = np.zeros((1, 4, _round_up(height), _round_up(width)), np.float32)
    blob[0, :3, :height, :width] = picture.transpose(2, 0, 1) * np.float32(4 / 255) - 2
    blob[0, 3, :height, :width] = 1  # tells the picture from its padding
    try:
        network = _idle_networks.get_nowait()
    except Empty:
        network = cv2.dnn.readNetFromONNX(np.fromfile(WEIGHTS, np.uint8))
    network.setInput(blob)
    blocks = np.asarray(network.forward(), np.float32)[0]  # each map as the four pixels of 2 × 2 blocks
    logits = blocks.reshape(4, 2, 2, *blocks.shape[1:]).transpose(0, 3, 1, 4, 2).reshape(blob.shape[1:])
    _idle_networks.put(network)
    return logits


def _round_up(length_px: float) -> int:
    return int(np.ceil(length_px / STRIDE_PX)) * STRIDE_PX


def _sigmoid(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return 1 / (1 + np.exp(-logits))
