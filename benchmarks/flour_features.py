"""Flour features against plain scikit-image, and the memory that the paper's 14,028 × 10,208 scan takes."""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from skimage.color import rgb2hsv, rgb2lab
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from analysis.extraction import File, Region, Source
from analysis.features import MM_PER_INCH
from analysis.flour.descriptors import describe_tiles
from analysis.flour.pipeline import PIPELINE
from analysis.flour.pyramid import pyramid_tiles
from analysis.simulate.flour import simulate_flour
from analysis.simulate.picture import SimulatedPicture
from benchmarks.timing import best_seconds, print_ratio

DPI = 1200
REGION_PX = 2400
SCAN_WIDTH_PX, SCAN_HEIGHT_PX = 14_028, 10_208


def plain(rgb: NDArray[np.uint8]) -> list[float]:
    """One tile's 55 features, straight from their definitions."""
    hue, saturation, value = np.moveaxis(rgb2hsv(rgb), -1, 0)
    hue = np.where(hue >= 0.5 - 1 / 512, hue - 1, hue)
    lightness, a, b = np.moveaxis(rgb2lab(rgb), -1, 0)
    intensity = rgb.mean(axis=2)
    grey = intensity.round().astype(np.uint8)

    def heights(levels: np.ndarray) -> np.ndarray:
        return np.bincount((levels.ravel() + 0.5 + 1e-9).astype(int), minlength=256) / levels.size

    def shapes(*channels: np.ndarray) -> list[float]:
        figures = (np.std, stats.kurtosis, stats.skew)
        return [figure(bins) for bins in map(heights, channels) for figure in figures]

    def moments(*channels: np.ndarray) -> list[float]:
        return [figure for channel in channels for figure in (channel.mean(), channel.std())]

    patterns = local_binary_pattern(grey, 8, 1, "uniform")[1:-1, 1:-1].astype(int)
    pairs = graycomatrix(grey, [1], [0], symmetric=True, normed=True)
    magnitude = np.abs(np.fft.fft2(grey))
    magnitude[0, 0] = 0
    p = magnitude / magnitude.sum()
    f2 = np.fft.fftfreq(grey.shape[0])[:, None] ** 2 + np.fft.fftfreq(grey.shape[1]) ** 2
    return [
        *moments(360 * hue, saturation, value),
        *shapes(256 * hue + 128, 255 * saturation, 255 * value),
        *moments(lightness, a, b),
        *shapes(2.55 * lightness, a + 128, b + 128),
        *moments(intensity),
        stats.entropy(heights(grey), base=2),
        *shapes(grey),
        *np.bincount(patterns.ravel(), minlength=10) / patterns.size,
        *(
            graycoprops(pairs, name).item()
            for name in ("entropy", "contrast", "energy", "correlation", "homogeneity")
        ),
        *((p**2).sum(), -(p * np.log2(p + 1e-300)).sum(), (p * f2).sum(), (p / (1 + f2)).sum()),
    ]


def flour(side_px: int, background: str | None) -> NDArray[np.uint8]:
    side_mm = side_px / DPI * MM_PER_INCH
    return simulate_flour("malting", background=background, dpi=DPI, size_mm=(side_mm, side_mm)).pixels


def save_scan(path: Path, background: str | None) -> None:
    pixels = flour(4000 if background else REGION_PX, background)
    margins = [(0, SCAN_HEIGHT_PX - len(pixels)), (0, SCAN_WIDTH_PX - len(pixels)), (0, 0)]
    SimulatedPicture(np.pad(pixels, margins, "edge" if background else "wrap"), DPI).save(path)


def handle(path: Path) -> str:
    def job() -> None:
        PIPELINE.extract(Source((File(path.name, path),))).pictures()

    seconds = best_seconds(job, 1)
    return f"{seconds:.1f} s, peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def main() -> None:
    # A fresh process for each step, so that peak memory is that of the extraction alone.
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for title, background in (("one heap", "dark"), ("flour from edge to edge", None)):
            path = Path(folder) / "scan.jpg"
            fresh.submit(save_scan, path, background).result()
            print(
                f"{SCAN_WIDTH_PX:,} × {SCAN_HEIGHT_PX:,} JPEG, {title}: {fresh.submit(handle, path).result()}"
            )

    rgb = flour(REGION_PX, None)
    boxes = pyramid_tiles(Region(0, 0, REGION_PX, REGION_PX))[1:]
    print_ratio(
        f"20 tiles of {REGION_PX} × {REGION_PX} (GrainQC measures the whole region too)",
        best_seconds(lambda: [plain(box.crop(rgb)) for box in boxes], 2),
        best_seconds(partial(describe_tiles, rgb[..., ::-1].copy()), 5),
    )


if __name__ == "__main__":
    main()
