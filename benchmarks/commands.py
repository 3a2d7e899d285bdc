"""`measure` as a command: its start, and one more file against the plain recipes, on simulated inputs."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from skimage.io import imread

from analysis.extraction import Region
from analysis.flour.pyramid import pyramid_tiles
from analysis.pipeline import pipelines
from analysis.simulate.picture import SimulatedPicture
from benchmarks import cube_extraction, flour_features, kernel_extraction
from benchmarks.timing import best_seconds, print_ratio

MORE_FILES = 8


def measure_seconds(pipeline: str, *words: object) -> float:
    command = [sys.executable, "-m", "grainqc", "measure", pipeline, *map(str, words)]
    return best_seconds(partial(subprocess.run, command, capture_output=True, check=True))


def copies(*paths: Path) -> list[Path]:
    """Return the first of each of 1 + MORE_FILES copies of these files, which belong together."""
    return [
        [shutil.copyfile(path, path.with_stem(f"copy{number}")) for path in paths][0]  # noqa: RUF015
        for number in range(1 + MORE_FILES)
    ]


def compare(
    title: str, plain: Callable[[], object], pipeline: str, files: Sequence[Path], *options: object
) -> None:
    one_s, all_s = (measure_seconds(pipeline, *some, *options) for some in (files[:1], files))
    print_ratio(
        f"{title} (the first takes {one_s:.2f} s)", best_seconds(plain, 2), (all_s - one_s) / MORE_FILES
    )


def plain_flour(path: Path) -> list[list[float]]:
    rgb = imread(path)
    return [flour_features.plain(box.crop(rgb)) for box in pyramid_tiles(Region(0, 0, *rgb.shape[:2]))]


def main(folder: Path) -> None:
    for key, pipeline in pipelines().items():
        (example := folder / key).mkdir()
        pipeline.write_example(example)
        print(f"Starting, with a small file of {key}: {measure_seconds(key, *example.iterdir()):.2f} s")

    kernel_extraction.save_scan(scan := folder / "scan.jpg", touching=0)
    compare("One more A4 scan", partial(kernel_extraction.plain, scan, False), "kernels", copies(scan))

    pixels = flour_features.flour(flour_features.REGION_PX, None)
    SimulatedPicture(pixels, flour_features.DPI).save(flour := folder / "flour.jpg")
    compare("One more flour scan", partial(plain_flour, flour), "flour", copies(flour))

    (cube := folder / "cube").mkdir()
    source = cube_extraction.simulated_source(cube, "bil")
    header, data, white, _, dark, _ = (file.path for file in source.files)
    plain = partial(cube_extraction.plain_spectra, source)
    compare("One more cube", plain, "spectra", copies(header, data), "--white", white, "--dark", dark)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
