"""Evidence from one fraction's scanned kernels: labels, the random sample and the model's predictions."""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.correction import ErrorRates
from analysis.learning.contamination.evidence import Evidence, LabelledShare
from analysis.learning.contamination.margins import RULE_OF_THREE, Spread
from analysis.learning.contamination.portion import MIN_RANDOM_SAMPLE, ScannedPart, scanned_share
from analysis.learning.contamination.shares import UNKNOWN, Basis, Kernels, Source
from analysis.learning.metrics import Z_95

LARGE_RANDOM_SAMPLE = 300  # it says more than a confusion matrix does


class ScanEvidence:
    """The evidence on each class from one fraction's scanned kernels, by count or by estimated mass.

    Predictions with validation scores are bounded as in a verdict. Others are corrected by the confusion
    matrix, and labels are extended to other kernels only from the random sample.
    """

    def __init__(
        self,
        kernels: Kernels,
        basis: Basis,
        rates: ErrorRates | None,
        *,
        classes: int,
        sound: int,
        sample_kernels: int,
        sample_audits: int,
    ) -> None:
        self.basis, self.sound = basis, sound
        self.n = len(kernels.labels)
        self.excluded = kernels.excluded / (self.n + kernels.excluded)
        weights = np.ones(self.n) if basis == "count" else kernel_masses(kernels)
        weights /= weights.sum()
        self.kernels, self.weights = kernels, weights
        labels = np.asarray(kernels.labels, int)
        predictions = np.full(self.n, UNKNOWN) if kernels.calls is None else np.asarray(kernels.calls, int)
        self.examined = int(np.count_nonzero((labels != UNKNOWN) | (predictions != UNKNOWN)))
        audited = np.asarray(kernels.audited, bool) & (labels != UNKNOWN)

        # Tables of [prediction][label], in which UNKNOWN indexes the last row and column.
        side = classes + 1
        cells = predictions % side * side + labels % side
        self.share, self.audit_share, audits, squares = (
            np.bincount(cells, values, side**2).reshape(side, side)
            for values in (weights, weights * audited, audited, weights**2)
        )
        self.unlabelled = self.share[:, UNKNOWN]
        self.by_prediction = np.column_stack(
            [self.share.sum(axis=1), self.unlabelled, self.audit_share.sum(axis=1), audits.sum(axis=1)]
        )
        # For judging how heavy a class's kernels are, a prediction stands in for a missing label.
        self.class_share, self.class_squares = (
            table[:, :UNKNOWN].sum(axis=0) + table[:UNKNOWN, UNKNOWN] for table in (self.share, squares)
        )
        self.typical_weight = float(squares.sum())

        predicted = self.by_prediction[:UNKNOWN, 0]
        self.rates = rates if predicted.any() and not kernels.scores else None
        self.learned = self.rates.learned if self.rates else frozenset()
        if kernels.scores:
            self.learned = kernels.scores.record.told_apart
        self.predicted = predicted / (predicted.sum() or 1)
        self.model_shares = self.rates.estimate_shares(self.predicted) if self.rates else self.predicted
        self.predicted_n = predicted.sum() / self.typical_weight

        # The random sample is drawn from the whole sample, so a fraction's part of it varies by chance.
        due = LARGE_RANDOM_SAMPLE * self.n / sample_kernels
        self.complete = not self.unlabelled.any()
        self.audit_done = sample_audits >= LARGE_RANDOM_SAMPLE and audited.sum() >= due - 3 * sqrt(due)
        self.audit_usable = self.complete or (sample_audits >= MIN_RANDOM_SAMPLE and audited.any())
        self._classes = {index: self._class_evidence(index) for index in range(classes) if index != sound}

    def assesses(self, index: int) -> bool:
        """Whether there is enough evidence to give this class a share."""
        return self.audit_usable or index in self.learned

    def evidence(self, members: frozenset[int], *, every_member: bool) -> Evidence:
        """Return the evidence on a set of defect classes.

        With `every_member`, the share also covers the classes that the model never learned.
        """
        if len(members) == 1:
            return self._classes[min(members)]
        value = min(sum(self._classes[index].value for index in members), 1.0)
        modelled = frozenset() if every_member and not members <= self.learned else members & self.learned
        return self._evidence(members, modelled)._replace(value=value)

    def _evidence(self, members: frozenset[int], modelled: frozenset[int]) -> Evidence:
        indices = list(members)
        by_scores = bool(self.kernels.scores and modelled and not self.complete)
        seen = self._scored(members, modelled) if by_scores else self._seen(indices)
        is_final = self.complete or ((by_scores or self.audit_done) and not self.unlabelled[indices].any())
        source: Source = "measured" if self.complete else "reviewed"
        if by_scores and not is_final:
            source = "predicted"
        corrected = None
        if self.rates and modelled and not is_final:
            source, corrected = "predicted", self.rates.correct(self.predicted, self.predicted_n, modelled)
        effective_n = self._effective_n(indices)
        return Evidence(
            seen.estimate,
            seen,
            self.examined,
            effective_n,
            self.basis,
            source,
            not is_final,
            corrected,
            self.excluded,
            float(self.unlabelled[UNKNOWN]),
        )

    def _class_evidence(self, index: int) -> Evidence:
        members = frozenset([index])
        evidence = self._evidence(members, members & self.learned)
        if not (self.rates and evidence.corrected):
            return evidence
        # The model's true positives, clipped between those confirmed and those not yet ruled out.
        recall = self.rates.recall(index)
        confirmed = self.share[index, index] + self.share[UNKNOWN, index]
        waiting = self.unlabelled[index] + self.unlabelled[UNKNOWN]
        found = min(max(self.model_shares[index] * recall, confirmed), confirmed + waiting)
        seen = evidence.seen
        value = found + max(found * (1 - recall) / recall, seen.confirmed - confirmed)
        audit = seen.spread.margins()
        most = min(seen.estimate + seen.unaudited + audit.up, seen.confirmed + seen.unlabelled, 1.0)
        return evidence._replace(value=float(min(max(value, seen.estimate - audit.down), most)))

    def _scored(self, members: frozenset[int], modelled: frozenset[int]) -> LabelledShare:
        """Estimate the share from the labels and the scores. Other members count only where confirmed."""
        least, estimate, most = scanned_share([ScannedPart(self.kernels, self.weights, modelled)])
        others = float(self.share[:, list(members - modelled)].sum())
        spread = Spread(((most - estimate) / Z_95) ** 2, unseen_down=estimate - least)
        return LabelledShare(least + others, estimate + others, 0.0, float(self.unlabelled.sum()), spread)

    def _seen(self, indices: list[int]) -> LabelledShare:
        """Estimate the share from labels, stratified by prediction, since the review order depends on it."""
        strata = np.zeros(len(self.share), int)
        strata[indices], strata[self.sound], strata[UNKNOWN] = 1, 2, 3
        members = [table[:, indices].sum(axis=1) for table in (self.share, self.audit_share)]
        totals = (strata == np.arange(4)[:, None]) @ np.column_stack([self.by_prediction, *members])
        return LabelledShare.total([(1.0, self._stratum(*row)) for row in totals.tolist() if row[0]])

    def _stratum(
        self, size: float, unlabelled: float, audited: float, audits: float, confirmed: float, found: float
    ) -> LabelledShare:
        if not unlabelled or not audits or not self.audit_usable:
            return LabelledShare(confirmed, confirmed, unlabelled, unlabelled, Spread())
        # Kernels chosen by the model or by hand are not typical, so they only bound what the audit says.
        rate = min(found / audited, 1.0)
        estimate = min(max(rate * size, confirmed), confirmed + unlabelled)
        step = min((size - audited) / audits, unlabelled / RULE_OF_THREE)  # what one more find would add
        variance = min(size * (size - audited) * rate * (1 - rate) / audits, (unlabelled / 2) ** 2)
        spread = Spread(
            variance,
            variance * step * (1 - 2 * rate),
            min(RULE_OF_THREE * step * rate, estimate - confirmed),
            min(RULE_OF_THREE * step * (1 - rate), confirmed + unlabelled - estimate),
        )
        return LabelledShare(confirmed, estimate, 0.0, unlabelled, spread)

    def _effective_n(self, indices: list[int]) -> float:
        """Return the effective sample size: a few heavy stones give a less certain share than many halves."""
        share, squares = float(self.class_share[indices].sum()), float(self.class_squares[indices].sum())
        typical, heaviest = self.typical_weight, float(self.weights.max())
        # A kernel is added to each side, since either may be empty. The class gets the scan's heaviest, as in
        # Fay and Feuer's interval: a portion often holds none of the few large objects that carry a share.
        inside = (squares + heaviest**2) / (share + heaviest)
        outside = (typical - squares + typical**2) / (1 - share + typical)
        return 1 / ((1 - share) * inside + share * outside)


def kernel_masses(kernels: Kernels) -> NDArray[np.float64]:
    """Each kernel's mass, up to a common factor: volume goes as area to the power 1.5."""
    return np.asarray(kernels.sizes, float) ** 1.5
