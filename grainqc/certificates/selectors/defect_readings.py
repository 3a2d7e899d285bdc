"""Find a sample's share of the defect classes that a limit sums, from sorting, labels and predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from django.utils.translation import gettext as _

from analysis.learning.contamination.portion import PortionSum
from analysis.learning.contamination.shares import UNKNOWN, Share, Shares, add_shares
from analysis.learning.metrics import wilson_interval
from grainqc.captures.models import Capture
from grainqc.captures.selectors import UNLABELLED
from grainqc.certificates.models import Limit, Result
from grainqc.certificates.selectors.limit_reading import (
    MEASURED,
    PREDICTED,
    LimitReading,
    prediction_rejection_reason,
)
from grainqc.common.rounding import number_text
from grainqc.results.models import Prediction, VisualCheck
from grainqc.results.selectors.contamination import ContaminationTable, contamination_table
from grainqc.results.selectors.objects import SampleObjects
from grainqc.samples.models import (
    DAMAGE_COUNT,
    SIEVE_MASS,
    DefectClass,
    LabValue,
)


class VerdictObjects(SampleObjects):
    """A sample's objects, with only those predictions that a verdict may use."""

    def trusted_prediction(self, capture: Capture) -> Prediction | None:
        prediction = super().trusted_prediction(capture)
        return None if prediction and prediction_rejection_reason(prediction, self.sample) else prediction


