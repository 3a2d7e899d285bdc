"""Read Galactic SPC files in the little-endian format of 1996.

The library spc-io reads them too, but needs pandas. The tests compare the two.
"""

import io
import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

# Flags, version, exponent, points, first x, last x, subfiles and the axis' type.
MAIN_HEADER = struct.Struct("<BBxbIddIB483x")
SUBFILE_HEADER = struct.Struct("<xb14xI12x")  # exponent, points
VERSION = 0x4B
SHORT_VALUES, MANY_SUBFILES, OWN_AXES, STORED_AXIS = 0x01, 0x04, 0x40, 0x80  # TSPREC, TMULTI, TXYXYS, TXVALS
FLOAT_EXPONENT = -128  # the values are floats, not scaled integers
AXIS_UNITS = {1: "cm-1", 2: "um", 3: "nm"}


def read_subfiles(content: bytes) -> Iterator[tuple[NDArray[np.float64], str, NDArray[np.float64]]]:
    """Yield each subfile's axis, the axis' unit ("" if it is not one of AXIS_UNITS) and its values.

    Raises `ValueError` or `struct.error` if the file is cut short or in another format.
    """
    stream = io.BytesIO(content)

    def take(dtype: str, count: int) -> NDArray[np.float64]:
        return np.frombuffer(stream.read(np.dtype(dtype).itemsize * count), dtype, count).astype(np.float64)

    flags, version, main_exponent, points, first, last, subfiles, axis_type = MAIN_HEADER.unpack(
        stream.read(MAIN_HEADER.size)
    )
    if version != VERSION:
        raise ValueError(f"SPC version {version:#x}")
    stored_axis = take("<f4", points) if flags & STORED_AXIS and not flags & OWN_AXES else None
    for _ in range(subfiles):
        exponent, own_points = SUBFILE_HEADER.unpack(stream.read(SUBFILE_HEADER.size))
        axis, count = (take("<f4", own_points), own_points) if flags & OWN_AXES else (stored_axis, points)
        if FLOAT_EXPONENT in (main_exponent, exponent):
            values = take("<f4", count)
        else:
            dtype, bits = ("<i2", 16) if flags & SHORT_VALUES else ("<i4", 32)
            values = take(dtype, count) * 2.0 ** (
                (exponent if flags & MANY_SUBFILES else main_exponent) - bits
            )
        yield np.linspace(first, last, count) if axis is None else axis, AXIS_UNITS.get(axis_type, ""), values
