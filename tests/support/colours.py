"""A colour profile other than sRGB."""

import imagecodecs


def adobe_rgb():
    return imagecodecs.cms_profile("adobergb")
