"""A bench instrument's table, from the request to its last job, on a running lab with real workers.

The plain way sends each row as a capture of its own. It is timed on some of the rows, and scaled.
"""

import io
import time

import psutil

from analysis.simulate.rice import simulate_paddy
from analysis.spreadsheets import write_csv
from benchmarks.empty_lab import serving_lab
from benchmarks.timing import print_ratio
from tests.support.live import LiveLab

ROWS, PLAIN_ROWS = 1000, 20


def table(header: list[str], rows: list[list[object]]) -> io.BytesIO:
    text = io.StringIO()
    write_csv(text, header, rows)
    file = io.BytesIO(text.getvalue().encode())
    file.name = "bench.csv"
    return file


def finish_jobs(lab: LiveLab) -> None:
    # A job may queue another as it ends, so one look must see them all.
    while any(job["status"] in ("queued", "running") for job in lab.api("/api/jobs/")["results"]):
        time.sleep(0.5)


def cpu_seconds(lab: LiveLab) -> float:
    server = psutil.Process(lab.process.pid)
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children()))


def main() -> None:
    paddy = simulate_paddy(1 + PLAIN_ROWS + ROWS)
    wavelengths_nm, spectra = paddy.usable()
    header = ["sample", *(f"{nm:.2f}" for nm in wavelengths_nm)]
    rows = [[name, *spectrum.tolist()] for name, spectrum in zip(paddy.names, spectra, strict=True)]
    with serving_lab() as lab:
        crop = lab.api("/api/crops/?name=Rice")["results"][0]["id"]

        def send(tables: list[list[list[object]]]) -> float:
            start, cpu_before_s = time.perf_counter(), cpu_seconds(lab)
            for some in tables:
                lab.api(
                    "/api/captures/batch/", {"files": table(header, some), "create_in": crop}, multipart=True
                )
            finish_jobs(lab)
            print(f"{len(tables)} × {len(tables[0])} rows: {cpu_seconds(lab) - cpu_before_s:.1f} s of CPU")
            return time.perf_counter() - start

        send([rows[:1]])  # the workers have started once this is done
        plain_s = send([[row] for row in rows[1:-ROWS]]) * ROWS / PLAIN_ROWS
        our_s = send([rows[-ROWS:]])
        assert lab.api("/api/captures/?job__status=done")["count"] == len(rows)
    print_ratio(f"{ROWS:,} spectra of {len(wavelengths_nm)} bands, with new samples", plain_s, our_s)


if __name__ == "__main__":
    main()
