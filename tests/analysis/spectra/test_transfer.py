import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.chosen_test_set import ChosenTestSet
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model
from analysis.learning.monitoring import correct_bias_and_slope
from analysis.simulate.instruments import rescan
from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from analysis.spectra.bands import band_columns, wavelengths_nm
from analysis.spectra.instrument_map import fit_instrument_map
from analysis.spectra.plsr import Plsr
from analysis.spectra.standards import Standards, rank_standards
from analysis.spectra.transfer import copy_corrections, prepare_transfer, train_transferred

NEW_NM = np.arange(1001.5, 1700, 4.0)  # another step, and a range that starts and ends later
TRAINING, STANDARDS, LATER = (simulate_wheat(count, seed) for seed, count in enumerate((60, 10, 200)))
NAMES = np.array([f"S{number}" for number in range(10)])


def features(spectra, nm=WAVELENGTHS_NM):
    return Features(np.asarray(spectra, np.float32), band_columns(nm))


def on_new(wheat, **differences):
    return rescan(WAVELENGTHS_NM, wheat.absorbance, NEW_NM, seed=len(wheat.protein), **differences)


DATASET = Dataset(
    features(TRAINING.absorbance),
    [Target("moisture"), Target("protein")],
    np.column_stack([TRAINING.moisture, TRAINING.protein]),
    *2 * [np.arange(60).astype(str)],
)


def prepare(new, nm=NEW_NM, old=STANDARDS.absorbance):
    return prepare_transfer(
        DATASET, Standards(NAMES[: len(new)], features(old[: len(new)]), features(new, nm))
    )


def outcome(model, spectra):
    """RMSEP of protein, the share that its intervals cover, and the share flagged."""
    predicted = model.predict(features(spectra, NEW_NM), np.arange(200).astype(str))
    covered = (predicted.low[:, 1] <= LATER.protein) & (LATER.protein <= predicted.high[:, 1])
    rmsep = np.sqrt(np.mean((predicted.values[:, 1] - LATER.protein) ** 2))
    return rmsep, covered.mean(), 1 - predicted.in_domain.mean()


@pytest.fixture(scope="module")
def model():
    return train_transferred(prepare(on_new(STANDARDS)), "plsr")


def test_a_saved_model_predicts_on_the_new_grid_with_honest_intervals(model, tmp_path):
    model.save(tmp_path / "model")
    rmsep, covered, flagged = outcome(Model.load(tmp_path / "model"), on_new(LATER))
    recalibrated = Plsr().fit(on_new(TRAINING), TRAINING.protein).predict(on_new(LATER))[:, 0]
    assert rmsep < 1.15 * np.sqrt(np.mean((recalibrated - LATER.protein) ** 2))
    assert 0.9 <= covered <= 0.99
    assert flagged <= 0.15
    assert wavelengths_nm(model.columns).tolist() == NEW_NM[NEW_NM <= 1650].tolist()
    assert model.report["findings"] == [
        "Only 1001.5 to 1649.5 nm is used, the range that both instruments measure."
    ]


def test_a_noisier_instrument_gets_a_larger_expected_error_and_keeps_its_coverage(model):
    noisy = train_transferred(prepare(on_new(STANDARDS, noise=1.7e-3)), "plsr")
    rmsep, covered, flagged = outcome(noisy, on_new(LATER, noise=1.7e-3))
    quiet, expected = (one.report["transfer"]["targets"][1]["expected_error"] for one in (model, noisy))
    assert expected > 1.3 * quiet
    assert expected == pytest.approx(rmsep, rel=0.35)
    assert covered >= 0.88
    assert flagged <= 0.15
    assert noisy.report["regression"][1]["grade"] != model.report["regression"][1]["grade"]


def test_the_old_instruments_spectra_are_outside_the_new_domain(model):
    unmoved = [np.interp(NEW_NM, WAVELENGTHS_NM, spectrum) for spectrum in LATER.absorbance]
    assert outcome(model, unmoved)[2] == 1


@pytest.mark.parametrize("unit", [lambda X: X, lambda X: 100 * 10**-X], ids=["absorbance", "per cent"])
def test_the_map_predicts_unseen_spectra_to_within_their_noise(unit):
    nm = NEW_NM[NEW_NM < 1640]
    new, later = (unit(on_new(wheat)[:, : len(nm)]) for wheat in (STANDARDS, LATER))
    move = fit_instrument_map(WAVELENGTHS_NM, STANDARDS.absorbance, nm, new)
    assert (move(LATER.absorbance) - later).std() < 0.25 * (later - later.mean(axis=0)).std()


def test_the_map_finds_a_shift_of_the_wavelength_scale():
    nm, old = WAVELENGTHS_NM, STANDARDS.absorbance
    new = rescan(nm, old, nm, shift_nm=3)
    shift_nm = 5 * fit_instrument_map(nm, old, nm, new).curves[0]
    assert shift_nm[70] == pytest.approx(3, abs=1)


