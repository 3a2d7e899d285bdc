import cv2
import numpy as np
import pytest

from analysis.flour.region import find_regions
from analysis.simulate.flour import simulate_flour

FLOUR = simulate_flour("malting", background=None, dpi=254, size_mm=(60, 45)).pixels[..., ::-1]
Y, X = np.indices(FLOUR.shape[:2])
BLACK, WHITE, GREY, BLUE, CARD = (
    (20, 20, 20),
    (245, 245, 245),
    (200, 200, 200),
    (180, 100, 50),
    (70, 110, 150),
)
CREAM = (185, 212, 225)
RECTANGLE = (abs(X - 300) < 200) & (abs(Y - 225) < 120)


def sheet(bgr, noise=1.5):
    return np.add(bgr, np.random.default_rng(0).normal(0, noise, (*X.shape, 1)))


def disc(x=300, y=225, radius=150, fade_px=1):
    return np.clip((radius - np.hypot(X - x, Y - y)) / fade_px + 0.5, 0, 1)


def lay(top, cover, under):
    return top * cover[..., None] + under * (1 - cover[..., None])


def specked(picture, count):
    for centre in np.random.default_rng(0).integers((600, 450), size=(count, 2)):
        cv2.circle(picture, centre.tolist(), 2, (80, 110, 140), cv2.FILLED)
    return picture


def regions(picture):
    return find_regions(picture.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    "background",
    [
        *(pytest.param(sheet(bgr), id=str(bgr)) for bgr in (BLACK, WHITE, GREY, BLUE)),
        pytest.param(sheet(CARD, noise=5), id="brown card"),
        pytest.param(sheet(GREY) + X[..., None] / 12, id="uneven light"),
        pytest.param(sheet(WHITE) * (1 - 0.45 * disc(312, 237, fade_px=25))[..., None], id="shadow"),
        pytest.param(lay(sheet(WHITE), disc(radius=215), sheet(BLACK)), id="white dish"),
        pytest.param(lay(sheet(WHITE), X < 130, sheet(BLACK)), id="label"),
        pytest.param(lay(sheet(BLACK), X < 25, sheet(WHITE)), id="scanner's edge"),
    ],
)
def test_the_region_is_the_square_within_the_heap(background):
    (region,) = regions(lay(FLOUR, disc(), background))
    assert region.crop(disc()).min() == 1
    assert region.width == region.height > 0.85 * 150 * np.sqrt(2)


def test_the_thin_rim_of_a_heap_is_left_out():
    cover = disc(fade_px=70)
    (region,) = regions(lay(FLOUR, cover, sheet(BLACK)))
    assert region.crop(cover).mean() > 0.995
    assert region.width > 150


def test_holes_in_a_heap_are_filled():
    assert regions(lay(FLOUR, disc() - disc(radius=20), sheet(BLACK))) == regions(
        lay(FLOUR, disc(), sheet(BLACK))
    )


@pytest.mark.parametrize(
    "cover",
    [disc(x=60, radius=260), disc(radius=330), disc(radius=215) * (1 - disc(x=380, radius=150))],
    ids=["off the edge", "all but the corners", "crescent"],
)
def test_an_awkward_heap_still_gives_only_flour(cover):
    (region,) = regions(lay(FLOUR, cover, sheet(BLACK)))
    assert region.crop(cover).min() == 1
    assert region.width > 90


def test_the_largest_heap_comes_first():
    first, second = regions(lay(FLOUR, disc(x=120, radius=90) + disc(x=420, radius=130), sheet(BLACK)))
    assert first.x > 300 > second.x


@pytest.mark.parametrize(("flakes", "radius"), [(0, 0), (2000, 2), (300, 6), (40, 15)])
def test_flour_from_edge_to_edge_is_used_whole_however_branny(flakes, radius):
    picture = FLOUR.copy()
    for centre in np.random.default_rng(0).integers((600, 450), size=(flakes, 2)):
        cv2.circle(picture, centre.tolist(), radius, (50, 80, 110), cv2.FILLED)
    assert regions(picture) == [(0, 0, 600, 450)]


@pytest.mark.parametrize(
    "flour",
    [
        pytest.param(specked(sheet((185, 212, 225), noise=0.4), 60), id="smooth and cream, with husks"),
        pytest.param(specked(sheet((218, 232, 238), noise=0.5), 60), id="smooth and white, with husks"),
        pytest.param(sheet((22, 32, 48), noise=3), id="roasted"),
    ],
)
def test_a_smooth_or_dark_flour_from_edge_to_edge_is_used_whole(flour):
    assert regions(flour) == [(0, 0, 600, 450)]


def test_a_heap_of_roasted_flour_on_white_is_found():
    (region,) = regions(lay(sheet((22, 32, 48), noise=3), disc(), sheet(WHITE)))
    assert region.crop(disc()).min() == 1


def test_flour_in_a_rectangular_dish_is_no_sheet():
    (region,) = regions(lay(FLOUR, RECTANGLE, sheet(BLACK)))
    assert region.crop(RECTANGLE).all()


def test_two_flours_side_by_side_are_used_whole():
    assert regions(lay(FLOUR * 0.7, X < 250, FLOUR)) == [(0, 0, 600, 450)]


def test_real_textures_are_used_whole(public_data):
    pictures = [cv2.imread(path) for path in sorted((public_data / "textures").glob("*/*.png"))]
    assert len(pictures) == 324
    assert all(find_regions(one) == [(0, 0, one.shape[1], one.shape[0])] for one in pictures)


@pytest.mark.parametrize(
    "blank",
    [
        pytest.param(sheet(BLACK, noise=4), id="black"),
        pytest.param(sheet(CARD, noise=0), id="one colour"),
        pytest.param(sheet(BLUE, noise=3), id="blue"),
        *(pytest.param(sheet(CREAM, noise), id=f"cream card {noise}") for noise in (0.4, 1.5, 3)),
        pytest.param(cv2.GaussianBlur(sheet(CREAM, noise=6), (0, 0), 0.8), id="card with fibres"),
        pytest.param(sheet(CARD), id="brown card"),
        pytest.param(lay(sheet(CREAM), RECTANGLE, sheet(BLACK)), id="a piece of card"),
        pytest.param(lay(sheet(WHITE), RECTANGLE, sheet(BLACK)), id="a label"),
        pytest.param(sheet((225, 238, 243)), id="yellowed lid"),
        pytest.param(specked(sheet((225, 238, 243)), 8), id="dusty lid"),
        pytest.param(sheet(WHITE) + 2 * np.sin(X / 3)[..., None], id="streaks"),
        pytest.param(sheet((21, 26, 28), noise=3), id="warm black"),
        pytest.param(sheet(GREY, noise=3) + X[..., None] / 12, id="uneven light"),
        pytest.param(lay(sheet(BLACK), X < 25, sheet(WHITE)), id="scanner's edge"),
    ],
)
def test_a_blank_scan_has_no_region(blank):
    assert regions(blank) == []


def test_a_white_powder_with_soft_lumps_is_not_a_blank_lid():
    lumps = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 30, X.shape), (0, 0), 4)
    assert regions(sheet((230, 230, 230), noise=1) + lumps[..., None]) == [(0, 0, 600, 450)]
    assert regions(sheet(BLUE, noise=1) + lumps[..., None]) == []


def test_a_small_scan_of_pale_fine_flour_is_not_card():
    flour = simulate_flour("naked", cultivar=8, seed=24, dpi=300, background=None, size_mm=(18, 18))
    assert len(find_regions(np.ascontiguousarray(flour.pixels[..., ::-1]))) == 1
