"""Train the network that finds kernels, on drawn scenes only, and write its weights as an ONNX file.

    python -m analysis.imaging.segmentation.training

It needs the package `onnx`, and about 35 minutes on one core with bfloat16 instructions. Every random choice
is seeded. Sums in bfloat16 differ between processors, so another machine gives
weights that are as good but not the same bytes.
"""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from analysis.imaging.segmentation.quantisation import Graph, Value
from analysis.imaging.segmentation.unet import WEIGHTS, WORKING_WIDTH_PX
from analysis.simulate.scenes.random import blur, chance, log_uniform
from analysis.simulate.scenes.scene import Scene, simulate_scene

SEED = 0
STEPS = 21_000
SCENE_PX = 128
BATCH = 12
NEW_SCENES_PER_STEP = 1  # so each scene is seen about twelve times, turned and recoloured
POOL = 5000
CALIBRATION_BATCHES = 10
CHANNELS = (32, 48, 64, 80)  # at 1/2, 1/4, 1/8 and 1/16 of the picture's resolution
HIDDEN_SHARE = 0.15  # an object with more than this under others counts as hidden
MUON_RATE, ADAM_RATE = 0.006, 0.002


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Maps (n, 4, h, w) to (n, 16, h / 2, w / 2): four maps, each as the four pixels of a 2 × 2 block."""

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = CHANNELS
        self.down = nn.ModuleList(
            (
                nn.Sequential(_conv(4, a, 4, 2), _conv(a, a)),
                nn.Sequential(_conv(a, b, 2, 2), _conv(b, b)),
                nn.Sequential(_conv(b, c, 2, 2), _conv(c, c), _conv(c, c)),
                nn.Sequential(_conv(c, d, 2, 2), _conv(d, d), _conv(d, d)),
            )
        )
        self.narrow = nn.ModuleList((nn.Conv2d(d, c, 1), nn.Conv2d(c, b, 1), nn.Conv2d(b, a, 1)))
        self.up = nn.ModuleList((_conv(c, c), nn.Sequential(_conv(b, b), _conv(b, b)), _conv(a, a)))
        self.head = nn.Conv2d(a, 16, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            skips.append(x := down(x))
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(skip + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)


def make_example(rng: Generator) -> NDArray[np.float16]:
    """(size, size, 9): the four inputs, the four maps to learn, and each pixel's weight in the loss."""
    # Most scenes are at the working scale. The others teach the network to estimate any scale.
    is_usual = chance(rng, 0.75)
    widths = (0.68, 1.45) if is_usual else (0.17, 0.68) if chance(rng, 0.68) else (1.45, 5)
    scene = simulate_scene(rng, SCENE_PX, WORKING_WIDTH_PX * log_uniform(rng, *widths))
    log_widths = np.log2(np.r_[1, scene.widths_px.clip(1)] / WORKING_WIDTH_PX)
    is_hidden = np.r_[False, scene.hidden_shares > HIDDEN_SHARE]
    maps = scene.cover, _relative_depth(scene.labels), log_widths[scene.labels], is_hidden[scene.labels]
    weight = _pixel_weights(scene.labels) if is_usual else np.full_like(scene.cover, 0.7)
    return np.dstack((scene.pixels / 255, _picture_area(rng, scene), *maps, weight)).astype(np.float16)


