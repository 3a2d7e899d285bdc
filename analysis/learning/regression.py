"""Cross-validate and train a regression recipe, with its domain limits, intervals and outliers."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri, ndtri, stdtrit
from sklearn.base import clone

from analysis.errors import BadInputError
from analysis.learning.dataset import Dataset, mean_by_name
from analysis.learning.domain import COVERAGE, HotellingQ, Widen
from analysis.learning.estimator import Regressor, Screening
from analysis.learning.frozen import Matrix
from analysis.learning.metrics import grade_calibration, regression_metrics
from analysis.learning.model import Head, Progress, TrainedHead
from analysis.learning.report import Outlier, RegressionFigures
from analysis.learning.slips import scan_slips, value_slips
from analysis.learning.splits import (
    MIN_GROUPS,
    TEST,
    TRAINING,
    VALIDATION,
    group_folds,
    merge_groups,
    three_way_split,
)
from analysis.learning.steps import Chain

FOLDS = 6
MIN_SAMPLES = 10

_MAX_COMPONENTS = 10
_GROUPS_PER_COMPONENT = 8
_SD_PER_MEDIAN_DEVIATION = 1.4826


def train_regressor(
    estimator: Regressor, dataset: Dataset, by_name: bool, seed: int, progress: Progress
) -> TrainedHead:
    """Fit on the training set of a 4:1:1 split, cross-validate, then fit on all rows.

    Every fit is tuned on its own training rows alone, so no metric comes from a row that influenced the fit.
    Excluded rows keep their place in the split and are scored like the rest, so excluding rows cannot improve
    the metrics. The same holds for the slips that a recipe gives no weight.
    """
    row_numbers = np.flatnonzero(~np.isnan(dataset.values).all(axis=1))
    dataset = dataset.take(row_numbers)
    X, y = dataset.features.values.astype(np.float64), dataset.values
    samples = np.unique_inverse(dataset.names)[1] if by_name else np.arange(len(X))
    originals = _first_copies(X)
    groups = np.unique_inverse(merge_groups(dataset.groups, samples, originals))[1]
    # Stratify by which targets were measured, so that every fold gets some of a rarely measured one.
    patterns = np.unique(np.isnan(y), axis=0, return_inverse=True)[1]
    folds, parts = group_folds(groups, FOLDS, seed, patterns), three_way_split(groups, seed, patterns)
    kept = ~dataset.excluded
    subsets = [kept & (parts == TRAINING), *(kept & (folds != fold) for fold in np.unique(folds)), kept]
    _check_trainable(dataset, samples, groups, subsets, estimator.row_noun_plural)

    fits = []
    for done, rows in enumerate(subsets):
        progress(done / (len(subsets) + 1), "Training on all samples" if rows is kept else "Validating")
        started = time.perf_counter()
        fits.append(clone(estimator).fit(X[rows], y[rows], groups[rows], samples[rows]))
    seconds = time.perf_counter() - started
    split_fit, *fold_fits, final = fits
    on_split, held_out = split_fit.predict(X), np.empty_like(y)
    for fit, fold in zip(fold_fits, np.unique(folds), strict=True):
        held_out[folds == fold] = fit.predict(X[folds == fold])

    screening = Screening(np.zeros(len(X), bool), np.zeros(y.shape, bool))
    screening.scans[kept], screening.values[kept] = final.screening_
    sound, fitted = kept & ~screening.scans, np.where(kept[:, None] & ~screening.ignored, y, np.nan)

    ratios = np.empty((len(X), 2))
    domain, ratios[sound] = _fit_hotelling(X[sound], groups[sound], folds[sound])
    ratios[~sound] = domain.ratios(X[~sound])
    parts[~kept & (parts == TRAINING)] = -1
    # Intervals come from single rows, so they hold whether or not a new sample has replicates.
    errors = (y - held_out) / Widen(np.ones(1))(ratios.max(axis=1, keepdims=True))
    figures: list[RegressionFigures] = []
    half_widths, slips = [], list(scan_slips(row_numbers[screening.scans], estimator.row_noun))
    outliers = list(
        _domain_outliers(row_numbers[~screening.scans], ratios[~screening.scans], estimator.row_noun)
    )
    outliers += _copy_outliers(row_numbers, originals, estimator.row_noun)
    for index, target in enumerate(dataset.targets):
        known = np.flatnonzero(~np.isnan(y[:, index]))
        columns = np.column_stack(
            [values[known, index] for values in (y, on_split, held_out, screening.values, screening.ignored)]
        )
        first = np.sort(np.unique(samples[known], return_index=True)[1])
        measured, from_split, from_folds, wrong, ignored = mean_by_name(columns, samples[known])[first].T
        rows, part = row_numbers[known[first]], parts[known[first]]
        training, validation, test = (
            regression_metrics(rows[part == one], measured[part == one], from_split[part == one])
            for one in (TRAINING, VALIDATION, TEST)
        )
        grade, verdict = grade_calibration(measured, from_folds, target.unit)
        figures.append(
            {
                "target": target.name,
                "unit": target.unit,
                "choice": final.choices_[index],
                "seconds": seconds,
                "low": float(np.nanmin(fitted[:, index])),
                "high": float(np.nanmax(fitted[:, index])),
                "training": training,
                "validation": validation,
                "test": test,
                "cross_validation": regression_metrics(rows, measured, from_folds),
                "secv": float(np.std(measured - from_folds, ddof=1)),
                "secv_freedom": len(rows) - 1,
                "grade": grade,
                "usable": grade != "unusable",
                "verdict": verdict,
            }
        )
        half_widths.append(_interval_half_width(errors[known, index], len(rows), len(set(groups[known]))))
        wrong, clean = wrong > 0, ignored == 0
        outliers += _value_outliers(target.name, rows[clean], measured[clean], from_folds[clean])
        if not clean.all():
            figures[-1]["without_slips"] = regression_metrics(rows[clean], measured[clean], from_folds[clean])
            typical_error = float(np.std((measured - from_folds)[clean]))
            slips += value_slips(target.name, rows[wrong], measured[wrong], from_folds[wrong], typical_error)

    names = tuple(target.name for target in dataset.targets)
    refits, announce = (
        [fit.frozen_ for fit in fold_fits],
        partial(progress, len(subsets) / (len(subsets) + 1)),
    )
    report = {
        "validation": (
            "The model was tested on groups of samples that it had not learned from. The typical error is "
            f"from cross-validation, in which each sample is tested once, in {len(fold_fits)} rounds. The "
            "validation and test sets each have a sixth of the samples, so their figures are less certain. "
            "The final model learned from all samples."
        ),
        "regression": figures,
        "outliers": sorted(outliers, key=lambda outlier: outlier["row"]),
        "slips": sorted(slips, key=lambda slip: slip["row"]),
        **final.report_sections(X[sound], dataset.features.columns, names, refits, announce),
        "findings": list(_unusable_targets(figures)),
    }
    return TrainedHead(
        Head(names, final.frozen_, Chain((domain, Widen(np.array(half_widths))))), report, domain
    )


def _first_copies(X: Matrix) -> NDArray[np.intp]:
    """Return, for each row, the index of the first row that is identical to it."""
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(values.tobytes(), row) for row, values in enumerate(X)], np.intp)


def _check_trainable(
    dataset: Dataset,
    samples: NDArray,
    groups: NDArray,
    subsets: list[NDArray[np.bool_]],
    row_noun_plural: str,
) -> None:
    y: Matrix = dataset.values
    for target, values, known in zip(dataset.targets, y.T, ~np.isnan(y.T) & ~dataset.excluded, strict=True):
        if np.isinf(values).any():
            raise BadInputError(f"A value of “{target.name}” is infinite.")
        if (count := len(np.unique(samples[known]))) < MIN_SAMPLES:
            raise BadInputError(
                f"Too few samples: {count} have a value for “{target.name}”, and training needs "
                f"{MIN_SAMPLES}."
            )
        if np.ptp(values[known]) == 0:
            raise BadInputError(f"Every value of “{target.name}” is the same. Add samples with other values.")
        if (count := len(np.unique(groups[known]))) < MIN_GROUPS:
            raise BadInputError(
                f"Too few groups: the values of “{target.name}” come from {count}, and validation needs "
                f"at least {MIN_GROUPS}. Identical {row_noun_plural} count as one group."
            )
        if min((known & rows).sum() for rows in subsets) < 4:
            raise BadInputError(
                f"Nearly all values of “{target.name}” are in one or two groups. Add samples from other "
                "groups."
            )


def _unusable_targets(figures: list[RegressionFigures]) -> Iterator[str]:
    for one in figures:
        if not one["usable"]:
            yield f"{one['target']}: {one['verdict']}"


def _fit_hotelling(X: Matrix, groups: NDArray[np.intp], folds: NDArray[np.intp]) -> tuple[HotellingQ, Matrix]:
    """Fit the applicability domain, with limits on T² and Q taken from held-out rows.

    Also returns (rows, 2): each row's T² and Q as multiples of the limits, while its fold was left out.
    """
    group_count = len(np.unique(groups))
    components = int(np.clip(min(group_count // _GROUPS_PER_COMPONENT, X.shape[1] // 2), 1, _MAX_COMPONENTS))
    held_out = np.empty((len(X), 2))
    for fold in np.unique(folds):
        held_out[folds == fold] = _fit_pca(X[folds != fold], components).ratios(X[folds == fold])

    freedom = group_count - components
    t2_limit = (
        components * (group_count**2 - 1) / (group_count * freedom) * fdtri(components, freedom, COVERAGE)
    )
    # The F limit assumes one normal population, which samples from many origins are not.
    t2_limit = max(t2_limit, _log_normal_limit(held_out[:, 0] + 1e-12))
    q_limit = _log_normal_limit(held_out[:, 1] + 1e-12 * np.square(X).sum(axis=1).mean())
    limits = np.array([t2_limit, q_limit])
    return replace(_fit_pca(X, components), limits=limits), held_out / limits


def _log_normal_limit(distances: NDArray) -> float:
    logs = np.log(distances)
    middle = np.median(logs)
    reach = 3 * _robust_sd(logs - middle)
    logs = np.clip(logs, middle - reach, middle + reach)  # so that an outlier cannot widen its own limit
    return float(np.exp(logs.mean() + stdtrit(len(logs) - 1, COVERAGE) * max(logs.std(ddof=1), 0.1)))


def _fit_pca(X: Matrix, count: int) -> HotellingQ:
    centre = X.mean(axis=0)
    X = X - centre
    _, _, directions = np.linalg.svd(
        X.T @ X if len(X) > X.shape[1] else X, full_matrices=False, hermitian=len(X) > X.shape[1]
    )
    loadings = directions[:count].T
    variances = np.square(X @ loadings).sum(axis=0) / max(len(X) - 1, 1)
    return HotellingQ(centre, loadings, variances + 1e-12 * (centre @ centre) + 1e-30, np.ones(2))


def _interval_half_width(errors: NDArray, samples: int, groups: int) -> float:
    """Return the half width of a 95% prediction interval: the wider of Student's and the conformal bound.

    The samples of a group share part of their error, so only groups count as degrees of freedom.
    """
    normal = stdtrit(groups - 1, 0.975) * np.sqrt(np.mean(errors**2))
    return float(max(normal, np.quantile(np.abs(errors), min(1, 0.95 * (1 + 1 / samples)))))


def _value_outliers(target: str, rows: NDArray, measured: NDArray, predicted: NDArray) -> Iterator[Outlier]:
    """Yield the rows whose measured value is outside the box plot's whiskers or far from its prediction."""
    low, high = np.quantile(measured, [0.25, 0.75])
    low, high = low - 1.5 * (high - low), high + 1.5 * (high - low)
    for place in np.flatnonzero((measured < low) | (measured > high)):
        message = f"{target} is {measured[place]:.4g}. Most samples have {low:.4g} to {high:.4g}."
        yield {"row": int(rows[place]), "kind": "box-plot", "target": target, "message": message}
    errors = measured - predicted
    for place in np.flatnonzero(np.abs(errors) > _residual_limit(errors)):
        message = f"{target} is {measured[place]:.4g}, but {predicted[place]:.4g} was predicted."
        yield {"row": int(rows[place]), "kind": "residual", "target": target, "message": message}


