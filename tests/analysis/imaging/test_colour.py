import numpy as np
import pytest
from skimage.color import rgb2lab

from analysis.imaging.colour import CHANNELS, fine_histograms


def summary(bgr):
    histograms = fine_histograms(np.array(bgr, np.uint8).reshape(1, -1, 3))
    return {
        one.name: one.mean_and_deviation(counts) for one, counts in zip(CHANNELS, histograms, strict=True)
    }


def test_every_colour_falls_within_every_histogram():
    every = np.arange(2**24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    assert (fine_histograms(every).sum(axis=1) == 2**24).all()


def test_lab_matches_scikit_image_from_black_to_white():
    for bgr in [(0, 0, 0), (5, 9, 3), (255, 255, 255), *np.random.default_rng(0).integers(256, size=(50, 3))]:
        ours = [summary(bgr)[f"lab_{axis}"][0] for axis in "lab"]
        assert ours == pytest.approx(rgb2lab(np.array(bgr[::-1], np.uint8)), abs=0.034)


def test_hue_does_not_jump_at_red():
    assert summary([(0, 40, 240), (40, 0, 240)])["hue"] == pytest.approx((0, 10), abs=0.05)
