"""Splitting, joining and adding objects, on discs whose areas are known."""

import cv2
import numpy as np
import pytest

from analysis.extraction import Excluded, OutlineEdit, Region
from analysis.imaging.patch import Patch
from analysis.kernels.edits import apply_edits

WHOLE = Region(0, 0, 400, 200)
RADIUS = 20


def discs(*centres):
    mask = np.zeros((WHOLE.height, WHOLE.width), np.uint8)
    for centre in centres:
        cv2.circle(mask, centre, RADIUS, 1, cv2.FILLED)
    box = Region(*cv2.boundingRect(mask))
    return Patch(box.x, box.y, box.crop(mask).astype(bool))


DISC_PX2 = discs((50, 50)).mask.sum()
SINGLES = [discs((40, 40)), discs((84, 40)), discs((300, 40))]
PAIR = discs((60, 120), (99, 120))
CLUMP = discs((200, 120), (239, 120), (278, 120))
MISSED = discs((200, 40))
AT_BORDER = discs((390, 120), (351, 120))


def edit(*edits):
    pixels = np.random.default_rng(0).integers(60, 70, (WHOLE.height, WHOLE.width, 3), np.uint8)
    for patch in (*SINGLES, PAIR, CLUMP, MISSED, AT_BORDER):
        pixels[patch.window][patch.mask] += 100
    excluded = [Excluded("clump", CLUMP.outline(), 3), Excluded("border", AT_BORDER.outline(), 2)]
    return apply_edits([OutlineEdit(*one) for one in edits], pixels, WHOLE, [*SINGLES, PAIR], excluded)


def edited_areas(result):
    return [patch.mask.sum() for patch, stamp in zip(result.patches, result.stamps, strict=True) if stamp]


def left_out(result):
    return sorted((one.reason, one.objects) for one in result.excluded)


def square(x, y, reach):
    return ((x - reach, y - reach), (x + reach, y - reach), (x + reach, y + reach), (x - reach, y + reach))


@pytest.mark.parametrize("line", [((80, 90), (80, 150)), ((80, 118), (80, 122))], ids=["across", "short"])
def test_a_split_gives_two_objects_and_loses_no_pixel(line):
    areas = edited_areas(edit(("split", line)))
    assert areas == pytest.approx([DISC_PX2] * 2, rel=0.02)
    assert sum(areas) == PAIR.mask.sum()


def test_a_clump_is_measured_piece_by_piece():
    first, second = (("split", ((x, 90), (x, 150))) for x in (220, 259))
    assert left_out(edit(first)) == [("border", 2), ("clump", 2)]
    assert left_out(done := edit(first, second)) == [("border", 2)]
    assert edited_areas(done) == pytest.approx([DISC_PX2] * 3, rel=0.05)


def test_the_piece_at_the_border_stays_excluded():
    result = edit(("split", ((370, 90), (370, 150))))
    assert left_out(result) == [("border", 1), ("clump", 3)]
    assert edited_areas(result) == pytest.approx([DISC_PX2], rel=0.05)


def test_a_join_bridges_the_gap():
    result = edit(("join", ((40, 40), (84, 40))))
    assert edited_areas(result) == pytest.approx([2 * DISC_PX2], rel=0.04)
    assert [len(patch.boundaries) for patch in result.patches] == [1, 1, 1]


def test_a_loose_outline_shrinks_to_the_object():
    assert edited_areas(edit(("add", square(203, 38, 32)))) == pytest.approx([DISC_PX2], rel=0.03)


def test_an_object_added_from_a_clump_is_counted_once():
    result = edit(("add", square(196, 120, 24)))
    assert edited_areas(result) == pytest.approx([DISC_PX2], rel=0.03)
    assert left_out(result) == [("border", 2), ("clump", 2)]


@pytest.mark.parametrize(
    ("kind", "points", "cause"),
    [
        ("split", ((140, 10), (140, 190)), "crosses no object"),
        ("split", ((21, 10), (21, 70)), "does not cut"),
        ("split", ((40, 40), (40, 40)), "does not cut"),
        ("join", ((40, 40), (45, 45)), "same object"),
        ("join", ((40, 40), (300, 40)), "not neighbours"),
        ("join", ((40, 40), (10**6, 40)), "not on an object"),
        ("add", square(140, 170, 20), "differs from the background"),
        ("add", square(300, 40, 28), "already measured"),
        ("add", square(9000, 40, 28), "outside the region"),
    ],
)
def test_an_edit_that_hits_nothing_says_so_and_changes_nothing(kind, points, cause):
    result = edit((kind, points))
    (finding,) = result.findings
    assert finding.message.startswith(f"Edit 1 ({kind}) changed nothing")
    assert cause in finding.message
    assert (len(result.patches), edited_areas(result)) == (4, [])
    assert left_out(result) == [("border", 2), ("clump", 3)]
