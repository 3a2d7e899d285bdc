import subprocess
import sys
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

from analysis.errors import BadInputError
from analysis.extraction import File, Region, Source
from analysis.kernels.extraction import extract
from analysis.simulate.barley import CLASSES, simulate_scan
from analysis.simulate.scenes.objects import Light, Variety, draw_object
from analysis.simulate.scenes.random import paint
from benchmarks.kernel_segmentation import (
    HARD_PICTURES,
    count_matches,
    crosswise_over_upright_width,
    f1,
    score_folder,
    score_scans,
)
from benchmarks.trays import compose_wheat_tray

STRAW, BLACK, WHITE, BLUE = (205, 170, 110), (12, 12, 12), (240, 240, 240), (52, 104, 186)
ERGOT = (42, 34, 36)
ROW = [(70 + 110 * index, 70) for index in range(6)]


def draw(picture, centre, colour=STRAW, semi_axes=(40, 16), angle=0, arc=(0, 360)):
    cv2.ellipse(picture, centre, semi_axes, angle, *arc, colour, -1, cv2.LINE_AA)


def tray(background=BLACK):
    """Six kernels along the top, and room below."""
    picture = np.full((500, 700, 3), background, np.uint8)
    for centre in ROW:
        draw(picture, centre)
    return picture


def reasons(extraction):
    return sorted(excluded.reason for excluded in extraction.excluded)


def codes(extraction):
    return [finding.code for finding in extraction.findings]


def extract_file(path, **known):
    return extract(Source((File(path.name, path),), **known))


@pytest.fixture
def scan(tmp_path):
    def scan(picture, tag=None, **known):
        path = tmp_path / "tray.png"
        Image.fromarray(picture).save(path, compress_level=1, **({"dpi": (tag, tag)} if tag else {}))
        return extract_file(path, **known)

    return scan


def test_rows_come_in_reading_order_and_agree_with_the_mask(scan):
    picture = tray()
    draw(picture, (500, 295))
    draw(picture, (100, 305))
    found = scan(picture)
    assert np.abs(found.positions - [*ROW, (100, 305), (500, 295)]).max() <= 1
    mask = found.mask()
    assert (mask.dtype, mask.shape, found.size_px) == (np.uint16, (500, 700), (700, 500))
    assert [mask[y, x] for x, y in found.positions] == list(range(1, 9))
    assert np.bincount(mask.ravel())[1:] == pytest.approx(found.features.column("area"))


@pytest.mark.parametrize("background", [BLACK, WHITE, BLUE])
def test_every_class_of_touching_barley_is_found(background):
    counts = dict.fromkeys(CLASSES, 3) | {"good": 50}
    simulated = simulate_scan(counts, size_mm=(75, 75), background=background, touching=0.9)
    assert f1(score_scans([simulated])) > 0.98


def test_outlines_keep_the_full_resolution_of_a_fine_scan(scan):
    simulated = simulate_scan({"good": 8}, dpi=1200, size_mm=(35, 35), background=BLACK, touching=0)
    areas = np.sort(scan(simulated.pixels).features.column("area"))
    assert areas == pytest.approx(np.sort(np.bincount(simulated.mask.ravel())[1:]), rel=0.01)


def test_a_raft_of_kernels_side_by_side_is_split(scan):
    picture = tray()
    for index in range(7):
        draw(picture, (200 + 30 * index, 300 + 9 * (index % 2)), angle=90)
    found = scan(picture)
    assert len(found.features) == 13
    assert np.ptp(found.features.column("area")) < 0.1 * found.features.column("area").max()


def marked_tray(background):
    """Six creased kernels, then one with a nearly black tip and one with a black spot."""
    picture = tray(background)
    for x, y in ROW:
        cv2.line(picture, (x - 39, y), (x + 39, y), (60, 45, 30), 2)
    draw(picture, (200, 300), (45, 35, 28))
    draw(picture, (190, 300), semi_axes=(30, 15))
    draw(picture, (400, 300))
    draw(picture, (400, 300), BLACK, semi_axes=(9, 9))
    return picture


