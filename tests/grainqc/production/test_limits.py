"""A small file that claims to be enormous is refused, under a cap on memory and on processor time."""

import io
import resource
import struct
import subprocess
import sys
import zlib
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from PIL import Image

from analysis.spreadsheets import xlsx_bytes
from tests.support.live import ROOT

pytestmark = pytest.mark.slow
MEMORY_BYTES, PROCESSOR_S = 2 * 10**9, 20
FIT = ["fit", "spectra", "--target", "protein", "--out", "model"]


def png(path):
    Image.new("L", (1, 1)).save(saved := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + saved.getvalue()[24:29]
    path.write_bytes(
        saved.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved.getvalue()[33:]
    )


def cube(path):
    sizes = "samples = 100000\nlines = 100000\nbands = 2\nwavelength = {900, 910}"
    path.write_text(f"ENVI\n{sizes}\ndata type = 12\ninterleave = bil\n")
    path.with_suffix(".raw").write_bytes(bytes(100))


def zeros(path):
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive, archive.open("a.raw", "w") as member:
        for _ in range(1100):
            member.write(bytes(10**6))


def far_cell(path):
    """One cell in the last corner of the sheet, which does not declare its extent."""
    plain = xlsx_bytes({"Data": (["sample", "protein"], [["A", 1.5]])})
    corner = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with ZipFile(io.BytesIO(plain)) as workbook, ZipFile(path, "w") as changed:
        for name in workbook.namelist():
            part = workbook.read(name).replace(b"<dimension ", b"<ignored ")
            changed.writestr(name, part.replace(b"</sheetData>", corner))


def repeated_cell(path):
    """An OpenDocument sheet can say that one cell is there a billion times."""
    cell = (
        '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    )
    rows = f'<table:table-row table:number-rows-repeated="99000">{cell}</table:table-row>'
    with ZipFile(path, "w") as workbook:
        workbook.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        workbook.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="Data">{rows}</table:table>'
        workbook.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")


def long_table(path):
    with path.open("wb") as table:
        table.truncate(201 * 10**6)


def empty_rows(path):
    path.write_bytes(b"sample,protein\n" + b",\n" * 40_000_000)


def model(path):
    """Its array claims eight terabytes."""
    np.lib.format.write_array_header_1_0(
        array := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", '{"format": "grainqc-model", "format_version": 1}')
        archive.writestr("0.npy", array.getvalue())


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_S, PROCESSOR_S))


@pytest.mark.parametrize(
    ("write", "words", "cause"),
    [
        (png, ["measure", "kernels", "big.png"], "250 megapixels"),
        (cube, ["measure", "spectra", "big.hdr"], "bytes"),
        (zeros, ["measure", "spectra", "big.zip"], "expands to"),
        (zeros, [*FIT, "big.xlsx"], "may unpack to"),
        (far_cell, [*FIT, "big.xlsx"], "cells"),
        (repeated_cell, [*FIT, "big.ods"], "cells"),
        (long_table, [*FIT, "big.csv"], "200 MB"),
        (empty_rows, [*FIT, "big.csv"], "rows"),
        (zeros, ["apply", "big.model", "table.csv"], "unpacks to more"),
        (model, ["apply", "big.model", "table.csv"], "damaged"),
    ],
)
def test_it_is_refused_in_one_line(tmp_path, write, words, cause):
    write(tmp_path / next(word for word in words if word.startswith("big")))
    command = [sys.executable, ROOT / "manage.py", *words]
    ended = subprocess.run(
        command, cwd=tmp_path, preexec_fn=capped, capture_output=True, text=True, check=False
    )
    assert ended.returncode == 1, ended.stderr
    (line,) = ended.stderr.splitlines()
    assert "big." in line
    assert cause in line
