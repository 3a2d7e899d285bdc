import numpy as np

from analysis.kernels.recipes.auto import AutoClassifier, ShiftAugmenter


def trays(count, cast, seed):
    """Sorted trays. Shape tells the class fairly; eight colours would, but for each tray's `cast`."""
    rng = np.random.default_rng(seed)
    tray = np.repeat(np.arange(count), 50)
    y = tray % 2
    colours = y[:, None] + cast * rng.normal(size=(count, 8))[tray] + rng.normal(0, 0.3, (len(y), 8))
    return np.column_stack([2 * y + rng.normal(size=len(y)), colours]), y, tray


def test_colour_that_changes_from_tray_to_tray_is_not_learned_as_the_class():
    X, y, _ = trays(60, cast=4, seed=1)
    assert AutoClassifier().fit(*trays(14, cast=4, seed=0)).score(X, y) > 0.76  # shape alone allows 0.84


def test_colour_that_holds_across_trays_is_used():
    X, y, _ = trays(60, cast=0.05, seed=1)
    assert AutoClassifier().fit(*trays(14, cast=0.05, seed=0)).score(X, y) > 0.99


def test_a_class_of_six_kernels_in_a_thousand_is_found():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(1000, 20)), rng.normal(size=(400, 20))
    X[:6, :4] += 3.5
    new[:40, :4] += 3.5
    called = AutoClassifier().fit(X, np.arange(1000) < 6, np.arange(1000) % 6).predict(new)
    assert called[:40].mean() > 0.85
    assert called[40:].mean() < 0.01


def test_the_same_seed_gives_the_same_model():
    X, y, groups = trays(4, cast=1, seed=0)
    first, second = (AutoClassifier(seed=3).fit(X, y, groups).predict_proba(X) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_shifts_vary_as_the_groups_do_and_not_as_the_classes_do():
    X, y, groups = trays(400, cast=2, seed=0)
    spreads = ShiftAugmenter(X, y, groups, np.random.default_rng(0)).shifts.std(axis=0)
    assert spreads[0] < 0.2
    np.testing.assert_allclose(spreads[1:], 2, rtol=0.12)