def test_creased_spotted_and_dark_tipped_kernels_stay_whole(scan):
    areas = scan(marked_tray(BLUE)).features.column("area")
    assert areas == pytest.approx([np.pi * 41 * 17] * 8, rel=0.1)


def test_marks_as_dark_as_the_background_do_not_split_a_kernel(scan):
    *creased, _tipped, spotted = scan(marked_tray(BLACK)).features.column("area")
    assert [*creased, spotted] == pytest.approx([np.pi * 41 * 17] * 7, rel=0.06)


def test_a_half_that_touches_a_kernel_stays_a_half(scan):
    picture = tray()
    draw(picture, (300, 300))
    draw(picture, (379, 300), arc=(90, 270))
    whole, half = scan(picture).features.column("area")[6:]
    assert half / whole == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("background", [BLACK, BLUE])
def test_ergot_is_measured_even_against_a_kernel(scan, background):
    picture = tray(background)
    draw(picture, (300, 300), ERGOT, semi_axes=(65, 15))
    draw(picture, (300, 332))
    mask = scan(picture).mask()
    assert mask.max() == 8
    assert 0 != mask[300, 300] != mask[332, 300]


def test_shadows_and_uneven_light_are_not_measured(scan):
    picture = np.full((500, 700, 3), BLUE, np.uint8)
    for x, y in ROW:
        draw(picture, (x + 5, y + 20), tuple(0.6 * level for level in BLUE))
        draw(picture, (x, y))
    found = scan((picture * np.linspace(0.55, 1, 700)[:, None]).astype(np.uint8))
    assert found.features.column("area") == pytest.approx([np.pi * 41 * 17] * 6, rel=0.06)
    assert not found.excluded


def test_a_deep_shadow_on_white_is_trimmed_but_a_grey_stone_stays(scan):
    shade = np.full((500, 700, 3), WHITE, np.uint8)
    for x, y in ROW:
        draw(shade, (x + 3, y + 9), (110, 110, 110))
    picture = cv2.GaussianBlur(shade, (0, 0), 3)
    for centre in ROW:
        draw(picture, centre)
    draw(picture, (70, 36), (130, 130, 130), semi_axes=(18, 18))
    stone, *kernels = np.sort(scan(picture).features.column("area"))
    assert kernels == pytest.approx([np.pi * 41 * 17] * 6, rel=0.06)
    assert stone == pytest.approx(np.pi * 18.5**2, rel=0.1)


def test_a_hard_shadow_on_white_is_left_out(scan):
    picture = tray(WHITE)
    for x, y in ROW:
        draw(picture, (x + 2, y + 6), (120, 120, 120))
        draw(picture, (x, y))
    assert scan(picture).features.column("area") == pytest.approx([np.pi * 41 * 17] * 6, rel=0.06)


def test_ivory_kernels_on_white_are_found_whole_with_a_warning(scan):
    rng = np.random.default_rng(0)
    picture = np.full((400, 560, 3), WHITE, np.uint8)
    for row, column in np.ndindex(6, 6):
        draw(picture, (50 + 92 * column, 45 + 60 * row), (233, 229, 216))
    mottle = cv2.GaussianBlur(rng.normal(0, 30, (400, 560)), (0, 0), 2) * (picture[..., 2] < 230)
    picture = picture + (mottle + rng.normal(0, 1.5, mottle.shape))[..., None]
    found = scan(picture.clip(0, 255).astype(np.uint8), dpi=300)
    assert found.features.column("area") == pytest.approx([np.pi * 41 * 17 / 11.81**2] * 36, rel=0.1)
    assert codes(found) == ["faint"]


