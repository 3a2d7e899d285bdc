"""Train a calibration for a new instrument, from an old instrument's training set and a few standards."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.chosen_test_set import ChosenTestSet
from analysis.learning.dataset import Dataset
from analysis.learning.domain import HotellingQ, Widen
from analysis.learning.domain_checks import check_finite
from analysis.learning.estimator import Regressor
from analysis.learning.frozen import Matrix
from analysis.learning.metrics import grade_calibration
from analysis.learning.model import Model, Progress
from analysis.learning.regression import MIN_SAMPLES
from analysis.learning.report import RegressionFigures, Report, TransferSummary
from analysis.learning.steps import Affine, Chain
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.readers.tables import normalise_text
from analysis.spectra.bands import band_columns, describe_grid, match_bands, wavelengths_nm
from analysis.spectra.desensitising import Desensitised
from analysis.spectra.instrument_map import InstrumentMap, fit_instrument_map
from analysis.spectra.standard_checks import screen_standards
from analysis.spectra.standards import MIN_STANDARDS, Standards

_FOLDS = 5
_MIN_SHARED_BANDS = 8
_MAX_GAP = 3.1  # in steps of the old grid; new bands in a wider gap are not used
_TRAINING_SHARE = 0.65  # of the time; the rest goes to holding out standards
_REVERSED = 2.5  # how many times nearer to the training set the new scans must be, to be taken for the old


@dataclass(frozen=True, eq=False)
class PreparedTransfer:
    """The checked standards, and the training set as the new instrument would have measured it."""

    dataset: Dataset
    names: list[str]  # of the standards that are used
    rejected: dict[str, str]  # a sentence for each of the others, by name
    notes: list[str]
    move: InstrumentMap
    old: Matrix  # (standards, old bands)
    new: Matrix  # (standards, new bands)
    old_spectra: Matrix  # of the training set
    test: ChosenTestSet | None


def prepare_transfer(
    dataset: Dataset, standards: Standards, test: ChosenTestSet | None = None
) -> PreparedTransfer:
    """Check the standards, and move the training set to the new instrument. Refuses unfit standards."""
    if (count := len(standards.names)) < MIN_STANDARDS:
        raise BadInputError(
            f"A transfer needs {MIN_STANDARDS} standards on both instruments. It has {count}."
        )
    notes = []
    if test:
        standards = _outside_test_set(standards, dataset, test)
        if tested := count - len(standards.names):
            notes.append(f"Standards that are in the test set were not used: {tested:,}.")
            count -= tested
    for features in (dataset.features, standards.old, standards.new):
        check_finite(features)
    old_nm = np.sort(wavelengths_nm(dataset.features.columns))
    new_nm = _covered_bands(old_nm, np.sort(wavelengths_nm(standards.new.columns)))
    X, old, new = _on(dataset.features, old_nm), _on(standards.old, old_nm), _on(standards.new, new_nm)
    rows = _fitted_rows(test.withhold(dataset) if test else dataset)
    if rows.sum() < MIN_SAMPLES:
        raise BadInputError(f"Training needs {MIN_SAMPLES} samples with lab values. It has {rows.sum()}.")
    _check_order(_interpolated(X[rows], old_nm, new_nm), _interpolated(old, old_nm, new_nm), new)
    sound, rejected = screen_standards(
        standards.names, old_nm, old, new_nm, new, X[rows], dataset.values[rows]
    )
    if sound.sum() < max(MIN_STANDARDS, count / 2):
        causes = " ".join(rejected.values())
        raise BadInputError(f"Only {sound.sum()} of the {count} standards can be used. {causes}")

    move = fit_instrument_map(old_nm, old[sound], new_nm, new[sound])
    features = Features(move(X).astype(np.float32), band_columns(new_nm))
    moved = Dataset(
        features, dataset.targets, dataset.values, dataset.groups, dataset.names, dataset.excluded
    )
    if np.ptp(new_nm) < 0.95 * np.ptp(old_nm):
        notes.append(
            f"Only {new_nm[0]:g} to {new_nm[-1]:g} nm is used, the range that both instruments measure."
        )
    names = standards.names[sound].tolist()
    return PreparedTransfer(moved, names, rejected, notes, move, old[sound], new[sound], X, test)


def train_transferred(
    prepared: PreparedTransfer,
    recipe: str = "auto",
    options: Mapping[str, int | str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    earlier: TransferSummary | None = None,
) -> Model:
    """Train and validate on the moved spectra, then widen the intervals and limits by held-out standards.

    `earlier` is the transfer that made the training spectra, if one did. Its error stays in them.
    """
    if test := prepared.test:
        withheld = replace(prepared, dataset=test.withhold(prepared.dataset), test=None)
        return test.score(
            train_transferred(withheld, recipe, options, seed, progress, earlier), prepared.dataset
        )
    report_progress = progress or (lambda fraction, step: None)
    pipeline = pipelines()["spectra"]
    plain = pipeline.recipe(recipe)

    def desensitised(**settings: int | str) -> Regressor:
        return Desensitised(plain.estimator(**settings), prepared.move(prepared.old), prepared.new, seed)

    model = train(
        replace(pipeline, recipes=(replace(plain, estimator=desensitised),)),
        prepared.dataset,
        recipe,
        options,
        seed,
        lambda fraction, step: report_progress(fraction * _TRAINING_SHARE, step),
    )
    disagreement = _held_out_disagreement(
        prepared, plain.estimator(seed=seed, **model.options), report_progress
    )
    errors = np.array([_sound_error(figures) for figures in model.report["regression"]])
    added = _added_variance(errors, disagreement, len(prepared.names))
    if earlier:
        added += np.square([one["added_error"] for one in earlier["targets"]])
    report = _transferred_report(model.report, prepared, disagreement, added)

    assert isinstance(model.domain, HotellingQ)
    domain = _widened_domain(model.domain, prepared)
    (head,) = model.heads
    assert isinstance(head.margin, Chain)
    widen = head.margin.steps[-1]
    assert isinstance(widen, Widen)
    widening = [
        new["secv"] / old["secv"]
        for old, new in zip(model.report["regression"], report["regression"], strict=True)
    ]
    margin = Chain((domain, replace(widen, half_widths=widen.half_widths * widening)))
    return replace(model, heads=(replace(head, margin=margin),), domain=domain, report=report)


def copy_corrections(model: Model, original: Model, corrected: Model) -> Model:
    """Give `model` the bias and slope corrections that turned `original` into `corrected`."""
    before, after = (one.heads[0].predictor(original.canary).T for one in (original, corrected))
    slopes, offsets = np.transpose([np.polyfit(*pair, 1) for pair in zip(before, after, strict=True)])
    (head,) = model.heads
    assert head.margin
    head = replace(
        head,
        predictor=Chain((head.predictor, Affine(np.diag(slopes), offsets))),
        margin=Chain((head.margin, Affine(np.diag(np.maximum(slopes, 1)), np.zeros(len(slopes))))),
    )
    notes = [note for note in corrected.report["findings"] if note not in original.report["findings"]]
    return replace(
        model, heads=(head,), report={**model.report, "findings": model.report["findings"] + notes}
    )


def _on(features: Features, nm: NDArray) -> Matrix:
    return match_bands(features, band_columns(nm)).values.astype(np.float64)


def _interpolated(X: Matrix, nm: NDArray, wanted_nm: NDArray) -> Matrix:
    return np.array([np.interp(wanted_nm, nm, spectrum) for spectrum in X])


def _outside_test_set(standards: Standards, dataset: Dataset, test: ChosenTestSet) -> Standards:
    """Leave out the standards that are test samples, because the model is fitted on a standard's spectra."""
    tested = set(map(normalise_text, dataset.names[test.rows]))
    kept = [place for place, name in enumerate(standards.names) if normalise_text(name) not in tested]
    if len(kept) < MIN_STANDARDS:
        raise BadInputError(
            f"A transfer needs {MIN_STANDARDS} standards that are not in the test set ({test.title}), "
            f"not {len(kept)}."
        )
    return Standards(standards.names[kept], standards.old.take(kept), standards.new.take(kept))


