"""Find the standards that would spoil a transfer: swapped names, another sample, or a bad scan."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from analysis.errors import BadInputError
from analysis.learning.frozen import Matrix
from analysis.learning.splits import evenly_spaced_indices
from analysis.spectra.instrument_map import fit_instrument_map
from analysis.spectra.ridge import Ridge
from analysis.spectra.standards import MIN_STANDARDS, principal_scores, spectral_shapes

_MAX_TRAINING_ROWS = 300
_SWAP_GAIN = 2.5  # how many times better other pairs must fit, in squared distance
# As multiples of the median over the standards:
_MAX_DIFFERENCE = 8.0  # between the two spectra of a pair
_MAX_DISTANCE = 4.5  # in composition
_MAX_DISTANCE_IF_LIKE_ANOTHER = 2.5
_MIN_BAD_DIFFERENCE = 3.0  # as a multiple of how far training spectra usually are from their median
# As shares of the usual distance between different standards:
_MIN_SHARE_OF_STRANGER = 0.4  # a pair that is closer does no harm
_MAX_PAIR_TO_STRANGER = 0.7  # for the median pair


def screen_standards(
    names: NDArray[np.str_], old_nm: NDArray, old: Matrix, new_nm: NDArray, new: Matrix, X: Matrix, y: Matrix
) -> tuple[NDArray[np.bool_], dict[str, str]]:
    """Return a mask of the sound standards, and by name, why each of the others is left out.

    `X` and `y` are the training set, on the old instrument. The worst fault goes first and the map is fitted
    again, since one fault can hide another.
    """
    rows = evenly_spaced_indices(len(X), _MAX_TRAINING_ROWS)
    flat = np.flatnonzero((np.ptp(old, axis=1) == 0) | (np.ptp(new, axis=1) == 0))
    faults = dict.fromkeys(flat.tolist(), "one of its scans is a flat line")
    while (sound := ~np.isin(np.arange(len(names)), list(faults))).sum() >= MIN_STANDARDS:
        move = fit_instrument_map(old_nm, old[sound], new_nm, new[sound])
        moved, scanned, training = move(old[sound]), new[sound], move(X[rows])
        distances = _distances(moved, scanned, training, y[rows])
        found = (
            _swaps(distances, names[sound]) or _bad_scan(moved, scanned, training) or _other_sample(distances)
        )
        if not found:
            _check_pairs_match(distances)
            break
        faults |= {int(np.flatnonzero(sound)[place]): cause for place, cause in found.items()}
    return sound, {
        str(names[place]): f"Standard {names[place]} was left out: {cause}."
        for place, cause in sorted(faults.items())
    }


def _distances(moved: Matrix, new: Matrix, X: Matrix, y: Matrix) -> Matrix:
    """Return the distance in composition from each new scan (rows) to each old scan (columns).

    Composition is the main components and a rough prediction of each target, each in units of its usual
    difference within a pair.
    """
    training, shapes = spectral_shapes(X), spectral_shapes(np.vstack([moved, new]))
    predictions, errors = [], []
    for values in y.T:
        known = np.isfinite(values)
        if known.sum() >= MIN_STANDARDS:
            ridge, measured = Ridge.linear(training[known]), values[known, None]
            penalties, held_out = ridge.tune(measured, np.arange(len(measured)))
            predictions.append(ridge.step(ridge.solve(measured, penalties), measured.mean(axis=0))(shapes))
            errors.append(np.median(np.abs(held_out)))
    old_scores, new_scores = np.split(np.hstack([principal_scores(training, shapes), *predictions]), 2)
    new_scores = new_scores - np.median(new_scores - old_scores, axis=0)
    usual = np.median(np.abs(new_scores - old_scores), axis=0)
    of_components = usual[: len(usual) - len(errors)]
    usual = np.maximum(usual, [*np.full_like(of_components, np.median(of_components)), *errors]) + 1e-12
    return np.linalg.norm((new_scores[:, None] - old_scores) / usual, axis=2) + 1e-9


def _swaps(distances: Matrix, names: NDArray[np.str_]) -> dict[int, str]:
    """Return the standards whose scans fit far better if their names are exchanged."""
    squares = distances**2
    rows, partners = linear_sum_assignment(squares)
    cycles = connected_components(np.eye(len(rows))[partners], directed=False)[1]
    gains = np.bincount(cycles, squares[rows, rows]) / np.bincount(cycles, squares[rows, partners])
    return {
        row: f"its new scan looks like {names[partners[row]]}, so the two may be swapped"
        for row in np.flatnonzero(gains[cycles] > _SWAP_GAIN).tolist()
    }


def _bad_scan(moved: Matrix, new: Matrix, X: Matrix) -> dict[int, str]:
    """Return the standard whose two spectra differ most in level, shape or noise, if that is far too much.

    They must also differ more than the training spectra `X` do, since repacking is sometimes very uneven.
    """
    ratios = []
    for view in (np.asarray, spectral_shapes, partial(np.diff, n=2)):
        sizes = _departures(view(new) - view(moved))
        limit = max(_MAX_DIFFERENCE * np.median(sizes), _MIN_BAD_DIFFERENCE * np.median(_departures(view(X))))
        ratios.append(sizes / (limit + 1e-30))
    worst = np.max(ratios, axis=0)
    cause = "its two scans differ far more than the others' do, so one may be a bad scan"
    return {int(worst.argmax()): cause} if worst.max() > 1 else {}


def _departures(X: Matrix) -> NDArray:
    return np.linalg.norm(X - np.median(X, axis=0), axis=1)


def _other_sample(distances: Matrix) -> dict[int, str]:
    """Return the standard whose two scans differ most in composition, if they cannot be of one sample."""
    own = np.diag(distances)
    worst = int(own.argmax())
    is_like_another = min(distances[worst].min(), distances[:, worst].min()) < 0.8 * own[worst]
    ratio = _MAX_DISTANCE_IF_LIKE_ANOTHER if is_like_another else _MAX_DISTANCE
    limit = max(ratio * max(np.median(own), 1), _MIN_SHARE_OF_STRANGER * _between_standards(distances))
    return {worst: "its two scans do not look like the same sample"} if own[worst] > limit else {}


def _between_standards(distances: Matrix) -> float:
    return float(np.median(distances[~np.eye(len(distances), dtype=bool)]))


def _check_pairs_match(distances: Matrix) -> None:
    if np.median(np.diag(distances)) > _MAX_PAIR_TO_STRANGER * _between_standards(distances):
        raise BadInputError(
            "The standards' new scans do not clearly match their old scans. "
            "Check their names, or use samples that differ more."
        )
