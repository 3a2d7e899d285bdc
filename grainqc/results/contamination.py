"""A sample's contamination table, from its scans, people's labels and typed damage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.looks import Look, Sums, combined
from analysis.learning.contamination.shares import UNKNOWN, Contamination, Fraction, Kernels, Shares, Tally
from analysis.learning.contamination.table import contamination
from grainqc.calibrations.models import DAMAGED, ModelVersion
from grainqc.captures.models import Capture
from grainqc.results.objects import NO_FRACTION, SampleObjects
from grainqc.samples.damage import damage_of
from grainqc.samples.models import DefectClass, LabValue, SizeFraction
from grainqc.samples.models.values import DAMAGE_COUNT, DAMAGE_MASS
from grainqc.samples.sieving import Sieving, sieving_of

SOUND = 0  # the sound class comes first among the classes


@dataclass(frozen=True)
class Table:
    """Each class's share of each fraction and of the whole sample.

    Each `Shares` has an entry for each class, followed by one for each requested sum of classes.
    """

    classes: list[DefectClass]
    fractions: dict[SizeFraction | None, Shares]  # None is what was examined unsieved
    whole: Shares
    sieving: Sieving | None


def contamination_table(
    objects: SampleObjects, values: Sequence[LabValue], sums: Sequence[Sequence[int]] = ()
) -> Table | None:
    """Estimate the table, or return None if nothing has been scanned or entered.

    Each of `sums` is a list of class ids whose combined share is also wanted.
    """
    class_index = {defect.pk: index for index, defect in enumerate(objects.classes)}
    members = [[class_index[class_id] for class_id in ids if class_id in class_index] for ids in sums]
    sieves = objects.sample.fractions()
    sieving = sieving_of(sieves, values)
    table = _Estimator(objects, values, class_index, sieving).table(sieves, members)
    if table and DAMAGED in objects.calls:
        # A sound-or-damaged model cannot estimate single defects, but can estimate the sound share.
        coarse_index = dict.fromkeys([*class_index, DAMAGED], 1) | {objects.classes[SOUND].pk: SOUND}
        if coarse := _Estimator(objects, values, coarse_index, sieving).table(sieves, []):
            for fine, rough in zip(*([t.whole, *t.fractions.values()] for t in (table, coarse)), strict=True):
                fine.by_count[SOUND], fine.by_mass[SOUND] = rough.by_count[SOUND], rough.by_mass[SOUND]
    return table


@dataclass(frozen=True)
class _Estimator:
    """Collects each fraction's evidence for the estimate. Classes with the same index are merged."""

    objects: SampleObjects
    values: Sequence[LabValue]
    class_index: dict[int, int]  # by class id
    sieving: Sieving | None

    @property
    def class_count(self) -> int:
        return max(self.class_index.values()) + 1

    def table(self, sieves: list[SizeFraction], sums: list[list[int]]) -> Table | None:
        fractions: dict[SizeFraction | None, Shares] = {}
        estimators: list[Look] = []
        comparable = len(set(self.objects.units("area")[self.objects.counted])) <= 1

        def estimate(evidence: list[Fraction], wanted: Sums) -> Contamination:
            return contamination(evidence, self.class_count, SOUND, wanted, comparable)

        def whole_estimator(evidence: list[Fraction]) -> Look:
            return lambda wanted: estimate(evidence, wanted).whole

        # Grain examined unsieved gives a second estimate of the whole sample. It is not another fraction.
        parts: list[Sequence[SizeFraction | None]] = [sieves, [None]]
        for part in parts:
            evidence = [self._fraction(fraction) for fraction in part]
            if any(found.kernels or found.counted or found.weighed for found in evidence):
                shares = estimate(evidence, sums)
                fractions |= dict(zip(part, shares.fractions, strict=True))
                estimators.append(whole_estimator(evidence))
        if not estimators:
            return None
        whole = shares.whole if len(estimators) == 1 else combined(estimators, SOUND, sums)
        return Table(self.objects.classes, fractions, whole, self.sieving)

    def _fraction(self, fraction: SizeFraction | None) -> Fraction:
        fraction_id = fraction.pk if fraction else None
        return Fraction(
            mass_g=float(self.sieving.masses_g[fraction]) if self.sieving and fraction else None,
            kernels=self._kernels(fraction_id),
            counted=self._tally(DAMAGE_COUNT, fraction_id),
            weighed=self._tally(DAMAGE_MASS, fraction_id),
        )

    def _tally(self, key: str, fraction_id: int | None) -> Tally | None:
        by_class, examined = damage_of(self.values, key, fraction_id)
        amounts: dict[int, float] = {}
        for class_id, amount in by_class.items():
            amounts[self.class_index[class_id]] = amounts.get(self.class_index[class_id], 0) + float(amount)
        # If only some classes were entered, their sum under "damaged" would be taken for all defects.
        if not amounts or (DAMAGED in self.class_index and len(by_class) < len(self.objects.classes) - 1):
            return None
        return Tally(amounts, float(examined))

    def _kernels(self, fraction_id: int | None) -> Kernels | None:
        objects = self.objects
        here = objects.counted & (objects.fraction_ids == (fraction_id or NO_FRACTION))
        if not here.any():
            return None
        scans = [
            c for c in objects.captures if c.fraction_id == fraction_id and c.role == Capture.Role.PORTION
        ]
        one_unit = len(set(objects.units("area")[here])) == 1
        kernels = Kernels(
            sizes=objects.column("area")[here] if one_unit else np.ones(here.sum()),
            labels=self._indices(objects.labels[here]),
            audited=objects.audited[here],
            excluded=sum(scan.excluded_count for scan in scans),
        )
        # A fraction is corrected with one confusion matrix, so use the predictions of one model only.
        models = {objects.captures.index(scan): p.model for scan in scans if (p := objects.trusted(scan))}
        usable = Counter(m for m in models.values() if set(m.class_ids) <= self.class_index.keys())
        if not usable:
            return kernels
        model = usable.most_common(1)[0][0]
        by_model = np.isin(objects.scan[here], [scan for scan, own in models.items() if own == model])
        calls = np.where(by_model, self._indices(objects.calls[here]), UNKNOWN)
        return replace(kernels, calls=calls, confusion=self._confusion(model))

    def _confusion(self, model: ModelVersion) -> NDArray[np.float64]:
        indices = [self.class_index[class_id] for class_id in model.class_ids]
        confusion = np.zeros((self.class_count, self.class_count))
        np.add.at(confusion, np.ix_(indices, indices), model.report["classification"][0]["confusion"])
        return confusion

    def _indices(self, class_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        distinct, index = np.unique_inverse(class_ids)
        return np.array([self.class_index.get(class_id, UNKNOWN) for class_id in distinct.tolist()])[index]
