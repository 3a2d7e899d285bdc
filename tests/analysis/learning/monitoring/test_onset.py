import numpy as np

from analysis.learning.monitoring import bias_onset


def test_the_onset_of_a_bias_is_found_and_noise_or_one_wild_value_has_none():
    noise = np.random.default_rng(0).normal(size=(200, 42))
    for bias in (2.75, -2.75):
        onsets = np.array([bias_onset(z + bias * (np.arange(42) >= 30)) for z in noise])
        assert np.mean(abs(onsets - 30) <= 1) > 0.9
    assert all(bias_onset(np.r_[z, 50]) is None for z in noise)
    assert bias_onset(np.array([])) is None
