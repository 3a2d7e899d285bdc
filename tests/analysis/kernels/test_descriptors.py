from collections import Counter
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import ndimage, stats
from skimage.color import rgb2hsv
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import regionprops

from analysis.imaging.patch import Patch
from analysis.kernels.descriptors import describe_kernels

Y, X = np.mgrid[-130:131, -130:131] + 0.3
STRAW_BGR = np.array([90, 150, 190])


def axes(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return X * cos + Y * sin, Y * cos - X * sin


def ellipse(a, b, degrees=0):
    along, across = axes(degrees)
    return (along / a) ** 2 + (across / b) ** 2 <= 1


def kernel(degrees=0):
    """A tapered, ribbed and mottled kernel, drawn afresh at each angle so that nothing is interpolated."""
    along, across = axes(degrees)
    mask = (along / 100) ** 2 + (across / (40 - along / 10)) ** 2 <= 1
    waves = np.random.default_rng(0).normal(size=(40, 3)) * (0.25, 0.5, 9)
    shade = sum(3 * np.sin(u * along + v * across + phase) for u, v, phase in waves)
    pixels = STRAW_BGR + shade[..., None] + along[..., None] * (0.2, 0, -0.1)
    return np.where(mask[..., None], pixels, 0).round().astype(np.uint8), mask


def patch_of(mask):
    rows, columns = ndimage.find_objects(mask.astype(int))[0]
    return Patch(columns.start, rows.start, mask[rows, columns])


def measured(mask, pixels=None, mm_per_px=None):
    pixels = np.zeros((*mask.shape, 3), np.uint8) if pixels is None else pixels
    features = describe_kernels(pixels, [patch_of(mask)], mm_per_px)
    return {column.name: float(features.column(column.name)[0]) for column in features.columns}


def assert_close(found, expected, **tolerance):
    assert {name: found[name] for name in expected} == approx(expected, **tolerance)


def test_all_65_descriptors_are_documented():
    manual = (Path(__file__).parents[3] / "docs" / "descriptors.md").read_text(encoding="utf-8")
    names = measured(ellipse(9, 5))
    assert len(names) == 65
    assert [name for name in names if not all(part in manual for part in name.split("_"))] == []


def test_a_disc_has_the_ideal_coefficients():
    found = measured(ellipse(100, 100))
    ones = ("feret", "blair_bliss", "haralick", "solidity", "ellipsicity", "radius_ratio")
    diameters = ("length", "circle_diameter", "circularity_1", "circularity_2", "major_axis")
    assert_close(found, dict.fromkeys(ones, 1) | dict.fromkeys(diameters, 200), rel=0.01)
    assert found["malinowska"] == approx(0, abs=0.003)
    assert found["danielsson"] == approx(9 * np.pi, rel=0.025)


@pytest.mark.parametrize("degrees", [0, 22, 45, 90, 117])
def test_an_ellipse_has_its_analytic_values(degrees):
    found = measured(ellipse(100, 40, degrees))
    sizes = {
        "area": 4000 * np.pi,
        "ellipse_area": 4000 * np.pi,
        "perimeter": 460.26,
        "length": 200,
        "width": 80,
    }
    ratios = {
        "feret": 2.5,
        "radius_ratio": 2.5,
        "eccentricity": 0.9165,
        "blair_bliss": 0.830,
        "haralick": 0.956,
    }
    assert_close(found, sizes | ratios | {"radius_max": 100, "radius_min": 40, "minor_axis": 80}, rel=0.016)
    assert found["malinowska"] == approx(0.159, abs=0.02)
    assert found["danielsson"] == approx(46, rel=0.04)


def test_shape_agrees_with_scikit_image():
    mask = kernel(30)[1] & ~ellipse(120, 6, 50) | ellipse(20, 20)
    found, region = measured(mask), regionprops(mask.astype(int))[0]
    exact = {
        "area": region.area,
        "perimeter": region.perimeter_crofton,
        "major_axis": region.axis_major_length,
        "minor_axis": region.axis_minor_length,
        "eccentricity": region.eccentricity,
        "circularity_1": region.equivalent_diameter_area,
    }
    assert_close(found, exact, rel=2e-4)
    danielsson = region.area**3 / ndimage.distance_transform_edt(mask).sum() ** 2
    assert_close(found, {"solidity": region.solidity, "danielsson": danielsson}, rel=0.015)


@pytest.fixture(scope="module")
def sample():
    pixels, mask = kernel(30)
    core = ndimage.distance_transform_edt(mask) > 2.5
    return measured(mask, pixels), pixels, cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), core


def test_colour_agrees_with_numpy_and_scikit_image(sample):
    found, pixels, _, core = sample
    rgb = pixels[core][:, ::-1]
    channels = np.hstack([rgb, rgb2hsv(rgb) * (360, 255, 255)]).T
    statistics = {"max": np.max, "min": np.min, "mean": np.mean, "median": np.median, "sd": np.std}
    for name, values in zip(("red", "green", "blue", "hue", "saturation", "value"), channels, strict=True):
        expected = {f"{name}_{key}": statistic(values) for key, statistic in statistics.items()}
        assert_close(found, expected, abs=0.71 if name in ("hue", "saturation") else 1e-4)


