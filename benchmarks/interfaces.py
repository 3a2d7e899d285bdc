"""Each pipeline through the command line, the API and the page, on a running lab with real workers.

The inputs are simulated, and a model also calls the kernels. It needs the test extra and Chromium.
"""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from django.test.client import BOUNDARY, encode_multipart
from playwright.sync_api import Page, sync_playwright

from analysis.extraction import File
from analysis.pipeline import pipelines
from analysis.readers.images import read_image
from analysis.simulate.barley import A4_MM, simulate_scan
from analysis.simulate.flour import simulate_flour
from analysis.simulate.rice import simulate_paddy, write_cube
from benchmarks.empty_lab import serving_lab
from benchmarks.timing import best_seconds
from tests.support.live import PASSWORD, wait_for

ALLOWED_FACTOR, ALLOWED_EXTRA_S = 1.5, 0.5
DPI, GALLERY_KERNELS, KEYSTROKES, QUEUED_TRAININGS = 600, 2500, 30, 120
SCANS_IN_GALLERY = 4
# Playwright's own waiting looks only every half second.
UNTIL_SHOWN = """() => new Promise((shown, never) => {
    setInterval(() => document.querySelector("#results:has(.capture):not(:has(.job))") && shown(), 10);
    setTimeout(() => never(new Error("No result was shown.")), 60_000);
})"""

numbers = count()


@dataclass(frozen=True)
class Input:
    pipeline: str
    title: str
    paths: list[Path]

    def make_new(self) -> None:
        """Alter a byte that means nothing, since the lab would know the same file again."""
        with max(self.paths, key=lambda path: path.stat().st_size).open("r+b") as file:
            file.seek(-2 if file.name.endswith(".raw") else 0, 2)
            file.write(bytes([next(numbers) % 256]))

    def read(self) -> None:
        for path in self.paths:
            read_image(File(path.name, path)) if path.suffix == ".jpg" else np.fromfile(path, np.uint8)

    def store(self) -> None:
        """No upload can be accepted sooner than the disk has it."""
        with tempfile.TemporaryFile() as copy:
            for path in self.paths:
                with path.open("rb") as original:
                    shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())

    def analyse(self) -> None:
        pipeline, folder = pipelines()[self.pipeline], self.paths[0].parent
        for source in pipeline.assemble_captures(pipeline.find_files(self.paths, {}), folder).sources:
            pipeline.extract(source)


def scan(folder: Path, counts: dict[str, int], size_mm: tuple[float, float] = (60, 60)) -> Path:
    seed = next(numbers)
    simulate_scan(counts, dpi=DPI, size_mm=size_mm, seed=seed).save(path := folder / f"scan-{seed}.jpg")
    return path


