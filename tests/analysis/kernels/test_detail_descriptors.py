from pathlib import Path

import cv2
import numpy as np
import pytest

from analysis.features import Features
from analysis.imaging.patch import Patch
from analysis.kernels.descriptors import append_detail_descriptors


def details(pixels, masks):
    nothing = Features(np.empty((len(masks), 0), np.float32), ())
    features = append_detail_descriptors(nothing, pixels, [Patch(0, 0, mask) for mask in masks])
    return {column.name: features.column(column.name).squeeze().tolist() for column in features.columns}


def kernel(degrees=0, scale=1.0, gain=1.0, taper=0.0, tip=0.0, crease=0.0, hole=0.0, cut=1.0, background=0):
    side = round(240 * scale)
    y, x = (np.mgrid[:side, :side] - side / 2) / scale
    place = (x + 1j * y) * np.exp(-1j * np.radians(degrees))
    along, across = place.real / 100, place.imag / 45
    mask = (np.hypot(along, across / (1 + taper * along.clip(-1, 1))) < 1) & (along < cut)
    light = 1 - tip / (1 + np.exp(20 * (0.55 - along))) - crease * np.exp(-((across / 0.12) ** 2))
    light *= 1 - hole * np.exp(-(np.abs(place + 30 - 15j) ** 2) / 40)
    pixels = np.where(mask[..., None], gain * light[..., None] * [110, 170, 200], background)
    return details(pixels.astype(np.uint8), [mask])


MARKED = {"taper": 0.2, "tip": 0.4, "crease": 0.3, "hole": 0.6, "cut": 0.9}


def test_a_plain_ellipse_is_a_featureless_circle():
    plain = kernel()
    assert plain["turn_coarse_median"] == pytest.approx(2 * np.pi * 9 / 128, rel=0.03)
    assert plain["light_level"] == pytest.approx(np.log([122, 182, 212]) @ [0.2, 0.5, 0.3])
    for name in ("outline_taper", "outline_bend", "outline_wave_4", "light_p5", "crease_depth"):
        assert plain[name] == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize(
    ("mark", "name", "least"),
    [
        ({"taper": 0.2}, "outline_taper", 0.015),
        ({"cut": 0.3}, "turn_coarse_max", 0.5),
        ({"tip": 0.5}, "light_end_lower", -0.4),
        ({"crease": 0.4}, "crease_depth", 0.1),
        ({"hole": 0.7}, "light_p1", -0.15),
    ],
)
def test_each_mark_moves_its_descriptor(mark, name, least):
    assert (kernel(**mark)[name] - kernel()[name]) / least > 1


@pytest.mark.parametrize(
    "change", [{"degrees": 37}, {"degrees": 180}, {"degrees": 260}, {"scale": 1.6}, {"background": 255}]
)
def test_turning_magnifying_and_the_background_change_little(change):
    assert kernel(**MARKED, **change) == pytest.approx(kernel(**MARKED), rel=0.15, abs=0.05)


def test_exposure_changes_only_the_level():
    dim, bright = kernel(**MARKED, gain=0.8), kernel(**MARKED)
    for name in (name for name in dim if name.startswith(("light", "crease", "streaks"))):
        expected = bright[name] + (np.log(0.8) if name == "light_level" else 0)
        assert name.startswith("light_with") or dim[name] == pytest.approx(expected, abs=0.04)


@pytest.mark.filterwarnings("error")
def test_specks_lines_and_rings_get_numbers_that_do_not_depend_on_their_neighbours():
    ring = cv2.ellipse(np.zeros((30, 30), np.uint8), (15, 15), (13, 7), 20, 0, 360, 1) > 0
    masks = [np.ones((1, 1), bool), np.ones((1, 25), bool), np.eye(20, dtype=bool), ring]
    pixels = np.random.default_rng(0).integers(256, size=(30, 30, 3), dtype=np.uint8)
    together, alone = details(pixels, masks * 20), details(pixels, [ring])
    assert np.isfinite(list(together.values())).all()
    assert {name: values[-1] for name, values in together.items()} == pytest.approx(alone, abs=0.02)


def test_every_family_of_details_is_documented():
    manual = (Path(__file__).parents[3] / "docs" / "descriptors.md").read_text(encoding="utf-8")
    assert [name for name in kernel() if f"`{name.split('_')[0]}" not in manual] == []
