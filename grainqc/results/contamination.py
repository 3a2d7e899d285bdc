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

SOUND = 0  # its place among the classes


@dataclass(frozen=True)
class Table:
    """Each `Shares` has an entry for each class, then for each sum."""

    classes: list[DefectClass]
    fractions: dict[SizeFraction | None, Shares]  # None is what was examined unsieved
    whole: Shares
    sieving: Sieving | None


def contamination_table(
    objects: SampleObjects, values: Sequence[LabValue], sums: Sequence[Sequence[int]] = ()
) -> Table | None:
    """`sums` are lists of class ids. None if nothing has been scanned or typed."""
    place = {defect.pk: index for index, defect in enumerate(objects.classes)}
    members = [[place[class_id] for class_id in ids if class_id in place] for ids in sums]
    sieves = objects.sample.fractions()
    sieving = sieving_of(sieves, values)
    table = _Estimator(objects, values, place, sieving).table(sieves, members)
    if table and DAMAGED in objects.calls:
        # A model that only tells sound from damaged speaks of no defect class, but does of what is sound.
        coarse_place = dict.fromkeys([*place, DAMAGED], 1) | {objects.classes[SOUND].pk: SOUND}
        if coarse := _Estimator(objects, values, coarse_place, sieving).table(sieves, []):
            for fine, rough in zip(*([t.whole, *t.fractions.values()] for t in (table, coarse)), strict=True):
                fine.by_count[SOUND], fine.by_mass[SOUND] = rough.by_count[SOUND], rough.by_mass[SOUND]
    return table


@dataclass(frozen=True)
class _Estimator:
    objects: SampleObjects
    values: Sequence[LabValue]
    place: dict[int, int]  # of each class id
    sieving: Sieving | None

    @property
    def class_count(self) -> int:
        return max(self.place.values()) + 1

    def table(self, sieves: list[SizeFraction], sums: list[list[int]]) -> Table | None:
        fractions: dict[SizeFraction | None, Shares] = {}
        looks: list[Look] = []
        comparable = len(set(self.objects.units("area")[self.objects.counted])) <= 1

        def estimate(evidence: list[Fraction], wanted: Sums) -> Contamination:
            return contamination(evidence, self.class_count, SOUND, wanted, comparable)

        def look_at(evidence: list[Fraction]) -> Look:
            return lambda wanted: estimate(evidence, wanted).whole

        # Grain examined unsieved is a second look at the whole sample, not another part of it.
        parts: list[Sequence[SizeFraction | None]] = [sieves, [None]]
        for part in parts:
            evidence = [self._fraction(fraction) for fraction in part]
            if any(found.kernels or found.counted or found.weighed for found in evidence):
                shares = estimate(evidence, sums)
                fractions |= dict(zip(part, shares.fractions, strict=True))
                looks.append(look_at(evidence))
        if not looks:
            return None
        whole = shares.whole if len(looks) == 1 else combined(looks, SOUND, sums)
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
            amounts[self.place[class_id]] = amounts.get(self.place[class_id], 0) + float(amount)
        # Merged into "damaged", a few typed classes would pass for all of them.
        if not amounts or (DAMAGED in self.place and len(by_class) < len(self.objects.classes) - 1):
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
            labels=self._places(objects.labels[here]),
            audited=objects.audited[here],
            excluded=sum(scan.excluded_count for scan in scans),
        )
        # One confusion matrix corrects a fraction, so only the calls of one model can enter it.
        models = {objects.captures.index(scan): p.model for scan in scans if (p := objects.trusted(scan))}
        usable = Counter(m for m in models.values() if set(m.class_ids) <= self.place.keys())
        if not usable:
            return kernels
        model = usable.most_common(1)[0][0]
        by_model = np.isin(objects.scan[here], [scan for scan, own in models.items() if own == model])
        calls = np.where(by_model, self._places(objects.calls[here]), UNKNOWN)
        return replace(kernels, calls=calls, confusion=self._confusion(model))

    def _confusion(self, model: ModelVersion) -> NDArray[np.float64]:
        places = [self.place[class_id] for class_id in model.class_ids]
        confusion = np.zeros((self.class_count, self.class_count))
        np.add.at(confusion, np.ix_(places, places), model.report["classification"][0]["confusion"])
        return confusion

    def _places(self, class_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        distinct, index = np.unique_inverse(class_ids)
        return np.array([self.place.get(class_id, UNKNOWN) for class_id in distinct.tolist()])[index]
