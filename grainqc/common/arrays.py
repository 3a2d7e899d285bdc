"""Arrays in the store, in the same pickle-free archive as models and datasets."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from analysis.learning.archive import read_archive, write_archive
from grainqc.common.store import keep_saved, stored_path

LIMIT_MB = 4000


def keep_arrays(
    kind: str, version: int, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> str:
    """Store arrays in the pickle-free archive that models and datasets use, and return its SHA-256."""
    return keep_saved(lambda path: write_archive(path, kind, version, manifest, arrays))


def read_arrays(sha256: str, kind: str, version: int) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the manifest and the read-only arrays of a file from `store_arrays`."""
    with read_archive(stored_path(sha256), f"The stored file {sha256}", kind, version, LIMIT_MB) as contents:
        for array in contents[1].values():
            array.flags.writeable = False  # callers cache and share them
        return contents