class DefectReadings:
    """Looks up one sample's reading for each of the given limits on defect classes."""

    def __init__(self, objects: VerdictObjects, values: Sequence[LabValue], limits: Sequence[Limit]) -> None:
        self.sample, self.objects, self.values, self._class_limits = objects.sample, objects, values, limits

    @cached_property
    def table(self) -> ContaminationTable | None:
        table = contamination_table(
            self.objects, self.values, [limit.class_ids for limit in self._class_limits]
        )
        if table and not table.sieving:
            # Without sieve masses, the examined fractions cannot be combined into the whole sample.
            unsieved = table.fractions.get(None)
            return replace(table, whole=unsieved, fractions={None: unsieved}) if unsieved else None
        return table

    def for_limit(self, limit: Limit) -> LimitReading:
        """Return the summed share of the limit's defect classes, in percent."""
        class_index = self.objects.class_index
        if archived := [defect.name for defect in limit.classes.all() if defect.pk not in class_index]:
            return LimitReading(
                missing_reason=_(
                    "The specification uses archived classes: %s. Restore them, or change the specification."
                )
                % ", ".join(archived)
            )
        sortings = [value for value in self.values if value.defect_class_id in limit.class_ids]
        scans = [capture for capture in self.objects.captures if capture.role == Capture.Role.PORTION]
        needed = [scan for scan in self._portions if not _sorted_by_hand(limit, scan, sortings)]
        unmeasured = [_("%s has not been measured.") % scan for scan in needed if not scan.measured]
        if not self.table:
            return LimitReading(
                missing_reason=_("A sieve mass is missing. Type the mass on each sieve and in the pan.")
                if sortings or scans
                else _("No result.")
            )

        shares = _shares_for_kind(self.table.whole, limit.kind)
        members = {defect.name: shares[class_index[defect.pk]] for defect in limit.classes.all()}
        share = shares[len(class_index) + self._class_limits.index(limit)]
        counted = _only_counted(limit, members)
        scanned = None if counted else self._scanned_sum(limit, self.table, shares)
        # An optional limit that nothing has assessed does not call for a review.
        if scanned and (limit.required or scanned.uses_model or any(members.values())):
            reading = self._reviewed_reading(limit, scanned, share)
        else:
            scanned, reading = None, _sorted_reading(members, counted, share)
        typed = [member for member in members.values() if member and member.source == MEASURED]
        if shortfall := _portion_shortfall(limit, typed, scanned):
            reading = replace(reading, missing_reason=shortfall, portion=None, scanned=None, unchecked=[])
        doubtful = {
            o.capture: o for o in self.objects.doubtful if o.label == UNLABELLED and o.capture in needed
        }
        sieve_masses = [value for value in self.values if value.analyte.key == SIEVE_MASS]
        doubtful_note = _("Some objects in %s may not be kernels. They are not counted until you check them.")
        notes = [reading.note, doubtful and doubtful_note % ", ".join(map(str, doubtful))]
        return replace(
            reading,
            missing_reason=" ".join(filter(None, [reading.missing_reason, *unmeasured])),
            note=" ".join(note for note in notes if note),
            awaits_look=reading.awaits_look or bool(doubtful),
            values=sortings + (sieve_masses if any(self.table.fractions) else []),
            captures=scans,
            predictions=self._table_predictions if scanned and scanned.uses_model else [],
        )

    def _scanned_sum(
        self, limit: Limit, table: ContaminationTable, shares: Sequence[Share | None]
    ) -> PortionSum | None:
        """Return the evidence on a limit's classes, or None unless unlabelled kernels are part of it."""
        indices = {self.objects.class_index[class_id] for class_id in limit.class_ids}
        measured = {
            index: share.value
            for index in indices
            if (share := shares[index]) and share.source == MEASURED and round(share.covered, 9) == 1
        }
        total = table.portion_sum(indices - measured.keys(), limit.kind == Limit.Kind.MASS)
        if not total or total.is_fully_labelled:
            return None
        return replace(total, sorted_by_hand=total.sorted_by_hand + sum(measured.values()))

    def _reviewed_reading(self, limit: Limit, total: PortionSum, share: Share | None) -> LimitReading:
        """Return the reading of a sum whose scans are only partly labelled. `share` is the table's figure."""
        unknown = [self.objects.classes[index] for index in sorted(total.unknown)]
        found = [defect for defect in unknown if defect.pk in self._found_class_ids]  # in another fraction
        unseen = [defect for defect in unknown if defect not in found]
        checks = [self._visual_checks[defect.pk] for defect in unseen if defect.pk in self._visual_checks]
        unchecked = [defect for defect in unseen if defect.pk not in self._visual_checks]
        scanned = total.without(total.unknown)
        least, estimate, most = scanned.share()
        reading = LimitReading(
            missing_reason=_coverage_reason(total.covered)
            or _weighing_request(found)
            or _visual_check_request(unchecked),
            portion=(100 * least, 100 * most),
            scanned=scanned,
            awaits_look=scanned.uses_model and len(self.objects.portion.review.required) > 0,
            visual_checks=checks,
            unchecked=unchecked,
        )
        if len(checks) == len(limit.class_ids):
            return replace(reading, value=_("none seen"), source=Result.Source.VISUAL)
        notes = [
            _("Visual check, none seen: %s.") % ", ".join(str(c.defect_class) for c in checks)
            if checks
            else ""
        ]
        if not scanned.is_all_by_model:
            notes += dict.fromkeys(
                prediction_rejection_reason(made, self.sample) for made in self.objects.predictions.values()
            )
        reading = replace(reading, note=" ".join(filter(None, notes)))
        is_looked_at = any((part.kernels.labels != UNKNOWN).any() for part in scanned.parts)
        if not (least or share or scanned.uses_model or is_looked_at or checks) or (
            (unchecked or found) and not least
        ):
            return reading
        value, n = min(max(share.value if share else estimate, least), most), total.kernels
        low, high = (
            (share.low, share.high)
            if share
            else (wilson_interval(least * n, n)[0], wilson_interval(most * n, n)[1])
        )
        return replace(
            reading,
            value=100 * value,
            interval=(100 * min(low, value), 100 * max(high, value)),
            source=Result.Source.REVIEWED if is_looked_at else PREDICTED,
            basis=_("estimated mass") if limit.kind == Limit.Kind.MASS else _("count"),
            n=n,
        )

    @cached_property
    def _visual_checks(self) -> dict[int, VisualCheck]:
        checks = self.sample.visual_checks.select_related("defect_class")
        return {check.defect_class_id: check for check in checks}

    @cached_property
    def _found_class_ids(self) -> set[int]:
        """The classes that a person has weighed, counted or labelled anywhere in the sample."""
        objects = self.objects
        found = {value.defect_class_id for value in self.values if value.defect_class_id and value.value}
        return found | {*objects.labels[objects.counted].tolist(), *(one.label for one in objects.doubtful)}

    @cached_property
    def unlimited_defects(self) -> list[str]:
        """The names of the defect classes that a person found in the sample, but that are in no limit."""
        found = self._found_class_ids - {
            class_id for limit in self._class_limits for class_id in limit.class_ids
        }
        if not found - {UNLABELLED}:
            return []
        return [defect.name for defect in self.objects.classes if defect.pk in found and not defect.is_sound]

    @cached_property
    def _portions(self) -> list[Capture]:
        """The scans that should make up the contamination table, whether or not they have been measured."""
        captures = self.sample.captures.filter(archived=False, role=Capture.Role.PORTION)
        return list(captures.with_labelled_objects().select_related("job", "extraction"))

    @property
    def _table_predictions(self) -> list[Prediction]:
        """The predictions that the contamination table uses."""
        portions = (capture for capture in self.objects.captures if capture.role == Capture.Role.PORTION)
        return [
            prediction for capture in portions if (prediction := self.objects.trusted_prediction(capture))
        ]


