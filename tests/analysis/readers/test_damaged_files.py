"""However a file is damaged, it is either read or refused in one line that names it."""

import io
from functools import cache
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.archives import unpack_zip
from analysis.readers.envi import open_cube
from analysis.readers.images import read_image
from analysis.readers.spectra_tables import read_spectra
from analysis.readers.tables import read_table
from analysis.spreadsheets import xlsx_bytes

pytestmark = pytest.mark.filterwarnings("ignore")  # the decoders' own remarks on what they are fed

HEADER = b"""ENVI
samples = 4
lines = 3
bands = 2
header offset = 0
data type = 12
interleave = bil
byte order = 0
tint = 12.5
data ignore value = 0
reflectance scale factor = 10000
wavelength units = nm
wavelength = {900, 910.5}
bbl = {1, 1}
"""
TABLE = 'sample;Protein (%);900;902;904\n"A;1";11,5;0,51;0,52;0,5\nŻyto;NA;0,4;0,41;0,43\n'.encode()
AWKWARD = [
    b"\0",
    b"\xff\xff\xff\x7f",
    b"-1",
    b"9" * 30,
    b"1e999",
    b"nan",
    b'"',
    b"\n",
    b"{",
    b"}",
    b"=",
    b"\xc2\xb2",
]
# Where, as a share of the length; how many bytes go; and what comes in their place, or None to cut there.
EDITS = st.tuples(
    st.integers(0, 9999), st.integers(0, 4), st.binary(max_size=4) | st.sampled_from([*AWKWARD, None])
)


def damaged(content, edits):
    for place, length, new in edits:
        start = place * len(content) // 10000
        content = content[:start] + (b"" if new is None else new + content[start + length :])
    return content


@cache
def picture(file_format, **options):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).save(saved := io.BytesIO(), file_format, dpi=(300, 300), **options)
    return saved.getvalue()


def zipped(members):
    with ZipFile(saved := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # undated, so each run has the same bytes
    return saved.getvalue()


@cache
def workbook():
    rows = [["A", 0.5, 0.6, 0.7], ["B", 0.4, 0.3, 0.2]]
    with ZipFile(io.BytesIO(xlsx_bytes({"Data": (["sample", "900", "902", "904"], rows)}))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}
    # A percentage format, so that the second reader of workbooks is used too.
    return parts | {"xl/styles.xml": parts["xl/styles.xml"].replace(b'<xf numFmtId="0"', b'<xf numFmtId="9"')}


def workbook_damaged_in(part):
    return lambda edits: zipped(workbook() | {part: damaged(workbook()[part], edits)})


def read_as_spectra(file):
    read_spectra(read_table(file))


def read_cube(header):
    (data := header.path.with_suffix(".raw")).write_bytes(bytes(48))
    open_cube(header, File(header.name, data)).values().sum()


KINDS = {
    "png": (read_image, lambda edits: damaged(picture("PNG"), edits)),
    "jpeg": (read_image, lambda edits: damaged(picture("JPEG"), edits)),
    "bmp": (read_image, lambda edits: damaged(picture("BMP"), edits)),
    "tiff": (read_image, lambda edits: damaged(picture("TIFF", compression="tiff_lzw"), edits)),
    "csv": (read_as_spectra, lambda edits: damaged(TABLE, edits)),
    "xlsx": (read_as_spectra, lambda edits: damaged(zipped(workbook()), edits)),
    "sheet": (read_as_spectra, workbook_damaged_in("xl/worksheets/sheet1.xml")),
    "styles": (read_as_spectra, workbook_damaged_in("xl/styles.xml")),
    "envi": (read_cube, lambda edits: damaged(HEADER, edits)),
    "zip": (
        lambda file: unpack_zip(file, file.path.parent),
        lambda edits: damaged(zipped({"é.hdr": HEADER, "b.csv": TABLE}), edits),
    ),
}


@pytest.mark.parametrize("examples", [30, pytest.param(1500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_read_or_refused_by_name(kind, examples, tmp_path):
    read, damage = KINDS[kind]
    file = File("given.file", tmp_path / "file")

    def refusal(edits):
        file.path.write_bytes(damage(edits))
        try:
            read(file)
        except BadInputError as error:
            return str(error)

    @settings(max_examples=examples, derandomize=True, deadline=None, database=None)
    @given(st.lists(EDITS, min_size=1, max_size=3))
    def check(edits):
        if (message := refusal(edits)) is not None:
            assert file.name in message
            assert "\n" not in message

    assert refusal([]) is None
    check()