def test_cooccurrence_agrees_with_scikit_image(sample):
    found, _, grey, core = sample
    matrix = graycomatrix(np.where(core, grey // 4, 64), [1], np.arange(4) * np.pi / 4, 65, symmetric=True)
    pooled = matrix[:64, :64].sum(axis=3, keepdims=True)
    names = ("contrast", "correlation", "energy", "homogeneity")
    assert_close(found, {f"glcm_{name}": graycoprops(pooled, name).item() for name in names}, rel=1e-5)


def test_gradient_agrees_with_scipy(sample):
    found, _, grey, core = sample
    magnitude = np.hypot(*np.gradient(grey.astype(float)))[ndimage.binary_erosion(core)]
    expected = {
        "gradient_mean": magnitude.mean(),
        "gradient_variance": magnitude.var(),
        "gradient_skewness": stats.skew(magnitude),
        "gradient_kurtosis": stats.kurtosis(magnitude),
        "gradient_zero_share": np.mean(magnitude == 0),
    }
    assert_close(found, expected, rel=1e-4)


def test_run_lengths_agree_with_counting_them(sample):
    found, _, grey, core = sample
    levels = np.where(core, grey.astype(int) // 4, -1)
    diagonals = [side.diagonal(k) for side in (levels, levels[::-1]) for k in range(-260, 261)]
    lines = [*levels, *levels.T, *diagonals]
    runs = [(level, len(list(run))) for line in lines for level, run in groupby(line.tolist()) if level >= 0]
    level, length = np.array(runs).T
    expected = {
        "run_sre": np.mean(1 / length**2),
        "run_lre": np.mean(length**2),
        "run_gln": sum(count**2 for count in Counter(level).values()) / len(runs) / 4,
        "run_rln": sum(count**2 for count in Counter(length).values()) / len(runs) / 4,
        "run_fir": 1 / length.mean(),
    }
    assert_close(found, expected, rel=1e-5)


@pytest.mark.parametrize("degrees", [15, 45, 70, 160])
def test_turning_a_kernel_changes_nothing(degrees):
    upright, turned = measured(*kernel()[::-1]), measured(*kernel(degrees)[::-1])
    assert turned.pop("run_lre") == approx(upright.pop("run_lre"), rel=0.1)
    assert turned == approx(upright, rel=0.04, abs=0.05)


def test_a_quarter_turn_or_a_mirror_changes_nothing_at_all():
    pixels, mask = kernel(30)
    for move in (np.rot90, np.fliplr):
        moved, still = measured(move(mask), move(pixels)), measured(mask, pixels)
        assert moved.pop("danielsson") == approx(still.pop("danielsson"), rel=0.002)
        assert moved == approx(still, rel=1e-5)


def test_the_background_and_the_rim_do_not_count():
    pixels, mask = kernel(30)
    on_blue = np.where(ndimage.binary_erosion(mask)[..., None], pixels, np.uint8([255, 0, 0]))
    assert measured(mask, on_blue) == measured(mask, pixels)


def test_hue_is_averaged_across_red():
    pink_and_orange = np.where((X < 0)[..., None], np.uint8([120, 100, 220]), np.uint8([100, 120, 220]))
    expected = {"hue_mean": 0, "hue_min": -10, "hue_max": 10, "hue_sd": 10}
    assert_close(measured(ellipse(50, 50), pink_and_orange), expected, abs=0.7)


def test_a_scale_changes_sizes_and_their_units_only():
    pixels, mask = kernel()
    plain, scaled = (describe_kernels(pixels, [patch_of(mask)], scale) for scale in (None, 0.05))
    assert (plain.columns[0].heading, scaled.columns[0].heading) == ("area_px2", "area_mm2")
    factors = [{"mm": 0.05, "mm2": 0.0025}.get(column.unit, 1) for column in scaled.columns]
    np.testing.assert_allclose(scaled.values, plain.values * factors, rtol=1e-6)


def test_odd_objects_get_finite_values_in_their_own_rows():
    rng = np.random.default_rng(0)
    masks = [np.ones(shape, bool) for shape in ((1, 1), (1, 2), (40, 1), (2, 2), (3, 3), (261, 261))]
    masks += [np.eye(200, dtype=bool), ellipse(90, 90) & ~ellipse(89, 89)]
    masks += [(rng.random((6, 7)) < 0.4) | np.eye(6, 7, dtype=bool) for _ in range(100)]
    features = describe_kernels(kernel()[0], [Patch(0, 0, mask) for mask in masks], None)
    assert np.isfinite(features.values).all()
    assert features.column("area").tolist() == [mask.sum() for mask in masks]
    assert describe_kernels(kernel()[0], [], None).values.shape == (0, 65)
