"""SPC files of each layout, against the library spc-io."""

import io
import struct

import numpy as np
import pytest
from spc_io import SpcRaw

from analysis.readers.spc import read_subfiles

POINTS = 12


def spc_file(flags, exponent, dtype, version=0x4B):
    rng, axis = np.random.default_rng(0), np.geomspace(900, 1700, POINTS).astype("<f4").tobytes()
    has_own_axes, subfiles = flags & 0x40, 3 if flags & 0x04 else 1
    header = struct.pack(
        "<BBxbIddIB", flags, version, exponent, 0 if has_own_axes else POINTS, 9, 2, subfiles, 3
    )
    content = header.ljust(512, b"\0") + (axis if flags & 0xC0 == 0x80 else b"")
    for number in range(subfiles):
        content += struct.pack("<xbH12xI12x", exponent + number, number, POINTS)
        content += (axis if has_own_axes else b"") + rng.uniform(-3e4, 3e4, POINTS).astype(dtype).tobytes()
    return content


def assert_read_as_by_spc_io(content):
    theirs = SpcRaw.from_bytes_io(io.BytesIO(content))
    header = theirs.main_header
    even = np.linspace(header.ffirst, header.flast, header.fnpts)
    for (axis, unit, values), part in zip(read_subfiles(content), theirs.subs, strict=True):
        expected_axis = next(found for found in (part.xarray, theirs.xarray, even) if found is not None)
        np.testing.assert_array_equal(axis, expected_axis)
        np.testing.assert_array_equal(values, part.yarray)
        assert unit == "nm"


@pytest.mark.parametrize("layout", [0, 0x04, 0x80, 0x84, 0xC4], ids=hex)
@pytest.mark.parametrize(("short", "exponent", "dtype"), [(0, -128, "<f4"), (0, 3, "<i4"), (1, -2, "<i2")])
def test_every_layout_and_number_type(layout, short, exponent, dtype):
    assert_read_as_by_spc_io(spc_file(layout | short, exponent, dtype))


def test_a_real_file(public_data):
    assert_read_as_by_spc_io((public_data / "vendor/nir.spc").read_bytes())


def test_a_single_spectrum_is_scaled_by_the_main_header():
    content = bytearray(spc_file(0, 3, "<i4"))
    content[513] = 0  # the subfile's exponent
    ((_, _, values),) = read_subfiles(bytes(content))
    np.testing.assert_array_equal(values, np.frombuffer(content[544:], "<i4") / 2**29)


@pytest.mark.parametrize(
    "content", [spc_file(0, 3, "<i4", 0x4D), spc_file(0x04, 3, "<i4")[:-1]], ids=["old", "cut"]
)
def test_the_old_format_and_a_cut_file_are_refused(content):
    with pytest.raises(ValueError, match=r"version|buffer"):
        list(read_subfiles(content))