def _residual_limit(errors: NDArray) -> float:
    """Return the error that one in 20 sound calibrations of this size would exceed anywhere.

    The SD comes from the 90th percentile too: samples of several origins have errors of several sizes, and
    their median alone would flag the whole of the less precise origin.
    """
    sd = max(_robust_sd(errors), np.quantile(np.abs(errors), 0.9, method="lower") / ndtri(0.95))
    return float(max(3, ndtri(1 - 0.025 / len(errors))) * sd)


def _copy_outliers(rows: NDArray, originals: NDArray, row_noun: str) -> Iterator[Outlier]:
    """Yield the rows that repeat an earlier one digit for digit, which no second measurement does."""
    for place in np.flatnonzero(originals != np.arange(len(rows))):
        message = f"The {row_noun} is an exact copy of another sample's."
        yield {
            "row": int(rows[place]),
            "kind": "copy",
            "target": "",
            "partner": int(rows[originals[place]]),
            "message": message,
        }


def _domain_outliers(rows: NDArray, ratios: Matrix, row_noun: str) -> Iterator[Outlier]:
    """Yield the rows whose T² or Q is above its limit. `ratios` is (rows, 2), as multiples of the limits."""
    for row, (t2, q) in zip(rows.tolist(), ratios, strict=True):
        if t2 > 1:
            message = f"The {row_noun} is very different from the others (T² is {t2:.1f} times its limit)."
            yield {"row": row, "kind": "t2", "target": "", "message": message}
        if q > 1:
            message = f"The {row_noun} has an unusual shape (Q is {q:.1f} times its limit)."
            yield {"row": row, "kind": "q", "target": "", "message": message}


def _robust_sd(deviations: NDArray) -> float:
    return _SD_PER_MEDIAN_DEVIATION * float(np.median(np.abs(deviations)))
