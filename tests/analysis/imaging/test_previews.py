import numpy as np

from analysis.imaging.previews import make_overview


def test_a_long_picture_is_scaled_down_and_turned_to_rgb():
    shown = make_overview(np.full((100, 8192, 3), (1, 2, 3), np.uint8))
    assert shown.shape == (50, 4096, 3)
    assert shown[0, 0].tolist() == [3, 2, 1]


def test_a_picture_that_fits_is_left_as_it_was():
    picture = np.full((1, 4096, 3), (1, 2, 3), np.uint8)
    assert make_overview(picture).shape == picture.shape
    assert picture[0, 0].tolist() == [1, 2, 3]