def test_bits_of_kernels_that_are_all_but_invisible_are_refused(scan):
    picture = np.full((500, 700, 3), WHITE, np.uint8)
    for row, column in np.ndindex(8, 8):  # all that shows is a rim in shadow, and a spot
        centre = (45 + 85 * column, 35 + 60 * row)
        cv2.ellipse(picture, centre, (30, 20), 0, 0, 200, (218, 218, 218), 4)
        draw(picture, centre, (218, 218, 218), semi_axes=(5, 4))
    with pytest.raises(BadInputError, match="cannot be separated from the background"):
        scan(picture)


def test_a_label_and_dust_are_not_objects(scan):
    picture = tray()
    picture[300:400, 200:500] = WHITE
    cv2.putText(picture, "5804", (230, 375), cv2.FONT_HERSHEY_SIMPLEX, 2, BLACK, 4)
    picture[200:203, 100:103] = WHITE
    found = scan(picture)
    assert len(found.features) == 6
    assert not found.excluded


def test_a_kernel_on_tape_is_found(scan):
    picture = tray()
    picture[250:400] = 90
    draw(picture, (300, 320))
    found = scan(picture)
    assert found.mask()[320, 300] == 7
    assert not found.excluded


def test_a_sheet_on_a_larger_table_is_the_background(scan):
    picture = tray(WHITE)
    draw(picture, (300, 300), ERGOT, semi_axes=(12, 12))
    found = scan(np.pad(picture, ((300, 300), (300, 300), (0, 0))))
    assert len(found.features) == 7
    assert not found.excluded