def simulate_inputs(folder: Path) -> list[Input]:
    inputs = [
        Input("kernels", f"{kernels} kernels", [scan(folder, {"good": kernels}, size_mm)])
        for kernels, size_mm in ((50, (80, 80)), (GALLERY_KERNELS // SCANS_IN_GALLERY, A4_MM))
    ]
    for side_mm in (40, 140):
        path = folder / f"flour-{side_mm}.jpg"
        simulate_flour("malting", dpi=DPI, size_mm=(side_mm, side_mm)).save(path)
        inputs.append(Input("flour", f"flour, {side_mm} mm", [path]))
    for lines, samples, seeds in ((56, 112, 8), (600, 640, 100)):
        reflectance = simulate_paddy(1).reflectance[0]
        cube = write_cube(folder, f"paddy-{lines}", reflectance, lines=lines, samples=samples, seeds=seeds)
        inputs.append(Input("spectra", f"cube, {samples} × {lines}", sorted(cube.folder.glob("capture/*"))))
    return inputs


def new_sample(lab: Any) -> int:
    return lab.api("/api/samples/", {"code": f"S-{next(numbers)}"})["id"]


def through_api(lab: Any, given: Input, sample: int | None = None) -> float:
    """From the first byte sent until the capture is measured and, if a model serves it, predicted."""
    given.make_new()
    fields = {"sample": sample or new_sample(lab), "pipeline": given.pipeline}
    with ExitStack() as opened:
        files = [opened.enter_context(path.open("rb")) for path in given.paths]
        body = encode_multipart(BOUNDARY, fields | {"files": files})
    started = time.perf_counter()
    capture = lab.api("/api/captures/", body, multipart=True)
    unfinished = "SELECT 1 FROM jobs_job WHERE status IN ('queued', 'running') AND queue = 'analysis'"
    wait_for(lambda: not lab.rows(unfinished), every_s=0.02)
    assert lab.api(f"/api/captures/{capture['id']}/")["object_count"]
    return time.perf_counter() - started


def on_page(lab: Any, page: Page, given: Input) -> float:
    given.make_new()
    page.goto(f"/samples/{new_sample(lab)}/")
    page.get_by_label("Kind of scan").select_option(given.pipeline)
    started = time.perf_counter()
    page.locator(".zone.wide input").set_input_files(given.paths)
    page.evaluate(UNTIL_SHOWN)
    return time.perf_counter() - started


def while_training(lab: Any, timed: Callable[[], list[float]]) -> list[float]:
    runs = [lab.api(lab.start_training()) for _ in range(QUEUED_TRAININGS)]
    seconds = timed()
    left = lab.api("/api/jobs/?queue=training&status=queued")["results"]
    assert left, f"all {len(runs)} trainings ended too soon"
    for job in left:
        lab.api(f"/api/jobs/{job['id']}/cancel/", {})
    return seconds


def time_uploads(lab: Any, page: Page, inputs: list[Input]) -> None:
    def medians(upload: Callable[[Input], float]) -> list[float]:
        return [statistics.median(upload(given) for _ in range(3)) for given in inputs]

    columns = {
        "floor": [best_seconds(given.read, 2) for given in inputs],
        "to disk": [best_seconds(given.store, 2) for given in inputs],
        "analysis": (alone := [best_seconds(given.analyse, 3) for given in inputs]),
        "measure": [best_seconds(partial(lab.succeed, "measure", g.pipeline, *g.paths), 1) for g in inputs],
        "allowed": [ALLOWED_FACTOR * seconds + ALLOWED_EXTRA_S for seconds in alone],
        "API": medians(partial(through_api, lab)),
        "page": medians(partial(on_page, lab, page)),
        "+training": while_training(lab, lambda: medians(partial(on_page, lab, page))),
    }
    print(f"{'seconds':<18}", *(f"{name:>9}" for name in columns))
    for given, *row in zip(inputs, *columns.values(), strict=True):
        print(f"{given.title:<18}", *(f"{seconds:9.3f}" for seconds in row))


def time_gallery(lab: Any, page: Page, large: Input) -> None:
    sample = new_sample(lab)
    for _ in range(SCANS_IN_GALLERY):
        through_api(lab, large, sample)

    def load() -> None:
        page.goto(f"/samples/{sample}/kernels/?show=all")
        page.locator(".kernel.cursor").wait_for()

    loaded_s, painted_s, saved_s = best_seconds(load, 2), [], []
    for _ in range(KEYSTROKES):
        with page.expect_response("**/labels/"):
            started = time.perf_counter()
            page.keyboard.press("1")
            page.evaluate("() => new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
            painted_s.append(time.perf_counter() - started)
        saved_s.append(time.perf_counter() - started)
    painted_ms, saved_ms = (1000 * statistics.median(seconds) for seconds in (painted_s, saved_s))
    kernels = lab.api(f"/api/samples/{sample}/kernels/")["count"]
    print(f"Gallery of {kernels:,} kernels: loads in {loaded_s:.2f} s")
    print(f"A keystroke (median): on screen in {painted_ms:.0f} ms, saved in {saved_ms:.0f} ms")


def time_commands(lab: Any, folder: Path) -> None:
    """On so few rows, this is little more than starting."""
    paddy, table, model = simulate_paddy(30), folder / "spectra.csv", folder / "model"
    wavelengths_nm, spectra = paddy.usable()
    header = ",".join(["sample", "BRR", *(f"{nm:.1f}" for nm in wavelengths_nm)])
    rows = np.column_stack([range(len(spectra)), paddy.rates[:, 0], spectra])
    np.savetxt(table, rows, "%g", ",", header=header, comments="")
    for words in (["fit", "spectra", table, "--target", "BRR", "--out", model], ["apply", model, table]):
        print(f"{words[0]}, {len(rows)} spectra: {best_seconds(partial(lab.succeed, *words), 2):.2f} s")


def main(folder: Path) -> None:
    inputs = simulate_inputs(folder)
    with serving_lab() as lab, sync_playwright() as playwright:
        first_s, second_s = (through_api(lab, inputs[0]) for _ in range(2))
        print(f"The first upload after the start: {first_s:.2f} s; the second: {second_s:.2f} s")
        lab.activate_model(lambda kind: scan(folder, {kind: 20}))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=lab.url, viewport={"width": 1440, "height": 900})
        page.goto("/")
        page.get_by_label("User name").fill("technician")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        page.get_by_role("button", name="Log out").wait_for()
        time_commands(lab, folder)
        time_gallery(lab, page, inputs[1])
        time_uploads(lab, page, inputs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
