"""`measure` starts quickly because it leaves Numba's compiler, and most of SciPy, unloaded."""

import subprocess
import sys

import pytest

from analysis.pipeline import pipelines

SLOW_TO_IMPORT = ("django", "numba.np.arraymath", "scipy.linalg", "sklearn", "torch")


@pytest.mark.parametrize("pipeline", pipelines())
def test_a_second_run_prints_the_same_and_imports_nothing_slow(pipeline, tmp_path):
    pipelines()[pipeline].write_example(tmp_path)
    command = [sys.executable, "-X", "importtime", "-m", "grainqc", "measure", pipeline, *tmp_path.iterdir()]
    first, second = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert first.stdout == second.stdout != ""
    assert [name for name in SLOW_TO_IMPORT if f" {name}\n" in second.stderr] == []
