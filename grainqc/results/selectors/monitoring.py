"""How a model performs in use: its series of checks, the control rules that they break, and its health."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Max
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.learning.metrics import MIN_VALIDATION_SAMPLES, grouped_rate, wilson_interval
from analysis.learning.monitoring import (
    CalibrationTests,
    Series,
    chart_sep,
    chart_signals,
    classification_cusum,
    cusum,
    regression_cusum,
    run_calibration_tests,
)
from analysis.learning.report import Rate, RegressionFigures
from grainqc.calibrations.models import OBJECT_CLASS, ModelVersion, ScheduledRun
from grainqc.calibrations.selectors.holdout import DAMAGED_OBJECTS, SOUND_OBJECTS
from grainqc.calibrations.selectors.overlaps import overlapping_models
from grainqc.calibrations.selectors.reference_data import eligible_captures
from grainqc.calibrations.selectors.references import (
    references_for,
)
from grainqc.calibrations.selectors.versions import waiting_candidates
from grainqc.jobs.models import Job
from grainqc.results.models import Alarm, Check, Prediction, Shortlist
from grainqc.samples.models import Sample

CHECK_WINDOW = 60  # only the latest checks are tested, so that an old season does not hide a new fault
CUSUM = "cusum"
CHECK_COLUMNS = (
    "known_at",
    "sample",
    "sample__code",
    "measured",
    "predicted",
    "calls",
    "wrong",
    "tolerated",
    "miss_evidence",
)

MAX_PREDICTIONS_SEARCHED = 1000  # activation may have predicted 100,000 earlier captures


@dataclass(frozen=True)
class CheckSeries:
    """A model's checks on one target, in the order in which their references became known."""

    target: str
    target_count: int  # of the model
    calibration: RegressionFigures | None  # None for a class target
    columns: dict[str, NDArray[Any]]  # each of CHECK_COLUMNS, the oldest check first
    is_audit: bool = False

    def __len__(self) -> int:
        return len(self.columns["known_at"])

    def take(self, rows: Any) -> "CheckSeries":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return CheckSeries(self.target, self.target_count, self.calibration, columns, self.is_audit)

    def after(self, moment: datetime | None) -> "CheckSeries":
        return self.take(self.columns["known_at"] > moment) if moment and len(self) else self

    def numbers(self, name: str) -> Series:
        return self.columns[name].astype(float)

    @property
    def errors(self) -> Series:
        return self.numbers("measured") - self.numbers("predicted")

    @property
    def sep(self) -> float:
        assert self.calibration
        return chart_sep(self.calibration["secv"], self.calibration["secv_freedom"])

    def cusum(self) -> Series:
        if self.calibration:
            return regression_cusum(self.errors / self.sep, self.target_count)
        if self.is_audit:  # false alarms only cost looks, so only missed defects count
            return cusum(self.numbers("miss_evidence"))
        calls, wrong, tolerated = map(self.numbers, ("calls", "wrong", "tolerated"))
        return classification_cusum(calls, wrong, tolerated, self.target_count)

    def tests(self) -> CalibrationTests | None:
        """Test the bias, SEP and slope of the latest checks. None for classes, or under three checks."""
        if not self.calibration or len(self) < 3:
            return None
        measured, predicted = (self.numbers(name)[-CHECK_WINDOW:] for name in ("measured", "predicted"))
        return run_calibration_tests(
            measured, predicted, self.calibration["secv"], self.calibration["secv_freedom"]
        )

    def agreement(self) -> Rate | None:
        """Return the share of the latest predicted classes that were right. None for numbers."""
        if self.calibration:
            return None
        calls, wrong = (self.columns[name][-CHECK_WINDOW:].astype(int) for name in ("calls", "wrong"))
        right = np.repeat(np.tile([True, False], len(calls)), np.column_stack([calls - wrong, wrong]).ravel())
        return grouped_rate(right, np.repeat(np.arange(len(calls)), calls))

    def suspension_signals(self) -> dict[str, str]:
        """Return a message, by rule, if the CUSUM has reached its limit."""
        if not (tripped := self.cusum() >= 1).any():
            return {}
        sentence = _("People corrected the model too often, up to sample %s.")
        if self.calibration:
            sentence = _("The errors were too large for many samples, up to sample %s.")
        elif self.is_audit:
            sentence = _("The random checks found too many defects that the model missed, up to sample %s.")
        return {CUSUM: sentence % self.columns["sample__code"][tripped.argmax()]}

    def warning_signals(self) -> dict[str, str]:
        """Return a message, by rule, for each control-chart rule or test that fails.

        The tests are run only after every 20 values, to limit false alarms.
        """
        if not self.calibration:
            return {}
        wording = {
            "action": _("The error of sample %s is outside the action limit."),
            "warning": _("Two of the three samples up to %s are outside the same warning limit."),
            "run": _("The nine samples up to %s were all predicted too high, or all too low."),
        }
        codes = self.columns["sample__code"]
        signals = {
            rule: wording[rule] % codes[at] for rule, at in chart_signals(self.errors / self.sep).items()
        }
        tests = self.take(slice(len(self) - len(self) % MIN_VALIDATION_SAMPLES)).tests()
        return signals | (_failed_test_messages(tests) if tests else {})


