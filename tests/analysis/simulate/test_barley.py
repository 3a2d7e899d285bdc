import numpy as np
import pytest
from PIL import Image
from skimage.graph import RAG
from skimage.measure import regionprops

from analysis.errors import BadInputError
from analysis.simulate.barley import BLUE_CARD_RGB, CLASSES, simulate_scan


def test_every_object_is_outlined_and_stands_out_from_the_background():
    scan = simulate_scan(dict.fromkeys(CLASSES, 6), size_mm=(90, 80), dpi=200)
    objects = regionprops(scan.mask, scan.pixels)
    assert sorted(scan.classes) == sorted(CLASSES * 6)
    assert [region.label for region in objects] == list(range(1, 67))
    assert min(np.linalg.norm(region.intensity_mean - BLUE_CARD_RGB) for region in objects) > 80


@pytest.mark.parametrize(("dpi", "plumpness"), [(150, 1.0), (600, 0.8)])
def test_kernels_have_the_size_of_barley(dpi, plumpness):
    scan = simulate_scan({"good": 30}, size_mm=(60, 60), dpi=dpi, plumpness=plumpness)
    objects = regionprops(scan.mask, spacing=25.4 / dpi)
    assert 7.2 < np.mean([region.axis_major_length for region in objects]) < 9
    assert np.mean([region.axis_minor_length for region in objects]) == pytest.approx(
        3.5 * plumpness, rel=0.06
    )


@pytest.mark.parametrize("touching", [0, 0.3, 0.95])
def test_the_asked_share_of_kernels_touch(touching):
    scan = simulate_scan({"good": 100}, size_mm=(90, 90), dpi=100, touching=touching)
    neighbours = RAG(scan.mask, connectivity=2)
    neighbours.remove_node(0)
    assert np.mean([degree > 0 for _, degree in neighbours.degree]) == pytest.approx(touching, abs=0.03)


def test_the_seed_decides_the_scan():
    first, again, other = (simulate_scan({"good": 5}, size_mm=(30, 30), seed=s).pixels for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp"])
def test_a_saved_scan_carries_its_resolution(tmp_path, suffix):
    simulate_scan({"good": 2}, size_mm=(25.4, 50.8), dpi=200).save(tmp_path / f"scan{suffix}")
    with Image.open(tmp_path / f"scan{suffix}") as saved:
        assert saved.size == (200, 400)
        assert float(saved.info["dpi"][0]) == pytest.approx(200, abs=0.1)


@pytest.mark.parametrize(("counts", "cause"), [({"good": 60}, "fit on this scan"), ({"rusty": 1}, "rusty")])
def test_an_impossible_scan_is_refused(counts, cause):
    with pytest.raises(BadInputError, match=cause):
        simulate_scan(counts, size_mm=(25, 25), dpi=100)
