"""A simulated FX17 cube to seed spectra, against `spectral`'s `load()` and NumPy. Needs 3.6 GB of disk."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_otsu
from spectral.io import envi

from analysis.extraction import Source
from analysis.simulate.rice import USABLE_NM, simulate_paddy, write_cube
from analysis.spectra.extraction import extract
from analysis.spectra.file_names import find_files
from analysis.spectra.sorting import sort_files
from benchmarks.timing import best_seconds, print_ratio

LINES, SAMPLES, SEEDS, REFERENCE_LINES = 1200, 640, 200, 100


def simulated_source(folder: Path, interleave: str, lengths: int = 1) -> Source:
    write_cube(
        folder,
        "paddy",
        simulate_paddy(1).reflectance[0],
        lines=LINES * lengths,
        samples=SAMPLES,
        seeds=SEEDS * lengths,
        reference_lines=REFERENCE_LINES,
        interleave=interleave,
    )
    (source,) = sort_files(find_files([folder], {}), folder).sources
    return Source(source.files, range_nm=USABLE_NM)


def plain_spectra(source: Source) -> NDArray[np.float32]:
    images = [
        envi.open(header.path, data.path)
        for header, data in zip(source.files[::2], source.files[1::2], strict=True)
    ]
    counts, white, dark = (np.asarray(image.load()) for image in images)
    white, dark = white.mean(axis=0), dark.mean(axis=0)
    reflectance = ((counts - dark) / (white - dark))[:, :, 13:213]
    grey = reflectance[:, :, 50]
    labels, _ = ndimage.label(grey > threshold_otsu(grey), np.ones((3, 3)))
    boxes = enumerate(ndimage.find_objects(labels), start=1)
    pixels = (reflectance[box][labels[box] == number] for number, box in boxes)
    return np.array([seed.mean(axis=0) for seed in pixels if len(seed) >= 100])


def main() -> None:
    for interleave in ("bil", "bip", "bsq"):
        with tempfile.TemporaryDirectory() as folder:
            source = simulated_source(Path(folder), interleave)
            ours, plain = extract(source).features.values, plain_spectra(source)
            difference = np.abs(np.sort(ours, axis=0) - np.sort(plain, axis=0)).max()
            print_ratio(
                f"{SAMPLES} × {LINES} × 224 {interleave}, {len(ours)} seeds, spectra within {difference:.0e}",
                best_seconds(partial(plain_spectra, source), repeats=2),
                best_seconds(partial(extract, source), repeats=10),
            )
    with tempfile.TemporaryDirectory() as folder:
        source = simulated_source(Path(folder), "bil", lengths=10)
        tracemalloc.start()
        seeds = len(extract(source).features)
        _, peak_bytes = tracemalloc.get_traced_memory()
        print(f"Ten times as long, {seeds} seeds: at most {peak_bytes / 1e6:.0f} MB allocated")


if __name__ == "__main__":
    main()