def spoiled(change):
    new = on_new(STANDARDS)
    change(new)
    return new


def swap(new, *rows):
    new[list(rows)] = new[np.roll(rows, 1)]


@pytest.mark.parametrize(
    ("change", "names", "cause"),
    [
        (lambda new: swap(new, 1, 2), ["S1", "S2"], "Standard S1 was left out: its new scan looks like S2"),
        (lambda new: swap(new, 1, 2, 7), ["S1", "S2", "S7"], "may be swapped"),
        (lambda new: np.put(new[4], 60, 0.5), ["S4"], "bad scan"),
        (lambda new: new[4].fill(0), ["S4"], "flat line"),
        (lambda new: np.multiply(new[4], 100, out=new[4]), ["S4"], "bad scan"),
        (lambda new: np.copyto(new[4], new[5]), ["S4"], "do not look like the same sample"),
    ],
)
def test_a_faulty_standard_is_named_and_has_no_effect(change, names, cause):
    prepared = prepare(spoiled(change))
    assert list(prepared.rejected) == names
    assert cause in prepared.rejected[names[0]]
    sound = ~np.isin(NAMES, names)
    without = prepare(on_new(STANDARDS)[sound], old=STANDARDS.absorbance[sound])
    assert np.array_equal(prepared.dataset.features.values, without.dataset.features.values)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((on_new(STANDARDS)[:4],), "needs 5 standards"),
        ((np.roll(on_new(STANDARDS), 1, axis=0),), "standards can be used"),
        ((on_new(STANDARDS), NEW_NM + 700), "share too few wavelengths"),
        ((STANDARDS.absorbance, WAVELENGTHS_NM), "are identical"),
        (
            (
                STANDARDS.absorbance,
                WAVELENGTHS_NM,
                rescan(WAVELENGTHS_NM, STANDARDS.absorbance, WAVELENGTHS_NM),
            ),
            "not swapped",
        ),
    ],
)
def test_standards_that_cannot_work_are_refused(arguments, cause):
    with pytest.raises(BadInputError, match=cause):
        prepare(*arguments)


def test_the_first_standards_span_the_range_of_each_target():
    values = DATASET.values
    first = rank_standards(TRAINING.absorbance, values)[:10]
    assert (np.ptp(values[first], axis=0) > 0.85 * np.ptp(values, axis=0)).all()


def test_a_bias_correction_is_carried_over(model):
    predicted = np.linspace(10, 14, 20)
    corrected = correct_bias_and_slope(model, {"protein": np.array([predicted + 1, predicted])}, False)
    copied = copy_corrections(model, model, corrected)
    change = copied.heads[0].predictor(model.canary) - model.heads[0].predictor(model.canary)
    assert change == pytest.approx(np.tile([0, 1], (len(change), 1)))


def test_too_small_a_training_set_is_refused_before_the_standards_are_judged_by_it():
    standards = Standards(NAMES, features(STANDARDS.absorbance), features(on_new(STANDARDS), NEW_NM))
    with pytest.raises(BadInputError, match=r"needs 10 samples with lab values\. It has 2"):
        prepare_transfer(DATASET.take(np.arange(2)), standards)


def test_the_default_recipe_transfers_with_a_chosen_test_set():
    standards = Standards(NAMES, features(STANDARDS.absorbance), features(on_new(STANDARDS), NEW_NM))
    test = ChosenTestSet("year = 2026", np.arange(60) >= 40)
    model = train_transferred(prepare_transfer(DATASET, standards, test))
    protein = model.report["regression"][1]
    assert (protein["cross_validation"]["n"], protein["test"]["n"]) == (40, 20)
    assert outcome(model, on_new(LATER))[0] < 1.3 * model.report["transfer"]["targets"][1]["expected_error"]


def test_a_test_sample_is_not_used_as_a_standard():
    names = DATASET.names[35:45]
    new = rescan(WAVELENGTHS_NM, TRAINING.absorbance[35:45], NEW_NM)
    standards = Standards(names, features(TRAINING.absorbance[35:45]), features(new, NEW_NM))
    test = ChosenTestSet("year = 2026", np.arange(60) >= 40)
    prepared = prepare_transfer(DATASET, standards, test)
    assert prepared.names == ["35", "36", "37", "38", "39"]
    assert "Standards that are in the test set were not used: 5." in prepared.notes
    with pytest.raises(BadInputError, match="5 standards that are not in the test set"):
        prepare_transfer(DATASET, standards, ChosenTestSet("year = 2026", np.isin(DATASET.names, names)))


def test_instruments_the_wrong_way_round_are_refused_on_another_grid_too():
    other = rescan(WAVELENGTHS_NM, STANDARDS.absorbance, WAVELENGTHS_NM)
    with pytest.raises(BadInputError, match="not swapped"):
        prepare(STANDARDS.absorbance[:, ::2], WAVELENGTHS_NM[::2], old=other)
