import cv2
import numpy as np
import pytest

from analysis.extraction import Region
from analysis.flour.descriptors import describe_tiles
from analysis.flour.pyramid import COLUMNS, pyramid_tiles
from analysis.simulate.flour import simulate_flour
from benchmarks.flour_features import plain

NAMES = [column.name for column in COLUMNS]
IS_PATTERN = np.char.startswith(NAMES, "lbp")


def assert_matches_scikit_image(bgr):
    ours = describe_tiles(bgr)
    theirs = np.array(
        [plain(box.crop(bgr)[..., ::-1]) for box in pyramid_tiles(Region(0, 0, *bgr.shape[1::-1]))]
    )
    assert ours.shape == theirs.shape == (21, 55)
    np.testing.assert_allclose(ours[:, ~IS_PATTERN], theirs[:, ~IS_PATTERN], rtol=3e-3, atol=1e-7)
    # scikit-image's rounding breaks a few exact ties between a pixel and its interpolated neighbour.
    np.testing.assert_allclose(ours[:, IS_PATTERN], theirs[:, IS_PATTERN], atol=0.004)


def test_features_of_simulated_flour_match_scikit_image():
    assert_matches_scikit_image(
        simulate_flour("malting", background=None, size_mm=(30, 25)).pixels[..., ::-1]
    )


@pytest.mark.parametrize("material", ["brown_bread", "cracker", "sandpaper", "sponge"])
def test_features_of_real_textures_match_scikit_image(public_data, material):
    assert_matches_scikit_image(cv2.imread(max((public_data / "textures" / material).iterdir())))


def test_stripes_have_the_texture_that_the_definitions_give():
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[:, ::2] = 10
    whole = dict(zip(NAMES, describe_tiles(stripes)[0], strict=True))
    known = {"intensity_mean": 5, "intensity_sd": 5, "intensity_entropy": 1, "lbp_8": 0.5, "lbp_9": 0.5}
    known |= {"glcm_inertia": 100, "glcm_correlation": -1, "glcm_homogeneity": 1 / 101}
    known |= {"fft_energy": 1, "fft_entropy": 0, "fft_inertia": 0.25, "fft_homogeneity": 0.8}
    assert {name: whole[name] for name in known} == pytest.approx(known, abs=1e-4)


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_tile_has_finite_features(level):
    assert np.isfinite(describe_tiles(np.full((64, 64, 3), level, np.uint8))).all()


def test_each_level_of_tiles_covers_an_uneven_region_once():
    boxes = pyramid_tiles(Region(3, 5, 113, 70))
    for level in (boxes[:1], boxes[1:5], boxes[5:]):
        covered = np.zeros((80, 120), int)
        for box in level:
            box.crop(covered)[:] += 1
        assert (covered[5:75, 3:116] == 1).all()
        assert covered.sum() == 113 * 70
