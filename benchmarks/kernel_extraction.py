"""From file to descriptors on simulated A4 scans at 600 dpi, against the usual scikit-image recipe."""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import color, feature, filters, io, measure, segmentation

from analysis.extraction import File, Source
from analysis.kernels.extraction import extract
from analysis.simulate.barley import simulate_scan
from benchmarks.timing import best_seconds, print_ratio

DPI = 600
SHAPE = ("area", "perimeter", "axis_major_length", "axis_minor_length", "eccentricity")
TEXTURE = ("contrast", "correlation", "energy", "homogeneity")


def plain(path: Path, split_touching: bool) -> list[list[float]]:
    picture = io.imread(path)
    grey = color.rgb2gray(picture)
    mask = grey > filters.threshold_otsu(grey)
    labels = measure.label(mask)
    if split_touching:
        distance = ndimage.distance_transform_edt(mask)
        markers = measure.label(distance > 0.6 * distance.max())
        labels = segmentation.watershed(-distance, markers, mask=mask)
    rows = []
    for region in measure.regionprops(labels):
        if region.area < 500:
            continue
        rgb = picture[region.slice]
        colours = np.hstack((rgb[region.image], color.rgb2hsv(rgb)[region.image]))
        levels = (grey[region.slice] * region.image * 255).astype(np.uint8)
        pairs = feature.graycomatrix(levels, [1], np.arange(4) * np.pi / 4, symmetric=True, normed=True)
        texture = [feature.graycoprops(pairs, name).mean() for name in TEXTURE]
        rows.append([*(region[name] for name in SHAPE), *colours.mean(0), *colours.std(0), *texture])
    return rows


def ours(path: Path) -> int:
    return len(extract(Source((File(path.name, path),))).features)


def save_scan(path: Path, touching: float) -> None:
    simulate_scan({"good": 700}, dpi=DPI, background=(14, 14, 16), touching=touching).save(path)


def time_ours(path: Path) -> tuple[int, float, float]:
    """Kernels found, seconds, and the peak memory of this process in MB."""
    kernels, seconds = ours(path), best_seconds(partial(ours, path))
    return kernels, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    # A fresh process for each step, so that peak memory is that of the extraction alone.
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for title, touching in (("700 kernels apart", 0.0), ("700 kernels, 95% touching", 0.95)):
            path = Path(folder) / "scan.jpg"
            fresh.submit(save_scan, path, touching).result()
            kernels, seconds, peak_mb = fresh.submit(time_ours, path).result()
            plain_seconds = fresh.submit(best_seconds, partial(plain, path, False), 1).result()
            print_ratio(title, plain_seconds, seconds)
            if touching:
                plain_seconds = fresh.submit(best_seconds, partial(plain, path, True), 1).result()
                print_ratio("  when the plain recipe splits them by watershed", plain_seconds, seconds)
            print(f"  {kernels} kernels found, peak memory {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