def _relative_depth(labels: NDArray[np.int32]) -> NDArray[np.float32]:
    """Each pixel's distance to its object's edge, over the largest such distance in that object."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    interior = (labels > 0) & (cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, cross) == 0)
    distance = cv2.distanceTransform(interior.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    distance = (distance.clip(0, SCENE_PX) + 0.5) * (labels > 0)
    deepest = np.full(labels.max() + 1, 0.5, np.float32)
    np.maximum.at(deepest, labels.ravel(), distance.ravel())
    return np.asarray(distance / deepest[labels], np.float32)


def _pixel_weights(labels: NDArray[np.int32]) -> NDArray[np.float32]:
    """Weight the seams between objects most, and the objects of a sparse scene more than its background."""
    square, is_object = np.ones((3, 3), np.uint8), labels > 0
    highest = cv2.dilate(labels.astype(np.float32), square)
    lowest = cv2.erode(np.where(is_object, labels, 1e6).astype(np.float32), square)
    seams = blur((is_object & (lowest != highest)).astype(np.float32), 1.2)
    near = cv2.dilate(is_object.view(np.uint8), square, iterations=3)
    return np.asarray(1 + 12 * seams + near * np.clip(0.35 / (near.mean() + 0.01) - 0.5, 0, 2), np.float32)


def _picture_area(rng: Generator, scene: Scene) -> NDArray[np.bool_]:
    """Which pixels are in the picture. The rest is padding, as around a small picture or a tight crop."""
    inside = np.ones((SCENE_PX, SCENE_PX), np.bool_)
    if chance(rng, 0.13) and scene.labels.any():  # crops of single objects, with padding between them
        inside[:] = False
        for label in rng.permutation(np.unique(scene.labels)[1:])[:30]:
            x, y, width, height = cv2.boundingRect((scene.labels == label).view(np.uint8))
            left, top, right, bottom = (rng.random(4) * rng.choice((1.5, 4, 12))).astype(int)
            top, left, bottom, right = (
                max(y - top, 0),
                max(x - left, 0),
                y + height + bottom,
                x + width + right,
            )
            if not inside[max(top - 6, 0) : bottom + 6, max(left - 6, 0) : right + 6].any():
                inside[top:bottom, left:right] = True
    elif chance(rng, 0.15):
        inside[SCENE_PX - rng.integers(32) :] = inside[:, SCENE_PX - rng.integers(32) :] = False
    return inside


def batches(rng: Generator) -> Iterator[Tensor]:
    """Endless (BATCH, 9, size, size) batches from a pool of examples that is renewed as it is used."""
    pool = [make_example(rng) for _ in range(50 * BATCH)]
    while True:
        pool += [make_example(rng) for _ in range(NEW_SCENES_PER_STEP)]
        del pool[:-POOL]
        batch = torch.from_numpy(
            np.stack([pool[index] for index in rng.integers(len(pool), size=BATCH)])
        ).float()
        batch = batch.flip([axis for axis in (1, 2) if chance(rng, 0.5)])
        batch = (batch.transpose(1, 2) if chance(rng, 0.5) else batch).contiguous()
        gamma, gain = (
            torch.exp(0.15 * torch.randn(BATCH, 1, 1, 1)),
            torch.exp(0.12 * torch.randn(BATCH, 1, 1, 1)),
        )
        colours = (batch[..., :3] ** gamma * gain * torch.exp(0.05 * torch.randn(BATCH, 1, 1, 3))).clamp(
            max=1
        )
        batch[..., :3] = (colours - 0.5) * 4 * batch[..., 3:4]
        yield batch.permute(0, 3, 1, 2)


def loss_of(output: Tensor, batch: Tensor) -> Tensor:
    cover, depth, log_width, hidden = functional.pixel_shuffle(output.float(), 2).contiguous().unbind(1)
    inside, true_cover, true_depth, true_log_width, true_hidden, weight = batch[:, 3:].contiguous().unbind(1)
    entropy = functional.binary_cross_entropy_with_logits
    on_objects = (true_depth > 0) * inside
    return (
        entropy(cover, true_cover, inside * weight.clamp(max=3))
        + 1.5 * entropy(depth, true_depth, inside * weight)
        + 1.5 * ((depth.sigmoid() - true_depth).abs() * inside * weight).mean()
        + 0.5 * ((log_width - true_log_width).abs() * on_objects).mean()
        + 0.6 * entropy(hidden, true_hidden, on_objects * weight.clamp(max=1))
    )


def train(steps: int) -> UNet:
    torch.manual_seed(SEED)
    network: UNet = UNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Muon takes matrices, so it is given each hidden convolution's weights as one, sharing their memory.
    filters = [
        p for name, p in network.named_parameters() if p.ndim == 4 and p.shape[1] > 4 and "head" not in name
    ]
    matrices = [p.detach().permute(0, 2, 3, 1).view(len(p), -1) for p in filters]
    others = [p for p in network.parameters() if all(p is not other for other in filters)]
    optimisers = (
        torch.optim.Muon(matrices, MUON_RATE, weight_decay=0.02),
        torch.optim.AdamW(others, ADAM_RATE, fused=True),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / 50, 1, 1.4 * (1 - step / steps))
        )
        for optimiser in optimisers
    ]
    started, total = time.process_time(), 0.0
    for step, batch in zip(range(1, steps + 1), batches(np.random.default_rng(SEED)), strict=False):
        with torch.autocast("cpu", torch.bfloat16):
            output = network(batch[:, :4].contiguous(memory_format=torch.channels_last))
        loss = loss_of(output, batch)
        network.zero_grad()
        loss.backward()
        for matrix, weights in zip(matrices, filters, strict=True):
            assert weights.grad is not None
            matrix.grad = weights.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        total += loss.item()
        if step % 100 == 0:
            print(
                f"step {step}: loss {total / 100:.4f} after {time.process_time() - started:.0f} s", flush=True
            )
            total = 0.0
    return network.eval()


def export(network: UNet, path: Path) -> None:
    """Write the layers of `UNet.forward` as an ONNX file."""
    examples = islice(batches(np.random.default_rng(SEED + 1)), CALIBRATION_BATCHES)
    graph, skips = Graph(), []
    picture = x = Value("picture", torch.cat([batch[:, :4] for batch in examples]))
    network.requires_grad_(False)
    for down in network.down:
        skips.append(x := graph.blocks(x, down.modules()))
    for narrow, up, skip in zip(network.narrow, network.up, skips[-2::-1], strict=True):
        assert isinstance(narrow, nn.Conv2d)
        x = graph.blocks(graph.upsample_and_add(graph.float_conv(x, narrow), skip), up.modules())
    graph.save(picture, graph.float_conv(x, network.head), path)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    export(train(STEPS), WEIGHTS)