def _fitted_rows(dataset: Dataset) -> NDArray[np.bool_]:
    return ~dataset.excluded & ~np.isnan(dataset.values).all(axis=1)


def _covered_bands(old_nm: NDArray, new_nm: NDArray) -> NDArray:
    """Return the new instrument's wavelengths that lie between close bands of the old one."""
    covered = new_nm[(old_nm[0] <= new_nm) & (new_nm <= old_nm[-1])]
    if min(len(old_nm), len(covered)) < _MIN_SHARED_BANDS:
        raise BadInputError(
            f"The instruments share too few wavelengths: the old one has {describe_grid(old_nm)}, and the "
            f"new one {describe_grid(new_nm)}."
        )
    below, above = np.searchsorted(old_nm, covered, "right") - 1, np.searchsorted(old_nm, covered)
    return covered[old_nm[above] - old_nm[below] <= _MAX_GAP * np.median(np.diff(old_nm))]


def _check_order(X: Matrix, old: Matrix, new: Matrix) -> None:
    """Refuse standards that are one set of scans given twice, or whose instruments are the wrong way round.

    Each instrument leaves a fine pattern of its own, outside the main components of the training set.
    """
    if np.array_equal(old, new):
        raise BadInputError(
            "The standards' old and new spectra are identical. Use the scans of both instruments."
        )
    centre = X.mean(axis=0)
    main = np.linalg.svd(X - centre, full_matrices=False)[2][: min(X.shape) // 4]
    offsets = np.array(
        [np.median(spectra - (spectra - centre) @ main.T @ main, axis=0) - centre for spectra in (old, new)]
    )
    from_old, from_new = np.linalg.norm(offsets, axis=1)
    if from_old > _REVERSED * from_new:
        raise BadInputError(
            "The standards' new spectra look more like the training set's than their old ones do. "
            "Check that the old and new instruments are not swapped."
        )


def _held_out_disagreement(prepared: PreparedTransfer, recipe: Regressor, progress: Progress) -> NDArray:
    """Return the RMS difference, by target, between the predictions for a standard's two scans.

    Each standard is predicted by a map and a model that were fitted without it.
    """
    dataset, move, rows = prepared.dataset, prepared.move, _fitted_rows(prepared.dataset)
    folds, differences = np.arange(len(prepared.old)) % _FOLDS, []
    for fold in range(_FOLDS):
        progress(_TRAINING_SHARE + (1 - _TRAINING_SHARE) * fold / _FOLDS, "Checking the standards")
        old, new = prepared.old[folds != fold], prepared.new[folds != fold]
        refit = fit_instrument_map(move.old_nm, old, move.new_nm, new)
        fit = Desensitised(recipe, refit(old), new, recipe.seed)
        fit.fit(
            refit(prepared.old_spectra[rows]), dataset.values[rows], dataset.groups[rows], dataset.names[rows]
        )
        held = folds == fold
        differences.append(fit.predict(prepared.new[held]) - fit.predict(refit(prepared.old[held])))
    return np.sqrt(np.mean(np.concatenate(differences) ** 2, axis=0))


def _sound_error(figures: RegressionFigures) -> float:
    return figures.get("without_slips", figures["cross_validation"])["rmse"] or 0.0


def _added_variance(errors: NDArray, disagreement: NDArray, standards: int) -> NDArray:
    """Return the variance that the new instrument adds to the cross-validated `errors`, by target.

    The disagreement holds the noise of both scans. The old scan's is in the cross-validation already, and
    the new scan's takes its place. It is taken as at most half of the disagreement and a sixth of the error.
    """
    old_noise = np.minimum(disagreement**2 / 2, errors**2 / 6)
    return disagreement**2 * (1 + 1 / standards) - 2 * old_noise


def _widened_domain(domain: HotellingQ, prepared: PreparedTransfer) -> HotellingQ:
    """Raise the limits of T² and Q by how much further the standards lie on the new instrument."""
    moved, count = prepared.move(prepared.old), len(prepared.old)
    held_out = moved + (prepared.new - moved) * count / (
        count - 1
    )  # as if the baseline was fitted without it
    growth = np.log((domain.ratios(held_out) + 1e-12) / (domain.ratios(moved) + 1e-12))
    upper = growth.mean(axis=0) + growth.std(axis=0, ddof=1) / np.sqrt(count)
    return replace(domain, limits=domain.limits * np.exp(np.maximum(upper, 0)))


def _transferred_report(
    trained: Report, prepared: PreparedTransfer, disagreement: NDArray, added_variance: NDArray
) -> Report:
    """Return the report with each target's SECV and grade as they are expected on the new instrument."""
    report = deepcopy(trained)
    report["transfer"] = {"standards": len(prepared.names), "targets": []}
    report["validation"] += (
        f" The spectra are the old instrument's, adjusted with {len(prepared.names)} standards."
    )
    old_verdicts = {f"{figures['target']}: {figures['verdict']}" for figures in report["regression"]}
    findings = [finding for finding in report["findings"] if finding not in old_verdicts]
    for figures, differs, added in zip(report["regression"], disagreement, added_variance, strict=True):
        target, held_out = figures["target"], figures["cross_validation"]
        measured, predicted = np.array(held_out["measured"]), np.array(held_out["predicted"])
        expected = float(np.sqrt((held_out["rmse"] or 0) ** 2 + added))
        errors = (measured - predicted) * expected / np.sqrt(np.mean((measured - predicted) ** 2))
        figures["grade"], figures["verdict"] = grade_calibration(measured, measured - errors, figures["unit"])
        figures["usable"] = figures["grade"] != "unusable"
        figures["secv"] = float(np.sqrt(figures["secv"] ** 2 + added))
        if not figures["usable"]:
            findings.append(f"{target}: {figures['verdict']}")
        report["transfer"]["targets"].append(
            {
                "target": target,
                "disagreement": float(differs),
                "added_error": float(np.sqrt(added)),
                "expected_error": expected,
            }
        )
    report["findings"] = [*prepared.notes, *findings]
    return report
