import numpy as np
import pytest

from analysis.extraction import File, Source
from analysis.imaging.picture_kind import picture_kind, read_picture_kind
from analysis.simulate.barley import simulate_scan
from analysis.simulate.flour import simulate_flour


def kind_of(simulated, dpi):
    return picture_kind(np.ascontiguousarray(simulated.pixels[..., ::-1]), dpi)


@pytest.mark.parametrize("background", ["dark", "light", None])
@pytest.mark.parametrize("dpi", [200, 600])
def test_simulated_flour_is_flour(background, dpi):
    flour = simulate_flour("malting", background=background, dpi=dpi)
    assert kind_of(flour, dpi) == "flour"
    assert kind_of(flour, None) != "kernels"


@pytest.mark.parametrize("count", [1, 2, 30])
def test_simulated_kernels_are_kernels(count):
    scan = simulate_scan({"good": count}, dpi=200, size_mm=(70, 70), touching=0, seed=0)
    assert kind_of(scan, 200) == "kernels"
    assert kind_of(scan, None) != "flour"


@pytest.mark.slow
def test_no_real_picture_of_kernels_is_taken_for_flour(public_data):
    paths = sorted(public_data.glob("scans/*/*.jpg"))
    kinds = [read_picture_kind(Source((File(path.name, path),))) for path in paths]
    assert "flour" not in kinds
    assert kinds.count("kernels") > 0.8 * len(paths)