def check_series(
    model: ModelVersion, latest: int | None = None, withheld_too: bool = False
) -> list[CheckSeries]:
    """Return a series for each target. By default, predictions that the model withheld are left out."""
    targets = [SOUND_OBJECTS, DAMAGED_OBJECTS] if model.targets == OBJECT_CLASS else model.targets.split(",")
    calibrations = {figures["target"]: figures for figures in model.report["regression"]}
    counted = model.checks.all() if withheld_too else model.checks.filter(vouched=True)
    series = []
    for target in targets:
        checks = counted.filter(target=target).reverse().values_list(*CHECK_COLUMNS)[:latest]
        rows = np.array(checks, object).reshape(-1, len(CHECK_COLUMNS))[::-1]
        columns = dict(zip(CHECK_COLUMNS, rows.T, strict=True))
        series.append(
            CheckSeries(
                target, len(targets), calibrations.get(target), columns, model.targets == OBJECT_CLASS
            )
        )
    return series


def _failed_test_messages(tests: CalibrationTests) -> dict[str, str]:
    wording = {
        "bias": _("The bias of %(n)d samples is %(bias)+.3g. Its limit is ±%(bias_limit).3g."),
        "sep": _("The SEP (typical error) of %(n)d samples is %(sep).3g. Its limit is %(sep_limit).3g."),
        "slope": _("The slope of %(n)d samples is %(slope).2f. It should be 1 ± %(slope_limit).2f."),
    }
    return {rule: wording[rule] % vars(tests) for rule in tests.failed}


def cusum_restart(model: ModelVersion) -> datetime | None:
    """Return the time of the last check that a closed suspension covers. The CUSUM restarts there."""
    return model.alarms.filter(suspends=True).aggregate(latest=Max("covers_until"))["latest"]


def out_of_domain_rate(model: ModelVersion, since: datetime | None = None) -> Rate:
    """Return the share of the latest predictions that were outside the model's domain.

    The predictions of earlier captures, which activation makes, are left out.
    """
    since = max(filter(None, [since, model.activated_at, model.created_at]))
    newest = Prediction.objects.filter(
        pk__in=model.predictions.order_by("-id").values("pk")[:MAX_PREDICTIONS_SEARCHED]
    )
    fresh = newest.filter(created_at__gt=since, extractions__created_at__gt=since).distinct()
    inside = [
        in_domain for _pk, in_domain in fresh.order_by("-id").values_list("id", "in_domain")[:CHECK_WINDOW]
    ]
    outside, n = inside.count(False), len(inside)
    low, high = wilson_interval(outside, n)
    return {"value": outside / n if n else None, "low": low, "high": high, "n": n}


@dataclass(frozen=True)
class TargetHealth:
    name: str
    unit: str
    n: int  # samples checked
    tests: CalibrationTests | None  # for a regression target
    agreement: Rate | None  # for a class target
    cusum: list[float]  # since it last restarted; 1 suspends the model
    record: CheckSeries

    @property
    def summary(self) -> str:
        if self.agreement and self.agreement["value"] is not None:
            checked = self.agreement["n"]
            words = {"correct": round(self.agreement["value"] * checked), "checked": checked}
            return _("Correct predictions: %(correct)d of %(checked)d checked.") % words
        if not self.tests:
            return _("Too few samples have been checked.")
        figures = _("Bias %(bias)+.2g, SEP %(sep).2g for %(n)d samples") % vars(self.tests)
        if not self.tests.decisive:
            return _("%s. The tests need 20 samples.") % figures
        faults = {
            "bias": _("Predictions are too low.") if self.tests.bias > 0 else _("Predictions are too high."),
            "sep": _("The errors vary too much."),
            "slope": _("The error differs between low and high values."),
        }
        if failed := " ".join(faults[test] for test in self.tests.failed):
            return f"{figures}. {failed}"
        return _("%s. All tests passed.") % figures


