from dataclasses import replace

import cv2
import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.extraction import Region
from analysis.readers import envi
from analysis.simulate.rice import USABLE_NM, simulate_paddy, write_cube, write_envi
from analysis.spectra.pipeline import PIPELINE

NM = np.linspace(1000, 1600, 31)
SEED = 0.6 - 0.25 * np.linspace(0, 1, len(NM))
BOXES = (np.s_[5:17, 5:25], np.s_[20:40, 40:52], np.s_[44:56, 10:30])
SEEDS = np.array([SEED * 0.9, SEED, SEED * 1.1])


def source_in(folder):
    (source,) = PIPELINE.assemble_captures(PIPELINE.find_files([folder], {}), folder).sources
    return source


def codes(extraction):
    return {finding.code for finding in extraction.findings}


class Scan:
    """Three seeds, as arrays that a test may spoil before they are saved."""

    def __init__(self, folder):
        self.folder = folder
        self.rng = np.random.default_rng(0)
        self.response = np.linspace(2000, 3000, 80)[:, None] * self.rng.normal(1, 0.02, (80, len(NM)))
        self.offset = self.rng.normal(300, 10, self.response.shape)
        self.white, self.dark = self.counts(np.ones((20, 1, 1))), self.counts(np.zeros((9, 1, 1)))
        self.fields = {"x": {}, "WHITEREF_x": {}, "DARKREF_x": {}}
        self.lay(np.full((60, 80, len(NM)), 0.04))

    def lay(self, belt):
        self.scene = belt
        for box, spectrum in zip(BOXES, SEEDS, strict=True):
            self.scene[box] = spectrum
        self.cube = self.counts(self.scene)

    def counts(self, scene):
        exact = scene * self.response + self.offset
        return np.rint(exact + self.rng.normal(0, 3, exact.shape)).astype(np.uint16)

    def source(self, interleave="bil"):
        for name, values in zip(self.fields, (self.cube, self.white, self.dark), strict=True):
            if values is not None:
                fields = {"wavelength": list(NM[: values.shape[2]]), **self.fields[name]}
                write_envi(self.folder / f"{name}.hdr", values, interleave, **fields)
        return source_in(self.folder)

    def extract(self, interleave="bil"):
        return PIPELINE.extract(self.source(interleave))

    def assert_true_spectra(self, interleave="bil"):
        extraction = self.extract(interleave)
        np.testing.assert_allclose(extraction.features.values, SEEDS, atol=1e-3)
        return extraction


@pytest.fixture
def scan(tmp_path):
    return Scan(tmp_path)


@pytest.mark.parametrize(("belt", "interleave"), [(0.04, "bil"), (0.92, "bil"), (0.04, "bsq")])
def test_recovers_simulated_seeds_on_a_dark_or_bright_belt(tmp_path, belt, interleave):
    truth = write_cube(
        tmp_path, "x", simulate_paddy(1).reflectance[0], belt_reflectance=belt, interleave=interleave
    )
    extraction = PIPELINE.extract(replace(source_in(tmp_path), range_nm=USABLE_NM))
    x, y = extraction.positions.T
    rows = truth.mask[y, x] - 1
    assert sorted(rows) == list(range(8))
    assert np.array_equal(np.append(0, rows + 1)[extraction.mask()], truth.mask)
    np.testing.assert_allclose(extraction.features.values, truth.reflectance[rows, 13:213], atol=3e-3)
    assert extraction.features.columns[0].heading == "980.56"
    assert not extraction.findings
    pictures = extraction.pictures()
    assert (pictures.overview.shape, len(pictures.outlines)) == ((56, 112, 3), 8)


