"""Models keep getting colours as they learned them, with or without the pictures' profiles."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.features import Features
from analysis.flour.pipeline import PIPELINE
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model
from analysis.learning.training import train
from analysis.simulate.flour import simulate_flour
from tests.support.colours import adobe_rgb


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """The same pixels, as cases without a profile and with one."""
    path = tmp_path_factory.mktemp("flour") / "scan.png"

    def case(seed, profile):
        kind = ("malting", "naked")[seed % 2]
        pixels = simulate_flour(kind, seed=seed, background=None, size_mm=(12, 12)).pixels
        Image.fromarray(pixels).save(path, icc_profile=profile)
        return PIPELINE.build_cases([PIPELINE.extract(Source((File("scan", path),))).features])

    return [[case(seed, profile) for seed in range(12)] for profile in (None, adobe_rgb())]


def fitted(cases):
    names = [str(row) for row in range(len(cases))]
    target = Target("type", classes=("malting", "naked"))
    return train(PIPELINE, Dataset(Features.stack(cases), [target], np.arange(12) % 2, names, names), "auto")


def test_rows_measured_without_their_profile_make_a_model_that_ignores_profiles(scans, tmp_path):
    plain, profiled = scans
    fitted([replace(plain[0], profile_ignored=True), *profiled[1:]]).save(tmp_path / "old.model")
    model = Model.load(tmp_path / "old.model")
    assert np.abs(profiled[0].values - plain[0].values).max() > 1
    for one, same in zip(plain, profiled, strict=True):
        before, now = model.predict(one), model.predict(same)
        np.testing.assert_array_equal(now.probabilities["type"], before.probabilities["type"])
        assert now.in_domain == before.in_domain
    assert model.predict(profiled[0]).in_domain.all()


def test_a_new_model_learns_true_colours_and_refuses_rows_without_them(scans):
    plain, profiled = scans
    model = fitted(profiled)
    assert model.predict(profiled[0]).in_domain.all()
    assert not model.predict(plain[0]).in_domain.any()
    with pytest.raises(BadInputError, match="without its colour profile"):
        model.predict(replace(plain[0], profile_ignored=True))
