import json

import cv2
import numpy as np
import pytest
from skimage.color import rgb2lab

from analysis.errors import BadInputError
from analysis.extraction import File, Region, Source
from analysis.flour.pipeline import PIPELINE
from analysis.flour.specks import MAX_OUTLINES
from analysis.simulate.flour import simulate_flour
from analysis.simulate.picture import SimulatedPicture

SCAN = simulate_flour("malting")


@pytest.fixture
def extract(tmp_path):
    def save_and_extract(picture, **known):
        picture.save(tmp_path / "scan.png")
        return PIPELINE.extract(Source((File("scan.png", tmp_path / "scan.png"),), **known))

    return save_and_extract


def test_a_scan_gives_21_tiles_inside_its_heap(extract):
    found = extract(SCAN)
    outlines, mask = found.pictures().outlines, found.mask()
    assert found.features.values.shape == (21, 55)
    assert (found.findings, found.size_px) == ((), SCAN.heap.shape[::-1])
    assert SCAN.heap[mask > 0].all()
    assert [mask[y, x] for x, y in found.positions[5:]] == list(range(6, 22))
    np.testing.assert_allclose([outline.mean(axis=0) for outline in outlines], found.positions, atol=1)
    assert json.loads(json.dumps(found.facts)) == found.facts


def test_the_colour_is_the_regions(extract):
    facts = extract(SCAN).facts
    flour = Region(**facts["region"]).crop(SCAN.pixels)
    assert list(facts["lab"].values()) == pytest.approx(rgb2lab(flour).mean(axis=(0, 1)), abs=0.01)
    assert facts["rgb"] == pytest.approx(flour.mean(axis=(0, 1)), abs=1.5)


@pytest.mark.parametrize(("kind", "dpi"), [("naked", 300), ("malting", 300), ("malting", 1200)])
def test_specks_are_counted_and_outlined_where_they_lie(extract, kind, dpi):
    scan = simulate_flour(kind, dpi=dpi, size_mm=(40, 40))
    facts = extract(scan).facts
    x, y, side, _ = facts["region"].values()
    inside = ((scan.specks >= (x, y)) & (scan.specks < (x + side, y + side))).all(axis=1).sum()
    assert facts["specks"] == len(facts["speck_outlines"]) == pytest.approx(inside, rel=0.12, abs=1)
    assert facts["specks_per_cm2"] == pytest.approx(facts["specks"] / (side / dpi * 2.54) ** 2)
    for outline in facts["speck_outlines"]:
        assert np.hypot(*(scan.specks - np.mean(outline, axis=0)).T).min() < 0.5 * dpi / 25.4


def test_all_specks_are_counted_but_only_so_many_outlined(extract):
    facts = extract(simulate_flour("malting", background=None, size_mm=(100, 100))).facts
    assert facts["specks"] > len(facts["speck_outlines"]) == MAX_OUTLINES


def test_without_a_scale_there_is_no_count_per_area_until_one_is_typed(extract):
    untagged = SimulatedPicture(SCAN.pixels, 72)
    found = extract(untagged)
    assert (found.facts["specks_per_cm2"], found.features.mm_per_px) == (None, None)
    assert [finding.code for finding in found.findings] == ["no_scale"]
    assert extract(untagged, dpi=300).facts == extract(SCAN).facts


def test_a_region_of_interest_picks_a_heap_or_a_part_of_one(extract):
    width = SCAN.pixels.shape[1]
    two = SimulatedPicture(np.hstack([SCAN.pixels, SCAN.pixels]), 300)
    assert [finding.code for finding in extract(two).findings] == ["several_heaps"]
    alone, second = extract(SCAN), extract(two, region=Region(width, 0, 9999, 9999))
    np.testing.assert_array_equal(second.features.values, alone.features.values)
    np.testing.assert_array_equal(second.positions - (width, 0), alone.positions)
    part = Region(200, 180, 150, 100)
    assert extract(SCAN, region=part).facts["region"] == part._asdict()


def test_overexposure_is_refused(extract):
    bright = SimulatedPicture(cv2.convertScaleAbs(SCAN.pixels, alpha=1.2), 300)
    with pytest.raises(BadInputError, match="too bright for the scanner"):
        extract(bright)


@pytest.mark.parametrize(
    ("pixels", "region", "cause"),
    [
        (np.full((200, 200, 3), 250, np.uint8), None, "the scan is blank"),
        (SCAN.pixels, Region(0, 0, 70, 70), "the region of interest is blank"),
        (SCAN.pixels, Region(900, 0, 70, 70), "outside the picture"),
        (SCAN.pixels[200:250, 200:300], None, "too small. It has 100 × 50"),
        (SCAN.pixels[:1, :1], None, "flour is too small"),
        (np.pad(SCAN.pixels[200:250, 200:250], [(99, 99), (99, 99), (0, 0)]), None, "flour is too small"),
    ],
)
def test_an_unusable_scan_is_refused_with_the_cause(extract, pixels, region, cause):
    with pytest.raises(BadInputError, match=f"^scan.png: .*{cause}"):
        extract(SimulatedPicture(pixels, 300), region=region)