def test_the_real_corn_kernel_matches_plain_numpy(public_data, tmp_path):
    folder = public_data / "cubes/corn-kernel"
    (source,) = PIPELINE.assemble_captures(
        PIPELINE.find_files(list(folder.glob("4*.hdr")), {}), tmp_path
    ).sources
    extraction = PIPELINE.extract(source)
    counts, white, dark = (
        np.fromfile(file.path, "<u2").reshape(31, 580, 43).transpose(0, 2, 1) for file in source.files[1::2]
    )
    reflectance = (counts - dark.mean(axis=0)) / (white.mean(axis=0) - dark.mean(axis=0))
    mask, bright = extraction.mask() == 1, reflectance[:, :, 300] > 0.45
    assert (mask & bright).sum() / (mask | bright).sum() > 0.9
    np.testing.assert_allclose(extraction.features.values, [reflectance[mask].mean(axis=0)], atol=1e-5)


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<f4"])
def test_layout_and_block_size_change_nothing(scan, interleave, dtype, monkeypatch):
    monkeypatch.setattr(envi, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr("analysis.readers.envi.MAX_MAPPED_BYTES", 0)
    scan.cube = scan.cube.astype(dtype)
    scan.assert_true_spectra(interleave)


def test_falling_wavelengths_are_put_in_order_and_bad_bands_dropped(scan):
    scan.cube, scan.white, scan.dark = (values[:, :, ::-1] for values in (scan.cube, scan.white, scan.dark))
    for fields in scan.fields.values():
        fields.update(wavelength=list(NM[::-1]), bbl=[0] + [1] * 30)
    np.testing.assert_allclose(scan.extract().features.values, SEEDS[:, :-1], atol=1e-3)


@pytest.mark.parametrize("with_references", [False, True])
@pytest.mark.parametrize("scale", [None, 10000, 65535, 40000])
def test_a_cube_in_reflectance_is_not_corrected_again(scan, scale, with_references):
    scan.cube = np.rint(scan.scene * scale).astype(np.uint16) if scale else scan.scene.astype(np.float32)
    scan.fields["x"] = {"reflectance scale factor": scale or 1}
    if not with_references:
        scan.white = scan.dark = None
    assert scan.assert_true_spectra().facts["references"] == []


def test_an_eight_bit_cube_in_reflectance_is_not_corrected_again(scan):
    scan.cube, scan.fields["x"] = np.rint(scan.scene * 255).astype("u1"), {"reflectance scale factor": 255}
    np.testing.assert_allclose(scan.extract().features.values, SEEDS, atol=2e-3)


@pytest.mark.parametrize("ceiling", [8191, 65535])
def test_a_scale_that_is_the_ceiling_means_raw_counts(scan, ceiling):
    scan.fields["x"] = {"reflectance scale factor": ceiling, "ceiling": ceiling}
    with_references = scan.source()
    scan.assert_true_spectra()
    with pytest.raises(BadInputError, match=r"raw counts.*highest count"):
        PIPELINE.check(replace(with_references, files=with_references.files[:2]))


@pytest.mark.parametrize("kind", ["data", "data reflectance"])
def test_gains_and_offsets_give_reflectance(scan, kind):
    gains = np.linspace(1e-4, 2e-4, len(NM))
    scan.cube = np.rint((scan.scene + 0.1) / gains).astype(np.uint16)
    scan.fields["x"] = {f"{kind} gain values": list(gains), f"{kind} offset values": [-0.1] * len(NM)}
    assert scan.assert_true_spectra().facts["references"] == []


def test_a_cube_and_its_references_each_have_their_own_gains(scan):
    scan.cube, scan.white = scan.cube * 4 + 100, scan.white * 2
    scan.fields["x"] = {"data gain values": [0.25] * len(NM), "data offset values": [-25] * len(NM)}
    scan.fields["WHITEREF_x"] = {"data gain values": [0.5] * len(NM)}
    scan.assert_true_spectra()


@pytest.mark.parametrize(
    ("key", "white"),
    [
        *((key, {key: 4}) for key in ("tint", "exposure time", "integration time", ";Exposure (ms)")),
        ("tint", {"exposure_time_us": 4000}),
    ],
)
def test_a_white_reference_of_another_exposure_is_scaled(scan, key, white):
    scan.white = scan.counts(np.full((20, 1, 1), 0.5))
    scan.fields = {"x": {key: 8}, "WHITEREF_x": white, "DARKREF_x": {key: 8}}
    assert codes(scan.assert_true_spectra()) == {"white-exposure"}


def test_a_white_reference_is_corrected_by_its_own_dark_one(scan):
    scan.white = scan.counts(np.full((20, 1, 1), 0.5)) - 150
    scan.fields = {"x": {"tint": 8}, "WHITEREF_x": {"tint": 4}, "DARKREF_x": {"tint": 8}}
    write_envi(scan.folder / "WHITEDARKREF_x.hdr", scan.dark - 150, tint=4)
    assert len(scan.assert_true_spectra().facts["references"]) == 3


@pytest.mark.parametrize("ceiling", [4095, 4094, 8190, 3900])
def test_saturated_pixels_are_masked_in_every_band(scan, ceiling):
    scan.cube[8:10, 8:13] = 3500
    scan.cube[8:10, 8:13, 7:9] = ceiling
    extraction = scan.assert_true_spectra()
    assert (extraction.facts["saturated_px"], codes(extraction)) == (10, {"saturated"})


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
@pytest.mark.parametrize("name", ["x", "WHITEREF_x"])
def test_a_file_that_is_still_being_copied_is_refused(scan, interleave, name):
    source, path = scan.source(interleave), scan.folder / f"{name}.raw"
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(BadInputError, match=f"{name}.raw: .*not fully copied"):
        PIPELINE.check(source)


def test_a_background_that_was_masked_to_zero_is_no_broken_copy(scan):
    scan.lay(np.zeros_like(scan.scene))
    scan.cube = scan.scene.astype(np.float32)
    scan.assert_true_spectra()


def test_a_white_reference_near_the_dark_one_is_blamed(public_data):
    with pytest.raises(BadInputError, match=r"the white reference, .*WHITEREF_x.hdr, is too dark"):
        PIPELINE.extract(source_in(public_data / "awkward/white-near-dark"))


def test_dead_and_stuck_sensor_pixels_are_mended_and_dead_columns_masked(scan):
    for values in (scan.cube, scan.white, scan.dark):
        values[:, 12, 15], values[:, 45, 3], values[:, 20] = 300, 4095, 0
    extraction = scan.assert_true_spectra()
    assert [extraction.facts[key] for key in ("dead_elements", "dead_columns", "missing_px")] == [2, 1, 24]


def test_columns_beside_a_narrow_white_tile_are_masked(scan):
    scan.white[:, 65:] = scan.counts(np.full((20, 1, 1), 0.15))[:, 65:]
    assert scan.assert_true_spectra().facts["dead_columns"] == 15


def test_scattered_nan_is_masked(scan):
    scan.cube = scan.scene.astype(np.float32)
    scan.cube[10, 10, 1], scan.cube[0:3] = np.nan, np.nan
    assert scan.assert_true_spectra().facts["missing_px"] == 1


def test_a_band_without_light_is_left_out(scan):
    scan.white[:, :, 0] = scan.dark[0, :, 0]
    extraction = scan.extract()
    np.testing.assert_allclose(extraction.features.values, SEEDS[:, 1:], atol=1e-3)
    assert codes(extraction) == {"unlit-bands"}


def test_specks_are_dropped_and_corners_connect(scan):
    scan.scene[2:11, 60:69] = scan.scene[17:20, 25:28] = SEEDS[0]
    scan.lay(scan.scene)
    facts = scan.assert_true_spectra().facts
    assert (facts["areas_px"], facts["specks"]) == ([249, 240, 240], 1)


@pytest.mark.parametrize(("outside", "inside"), [(0.04, 0.9), (0.9, 0.04), (0.04, 0.25)])
def test_a_tray_unlike_its_surroundings_is_not_a_seed(scan, outside, inside):
    scan.scene[:] = outside
    scan.scene[2:58, 2:70] = inside
    scan.lay(scan.scene)
    scan.assert_true_spectra()


def test_a_coloured_tray_is_not_a_seed(scan):
    scan.scene[2:59, 2:70] = np.linspace(0.3, 0.9, len(NM))
    scan.lay(scan.scene)
    scan.assert_true_spectra()


def test_a_rectangular_cup_of_grain_is_not_a_tray(scan):
    scan.scene[:] = 0.04
    scan.scene[5:55, 5:75] = SEED * np.kron(scan.rng.uniform(0.8, 1.2, (10, 14)), np.ones((5, 5)))[..., None]
    scan.cube = scan.counts(scan.scene)
    assert scan.extract().facts["areas_px"] == [3500]


def test_a_coloured_label_is_not_a_seed(scan):
    scan.scene[5:25, 58:75] = np.linspace(0.3, 0.7, len(NM))
    scan.lay(scan.scene)
    scan.assert_true_spectra()


def test_a_deep_shadow_on_a_white_tray_does_not_join_its_seed(scan):
    scan.scene[:] = 0.9
    scan.scene[20:40, 52:58] = scan.scene[17:21, 5:25] = 0.4
    scan.lay(scan.scene)
    scan.assert_true_spectra()


def test_a_dim_seed_among_bright_ones_is_found(scan):
    scan.scene[BOXES[0]] = 0.3 * SEED
    scan.cube = scan.counts(scan.scene)
    np.testing.assert_allclose(scan.extract().features.values, [0.3 * SEED, *SEEDS[1:]], atol=1e-3)


def test_a_white_tile_in_the_picture_is_not_a_seed(scan):
    scan.scene[:, 58:] = 1
    scan.lay(scan.scene)
    scan.assert_true_spectra()


def test_grain_that_fills_the_picture_is_not_taken_for_the_belt(scan):
    scan.scene[:] = SEED
    scan.scene[20:32, 20:32] = 0.04
    scan.cube = scan.counts(scan.scene)
    np.testing.assert_allclose(scan.extract().features.values, [SEED], atol=1e-3)


def test_only_the_region_is_measured(scan):
    extraction = PIPELINE.extract(replace(scan.source(), region=Region(35, 10, 30, 40)))
    np.testing.assert_allclose(extraction.features.values, SEEDS[1:2], atol=1e-3)


@pytest.mark.parametrize("count", [2, 3])
def test_touching_seeds_each_get_their_own_spectrum(scan, count):
    scan.scene[:] = 0.04
    for row in range(count):
        seed = cv2.ellipse(np.zeros((60, 80), np.uint8), (40, 14 + 14 * row), (16, 7), 0, 0, 360, 1, -1)
        scan.scene[seed > 0] = SEEDS[row]
    scan.cube = scan.counts(scan.scene)
    np.testing.assert_allclose(scan.extract().features.values, SEEDS[:count], atol=3e-3)


def test_grey_seeds_on_a_bright_coloured_tray_are_not_taken_for_gaps(scan):
    scan.scene[:] = np.linspace(0.6, 0.95, len(NM))
    for box in BOXES:
        scan.scene[box] = 0.3
    scan.cube = scan.counts(scan.scene)
    np.testing.assert_allclose(scan.extract().features.values, np.full(SEEDS.shape, 0.3), atol=1e-3)


def with_nan_band(scan):
    cube = scan.scene.astype(np.float32)
    cube[:, :, 15] = np.nan
    return {"cube": cube}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda scan: {"white": scan.dark, "dark": scan.white}, "no brighter than the dark"),
        (lambda scan: {"white": scan.counts(np.zeros((5, 1, 1)))}, "no brighter than the dark"),
        (lambda scan: {"white": np.full_like(scan.white, 4095)}, "white reference is saturated"),
        (lambda scan: {"white": scan.white.clip(max=2700)}, "white reference is saturated"),
        (lambda scan: {"white": scan.counts(np.full((5, 1, 1), 0.15))}, "times as bright as white"),
        (lambda scan: {"cube": scan.counts(np.full((60, 1, 1), 0.04))}, "no seeds"),
        (lambda scan: {"cube": np.where(scan.scene > 0.1, 4095, scan.cube)}, "seeds are saturated"),
        (lambda scan: {"cube": np.full(scan.cube.shape, np.nan, np.float32)}, "NaN"),
        (with_nan_band, "NaN .* at 1300 nm"),
    ],
)
def test_unusable_values_are_refused_with_the_cause(scan, spoil, cause):
    vars(scan).update(spoil(scan))
    with pytest.raises(BadInputError, match=rf"x\.hdr: .*{cause}"):
        scan.extract()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda scan: {"white": scan.white[:, :70]}, "white reference is 70 samples wide"),
        (lambda scan: {"dark": scan.dark[:, :, :20]}, "dark reference .* with 20 bands"),
        (lambda scan: {"dark": None}, "add the dark reference"),
        (lambda scan: {"cube": scan.cube.astype("f4"), "white": None, "dark": None}, "raw counts"),
        (lambda scan: scan.fields["WHITEREF_x"].update(wavelength=list(NM + 5)), "other wavelengths"),
        (lambda scan: scan.fields.update(x={"tint": 8}, DARKREF_x={"tint": 4}), "exposed for 4 ms"),
        (lambda scan: scan.fields.update(x={"tint": 8}, WHITEREF_x={"exposure": 8000}), "exposed for 8000"),
        (lambda scan: scan.fields.update(x={"gain": 2}, WHITEREF_x={"gain": 1}), "“gain” of 1, but"),
        (lambda scan: scan.fields.update(x={"tint2": 2}, WHITEREF_x={"tint2": 1}), "“tint2” of 1, but"),
    ],
)
def test_references_that_do_not_fit_are_refused_by_the_check(scan, spoil, cause):
    vars(scan).update(spoil(scan) or {})
    with pytest.raises(BadInputError, match=cause):
        PIPELINE.check(scan.source())


def test_stored_files_are_known_by_name_and_role_alone(scan, tmp_path):
    source = scan.source()
    stored = [file._replace(path=file.path.rename(tmp_path / str(n))) for n, file in enumerate(source.files)]
    assert len(PIPELINE.extract(replace(source, files=tuple(stored))).features) == 3
