"""The rules that put the features' names in words."""

# Regular expressions and their replacements, which turn a column's name into its title.
TITLES = {
    "^lab_l_": "L* (lightness), ",
    "^lab_a_": "a* (redness), ",
    "^lab_b_": "b* (yellowness), ",
    "^value_": "brightness, ",
    "^(hue|saturation|intensity)_": r"\1, ",
    "^lbp_0$": "local pattern 0 (bright spot)",
    "^lbp_4$": "local pattern 4 (edge)",
    "^lbp_8$": "local pattern 8 (flat or dark spot)",
    "^lbp_9$": "local pattern 9 (irregular)",
    "^lbp_": "local pattern ",
    "^glcm_": "texture, ",
    "^fft_": "Fourier spectrum, ",
}