@dataclass(frozen=True)
class ModelHealth:
    state: str
    outside: Rate  # the share of recent predictions outside the model's domain
    targets: list[TargetHealth]

    @property
    def label(self) -> str:
        labels = {"healthy": _("Healthy"), "alarm": _("Must be checked"), "suspended": _("Suspended")}
        return labels.get(self.state, _("Not checked yet"))


def assess_model_health(
    version: ModelVersion, latest: int | None = None, withheld_too: bool = False
) -> ModelHealth:
    """Return the model's state in use, with the tests and CUSUM of each target.

    `latest` limits how many checks of each target are read. The state and the summaries need `CHECK_WINDOW`
    of them.
    """
    restart = cusum_restart(version)
    # A suspended model keeps showing the CUSUM that suspended it, even after its alarm is closed.
    suspended = version.status == ModelVersion.Status.SUSPENDED
    names = {SOUND_OBJECTS: _("Sound kernels"), DAMAGED_OBJECTS: _("Damaged kernels")}
    names |= {analyte.key: analyte.name for analyte in version.analytes()}
    targets = [
        TargetHealth(
            name=names.get(record.target, record.target),
            unit=record.calibration["unit"] if record.calibration else "",
            n=len(record),
            tests=record.tests(),
            agreement=record.agreement(),
            cusum=record.after(None if suspended and not version.barred else restart).cusum().tolist(),
            record=record,
        )
        for record in check_series(version, latest, withheld_too)
    ]
    if suspended:
        state = "suspended"
    elif version.alarms.filter(closed_at=None).exists():
        state = "alarm"
    else:
        state = "healthy" if any(target.n for target in targets) else "unchecked"
    return ModelHealth(state, out_of_domain_rate(version), targets)


class ModelInUse(NamedTuple):
    version: ModelVersion
    health: ModelHealth
    checked_samples: int
    alarms: int


def models_in_use() -> list[ModelInUse]:
    """Return the active models, and the suspended ones that nothing has replaced. Those in trouble lead."""
    statuses = (ModelVersion.Status.ACTIVE, ModelVersion.Status.SUSPENDED)
    versions = ModelVersion.objects.filter(status__in=statuses).select_related(
        "crop", "instrument", "fraction"
    )
    filled = {slot for one in versions if one.status == ModelVersion.Status.ACTIVE for slot in one.slots}
    shown = [one for one in versions if one.status == ModelVersion.Status.ACTIVE or one.slots - filled]
    checks = Check.objects.filter(model__in=shown, vouched=True).order_by()
    checked = dict(checks.values_list("model").annotate(Count("sample", distinct=True)))
    alarms = dict(Alarm.objects.filter(model__in=shown).order_by().values_list("model").annotate(Count("id")))
    in_use = [
        ModelInUse(one, assess_model_health(one, CHECK_WINDOW), checked.get(one.pk, 0), alarms.get(one.pk, 0))
        for one in shown
    ]
    return sorted(in_use, key=lambda one: (one.health.state not in ("suspended", "alarm"), str(one.version)))


def unmeasured_shortlist_samples(shortlist: Shortlist) -> list[Sample]:
    """Return the shortlisted samples that still have no reference value, the best first."""
    model = shortlist.model
    known = references_for(model.pipeline_spec).has_reference(model)
    captures = eligible_captures(model).filter(sample__in=shortlist.sample_ids).exclude(known)
    samples = Sample.objects.filter(pk__in=captures.values("sample")).select_related("cultivar", "lot")
    return sorted(samples, key=lambda sample: shortlist.sample_ids.index(sample.pk))


def models_needing_attention() -> dict[str, Any]:
    """Return the open alarms, overlaps, waiting candidates and failed retrainings, for the home page."""
    candidates = waiting_candidates()
    advice = dict(ScheduledRun.objects.filter(candidate__in=candidates).values_list("candidate", "summary"))
    latest = ScheduledRun.objects.filter(schedule__archived=False).values("schedule").annotate(last=Max("id"))
    failures = ScheduledRun.objects.filter(pk__in=latest.values("last"), job__status=Job.Status.FAILED)
    return {
        "alarms": Alarm.objects.filter(closed_at=None).select_related(
            "model__crop", "model__instrument", "model__fraction"
        ),
        "overlaps": overlapping_models(),
        "candidates": [(candidate, advice.get(candidate.pk, "")) for candidate in candidates],
        "failures": failures.select_related(
            "job", "schedule__model__crop", "schedule__model__instrument", "schedule__model__fraction"
        ),
    }