def _sorted_reading(
    members: dict[str, Share | None], counted: list[str], share: Share | None
) -> LimitReading:
    """Return the reading of a sum that no label can change. `members` has each class's share, by name."""
    members = members | dict.fromkeys(counted)
    unassessed = [name for name, member in members.items() if member is None]
    known = [member for member in members.values() if member]
    if share and not unassessed:
        percent, reason = 100 * share.value, _coverage_reason(share.covered)
        interval = (100 * share.low, 100 * share.high)
        reading = LimitReading(percent, interval, share.source, _(share.basis), share.kernels or None, reason)
        return replace(reading, portion=(percent * share.covered, percent))
    reason = _("Not assessed: %s.") % ", ".join(unassessed or members)
    if counted:
        reason = _("The limit is by mass, but only a count was entered. Weigh: %s.") % ", ".join(counted)
    if not any(member.value for member in known):
        return LimitReading(missing_reason=reason)
    # The assessed classes alone may already exceed the limit.
    part = add_shares(known)
    least = 100 * sum(member.value * member.covered for member in known if member.source == MEASURED)
    reading = LimitReading(
        None, (100 * part.low, 100), part.source, _(part.basis), part.kernels or None, reason
    )
    return replace(reading, portion=(least, 100))


def _coverage_reason(covered: float) -> str:
    return (
        _("%s%% of the sample's mass is not assessed.") % number_text(100 * (1 - covered), 1)
        if round(covered, 9) < 1
        else ""
    )


def _weighing_request(classes: Sequence[DefectClass]) -> str:
    request = _(
        "Found: %s. The model cannot detect this. Pick it out of the whole portion, and type its mass."
    )
    return request % ", ".join(defect.name for defect in classes) if classes else ""


def _visual_check_request(classes: Sequence[DefectClass]) -> str:
    request = _(
        "The model cannot detect: %s. Check the whole portion by eye. Press “None seen”, or weigh what you "
        "find."
    )
    return request % ", ".join(defect.name for defect in classes) if classes else ""


def _portion_shortfall(limit: Limit, typed: Sequence[Share], scanned: PortionSum | None) -> str:
    """Return a request for more grain if less was examined than the specification demands, or else ""."""
    counts = [*(share.kernels for share in typed), scanned.kernels if scanned else 0]
    demands = (
        (
            counts,
            limit.version.least_kernels,
            _("Only %(n)d kernels were examined. The specification needs %(least)d. Add more grain."),
        ),
        (
            [share.grams for share in typed],
            limit.version.least_grams,
            _("Only %(n)g g was sorted. The specification needs %(least)d g. Add more grain."),
        ),
    )
    for amounts, least, request in demands:
        if least and (examined := round(min(filter(None, amounts), default=least), 6)) < least:
            return request % {"n": examined, "least": least}
    return ""


def _shares_for_kind(shares: Shares, kind: str) -> list[Share | None]:
    return shares.by_mass if kind == Limit.Kind.MASS else shares.by_count


def _only_counted(limit: Limit, members: dict[str, Share | None]) -> list[str]:
    """Return the classes of a limit by mass that have only a count, and one above 0.

    Such a count says nothing about mass: a stone is heavier than a kernel, and half a kernel is lighter.
    """
    by_mass = members if limit.kind == Limit.Kind.MASS else {}
    return [name for name, share in by_mass.items() if share and share.basis == "count" and share.value]


def _sorted_by_hand(limit: Limit, scan: Capture, sortings: Iterable[LabValue]) -> bool:
    """Whether hand-sorted amounts cover all of the limit's classes, so that this scan is not needed."""
    entered = {
        value.defect_class_id
        for value in sortings
        if value.fraction_id in (None, scan.fraction_id)
        and (limit.kind == Limit.Kind.MASS or value.analyte.key == DAMAGE_COUNT)
    }
    return entered >= set(limit.class_ids)
