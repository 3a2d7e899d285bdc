import cv2
import numpy as np

from analysis.imaging.segmentation.splitting import split_objects


def test_a_creased_seed_of_two_kernels_size_is_not_two_kernels():
    mask = np.zeros((220, 700), np.uint8)
    for place in range(6):
        cv2.ellipse(mask, (50 + 110 * place, 30), (24, 12), 0, 0, 360, 1, -1)
    cv2.circle(mask, (300, 130), 24, 1, -1)
    for x in (266, 334):
        cv2.ellipse(mask, (x, 130), (24, 12), 90, 0, 360, 1, -1)
    contrast = mask * 150
    contrast[100:, 299:302] //= 3
    assert len(split_objects(mask, contrast)[0]) == 9
