import gc
import os
from pathlib import Path

import pytest

import grainqc  # noqa: F401  # it caps thread pools: test processes share the cores, as workers do

gc.set_threshold(50_000)  # at the default of 700, a process with this many modules collects for long

ROOT = Path(__file__).parent.parent

collect_ignore = [] if os.name == "nt" else ["windows"]  # .ci/windows runs these under Wine


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("GRAINQC_PUBLIC_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        reason = f"no public data at {folder}; set GRAINQC_PUBLIC_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder
