"""A bench instrument's table, from the request to its last job, on a running lab with real workers.

The plain way sends each row as a capture of its own. It is timed on some of the rows, and scaled.
"""

import io
import tempfile
import time
from pathlib import Path

from analysis.simulate.rice import simulate_paddy
from analysis.spreadsheets import write_csv
from benchmarks.timing import print_ratio
from tests.support.live import LiveLab, live_lab, wait_for

ROWS, PLAIN_ROWS = 1000, 40


def table(header: list[str], rows: list[list[object]]) -> io.BytesIO:
    text = io.StringIO()
    write_csv(text, header, rows)
    file = io.BytesIO(text.getvalue().encode())
    file.name = "bench.csv"
    return file


def finish_jobs(lab: LiveLab) -> None:
    # A job may queue another as it ends, so one look must see them all.
    wait_for(lambda: all(job["status"] == "done" for job in lab.api("/api/jobs/")["results"]), 600)


def main() -> None:
    paddy = simulate_paddy(1 + PLAIN_ROWS + ROWS)
    wavelengths_nm, spectra = paddy.usable()
    header = ["sample", *(f"{nm:.2f}" for nm in wavelengths_nm)]
    rows = [[name, *spectrum.tolist()] for name, spectrum in zip(paddy.names, spectra, strict=True)]
    with tempfile.TemporaryDirectory() as home, live_lab(Path(home)) as empty, empty.serving() as lab:
        lab.add_users()
        crop = lab.api("/api/crops/?name=Rice")["results"][0]["id"]

        def send(tables: list[list[list[object]]]) -> float:
            start = time.perf_counter()
            for some in tables:
                lab.api(
                    "/api/captures/batch/", {"files": table(header, some), "create_in": crop}, multipart=True
                )
            answered = time.perf_counter() - start
            finish_jobs(lab)
            print(f"{sum(map(len, tables))} rows in {len(tables)} requests: answered in {answered:.1f} s")
            return time.perf_counter() - start

        send([rows[:1]])  # the workers have started once this is done
        plain_s = send([[row] for row in rows[1:-ROWS]]) * ROWS / PLAIN_ROWS
        our_s = send([rows[-ROWS:]])
        assert lab.api("/api/captures/?job__status=done")["count"] == len(rows)
    print_ratio(f"{ROWS:,} spectra of {len(wavelengths_nm)} bands, with new samples", plain_s, our_s)


if __name__ == "__main__":
    main()