def heap(kernels, radius_px, apart=0):
    """Shaded kernels dropped on top of each other, and a row of `apart` single ones."""
    rng, picture = np.random.default_rng(0), np.full((700, 900, 3), BLUE, np.float32)
    barley = Variety(30, 2.3, np.float32(STRAW), crease_chance=0.5)
    places = 330 + 420j + radius_px * rng.random(kernels) ** 0.5 * np.exp(2j * np.pi * rng.random(kernels))
    for place in [*(10 + 10j + 85j * (index % 10) + 590 * (index // 10) for index in range(apart)), *places]:
        sprite = draw_object(rng, barley, Light(1, 0.3, 0.4, 0), rng.uniform(0, np.pi))
        under = picture[int(place.real) :, int(place.imag) :][: len(sprite.cover), : sprite.cover.shape[1]]
        paint(under, sprite.colour, sprite.cover)
    return picture.clip(0, 255).astype(np.uint8)


def test_kernels_under_others_are_a_clump_and_not_halves(scan):
    found = scan(heap(25, 65, apart=20))
    assert "clump" in reasons(found)
    assert "crowded" in codes(found)
    areas = found.features.column("area")
    assert 20 <= len(areas) < 40
    assert areas.max() < 2 * np.median(areas)


def test_a_picture_of_a_heap_is_refused(scan):
    with pytest.raises(BadInputError, match=r"tray\.png: most of the kernels lie on top of each other"):
        scan(heap(500, 230))


def test_a_doubtful_object_is_measured_once_accepted(scan):
    picture = tray()
    draw(picture, (300, 300), (150, 145, 135), semi_axes=(95, 70))
    assert reasons(scan(picture)) == ["doubtful"]
    accepted = scan(picture, accepted=((300, 290), (600, 400)))
    assert not accepted.excluded
    assert accepted.mask()[290, 300] == len(accepted.features) == 7


def test_a_region_has_its_own_border_and_keeps_the_coordinates_of_the_picture(scan):
    found = scan(tray(), region=Region(180, 20, 900, 100))
    assert np.abs(found.positions - ROW[2:]).max() <= 1
    assert found.mask().shape == (500, 700)
    (cut,) = found.excluded
    assert (cut.reason, cut.objects, cut.outline[:, 0].min()) == ("border", 1, 180)


def test_a_typed_resolution_outranks_the_tag(scan):
    in_pixels, tagged, typed = scan(tray()), scan(tray(), tag=300), scan(tray(), tag=300, dpi=254)
    assert (in_pixels.features.mm_per_px, codes(in_pixels)) == (None, ["no_scale"])
    assert (tagged.features.mm_per_px, codes(tagged)) == (pytest.approx(25.4 / 300, rel=1e-3), [])
    assert typed.features.column("area") == pytest.approx(in_pixels.features.column("area") / 100)


@pytest.mark.parametrize("dpi", [30, 4800])
def test_sizes_unlike_any_grain_are_pointed_out(scan, dpi):
    assert codes(scan(tray(), dpi=dpi)) == ["implausible_size"]


@pytest.mark.parametrize("zoom", [1, 3])
def test_crops_are_upright_and_share_one_magnification(scan, zoom):
    picture = tray()
    draw(picture, (200, 300), angle=35)
    draw(picture, (400, 300), semi_axes=(20, 10), angle=120)
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom)
    pictures = scan(picture).pictures()
    assert pictures.crops.shape == (8, 96, 96, 3)
    assert np.array_equal(pictures.overview, picture)
    assert pictures.crops[6, 48, 48].tolist() == list(STRAW)
    lit = pictures.crops[..., 0] > 100
    assert np.argwhere(lit[6]).mean(axis=0) == pytest.approx((47.5, 47.5), abs=0.7)
    heights, widths = lit.any(axis=2).sum(axis=1), lit.any(axis=1).sum(axis=1)
    assert heights[6] / widths[6] == pytest.approx(2.45, abs=0.15)
    assert heights[7] / heights[6] == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "picture",
    [
        np.zeros((1, 1, 3)),
        np.full((300, 400, 3), 255),
        np.random.default_rng(0).integers(256, size=(300, 400, 3)),
        np.random.default_rng(0).integers(2, size=(300, 400, 1)).repeat(3, axis=2) * 255,
        cv2.circle(np.zeros((400, 400, 3), np.uint8), (90, 90), 4, WHITE, -1),
    ],
    ids=["one pixel", "blank", "noise", "speckle", "dust"],
)
def test_a_picture_without_kernels_is_refused(scan, picture):
    with pytest.raises(BadInputError, match=r"tray\.png: no kernels were found"):
        scan(picture.astype(np.uint8))


def test_kernels_are_found_on_a_background_of_several_colours(scan):
    picture = tray()[:, :350].copy()
    picture[200:350], picture[350:] = WHITE, BLUE
    assert np.abs(scan(picture).positions - ROW[:3]).max() <= 1


def test_a_single_kernel_may_fill_its_crop(scan):
    picture = np.full((30, 76, 3), BLACK, np.uint8)
    draw(picture, (38, 15))
    (area,) = scan(picture, single_object=True).features.column("area")
    assert area == pytest.approx((picture[..., 0] > 100).sum(), rel=0.03)


def test_a_single_kernel_is_parted_from_a_neighbour_that_runs_off_the_crop(scan):
    picture = np.full((200, 200, 3), WHITE, np.uint8)
    draw(picture, (100, 100), semi_axes=(50, 40))
    draw(picture, (188, 100), semi_axes=(40, 40))
    (area,) = scan(picture, single_object=True).features.column("area")
    assert area == pytest.approx(np.pi * 51 * 41, rel=0.05)


def test_a_blank_crop_still_gives_one_row(scan):
    assert len(scan(np.zeros((20, 20, 3), np.uint8), single_object=True).features) == 1


def test_matches_need_more_than_half_of_the_union():
    found, truth = np.array([[1, 1, 1, 0, 2, 0, 0]]), np.array([[4, 4, 0, 0, 5, 5, 6]])
    assert count_matches(found, truth) == {"matched": 1, "false": 1, "missed": 2}


@pytest.mark.parametrize(("folder", "least"), [("sorghum", 0.995), ("coffee-trays", 0.99)])
def test_real_scans_with_true_outlines(public_data, folder, least):
    assert f1(score_folder(public_data / "scans" / folder)) >= least


@pytest.mark.parametrize("name", HARD_PICTURES)
def test_hard_pictures_have_their_true_count_and_width(public_data, name):
    found, truth = extract_file(public_data / "scans" / "hard" / name, dpi=300), HARD_PICTURES[name]
    if truth.is_crowded:
        clumped = sum(one.objects for one in found.excluded if one.reason == "clump")
        assert len(found.features) + clumped == pytest.approx(truth.kernels, rel=0.03)
        assert clumped < 0.05 * truth.kernels
    else:
        assert len(found.features) == truth.kernels
    if truth.width_mm:
        assert np.median(found.features.column("width")) == pytest.approx(truth.width_mm, rel=0.05)
        assert crosswise_over_upright_width(found) == pytest.approx(1, abs=0.04)


def test_a_ruler_a_label_and_a_colour_card_are_not_measured(public_data):
    found = extract_file(public_data / "scans" / "hard" / "paddy-ruler-label.jpg")
    assert len(found.features) > 100
    assert np.hypot(*(found.positions - (897, 316)).T).max() < 270  # the drawn ring


def test_measuring_imports_no_torch(tmp_path):
    Image.fromarray(tray()).save(tmp_path / "tray.png")
    code = "import sys; sys.modules.update(torch=None, onnx=None); from grainqc.cli import main; main()"
    command = [sys.executable, "-c", code, "measure", "kernels", tmp_path / "tray.png"]
    assert len(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()) == 1 + len(ROW)


@pytest.mark.usefixtures("public_data")
def test_real_wheat_laid_side_by_side():
    assert f1(score_scans([compose_wheat_tray(100, 0, slenderness=1.3, spread_degrees=10)])) >= 0.99


@pytest.mark.parametrize(("name", "seeds"), [("soybeans-on-blue", 30), ("beans-colour-card", 10)])
def test_awkward_photographs(public_data, name, seeds):
    assert len(extract_file(public_data / "scans" / "mixed" / f"{name}.jpg").features) == seeds


def test_a_tight_crop_is_measured_as_a_close_up(scan):
    picture = np.full((31, 79, 3), BLACK, np.uint8)
    draw(picture, (39, 15))
    found = scan(picture)
    assert found.features.column("area") == pytest.approx([(picture[..., 0] > 100).sum()], rel=0.03)
    assert "close_up" in codes(found)


def test_the_markings_of_a_bean_seen_close_up_are_not_kernels(public_data):
    whole = 0
    for path in sorted((public_data / "kernels" / "coffee").rglob("*.jpg"))[::25][:80]:
        with suppress(BadInputError):
            whole += len(extract_file(path).features) == 1
    assert whole >= 74


def test_the_kernels_in_a_round_dish_are_measured_and_not_the_dish(scan):
    picture = cv2.circle(np.full((500, 500, 3), BLACK, np.uint8), (250, 250), 190, WHITE, -1)
    for row in range(6):
        draw(picture, (250, 125 + 50 * row))
    assert len(scan(picture).features) == 6


@pytest.mark.parametrize(
    "semi_axes",
    [[(14, 7)] * 2, [(80, 8)] * 3, [(15, 15), (30, 30), (50, 50), (110, 110)]],
    ids=["small", "slender", "unlike"],
)
def test_a_few_seeds_of_any_size_and_shape_are_all_measured(scan, semi_axes):
    picture = np.full((900, 1200, 3), BLACK, np.uint8)
    for place, axes in enumerate(semi_axes):
        draw(picture, (150 + 280 * place, 400), semi_axes=axes)
    assert len(scan(picture).features) == len(semi_axes)


def test_seeds_packed_in_a_rectangle_are_not_a_card(scan):
    picture = np.full((600, 700, 3), BLACK, np.uint8)
    for row, column in np.ndindex(8, 10):
        draw(picture, (80 + 57 * column, 80 + 57 * row), semi_axes=(29, 29))
    assert len(scan(picture).features) == 80


def test_a_picture_too_dark_to_show_kernels_is_called_so(scan):
    with pytest.raises(BadInputError, match="almost black"):
        scan(tray() // 32)
