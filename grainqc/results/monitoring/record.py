"""A model's checks on one target as a series, and the signs of trouble in it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.learning.class_figures import rate
from analysis.learning.monitoring.control import (
    Series,
    Tests,
    chart_sep,
    chart_signals,
    class_cusum,
    number_cusum,
    run_tests,
)
from analysis.learning.number_figures import FEWEST_SAMPLES
from analysis.learning.report import Rate, RegressionFigures
from grainqc.calibrations.models import OBJECT_CLASS, ModelVersion
from grainqc.calibrations.upkeep.unseen import DAMAGED_OBJECTS, SOUND_OBJECTS

TESTED = 60  # only the latest checks are tested, so that an old season does not hide a new fault
CUSUM = "cusum"
COLUMNS = ("known_at", "sample", "sample__code", "measured", "predicted", "calls", "wrong", "tolerated")


@dataclass(frozen=True)
class TrackRecord:
    """A model's checks on one target, in the order in which their references became known."""

    target: str
    target_count: int  # of the model
    calibration: RegressionFigures | None  # None for a class target
    columns: dict[str, NDArray[Any]]  # each of CHECK_COLUMNS, the oldest check first

    def __len__(self) -> int:
        return len(self.columns["known_at"])

    def take(self, rows: Any) -> "TrackRecord":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return TrackRecord(self.target, self.target_count, self.calibration, columns)

    def after(self, moment: datetime | None) -> "TrackRecord":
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
            return number_cusum(self.errors / self.sep, self.target_count)
        calls, wrong, tolerated = map(self.numbers, ("calls", "wrong", "tolerated"))
        return class_cusum(calls, wrong, tolerated, self.target_count)

    def tests(self) -> Tests | None:
        """Test the bias, SEP and slope of the latest checks. None for classes, or under three checks."""
        if not self.calibration or len(self) < 3:
            return None
        measured, predicted = (self.numbers(name)[-TESTED:] for name in ("measured", "predicted"))
        return run_tests(measured, predicted, self.calibration["secv"], self.calibration["secv_freedom"])

    def agreement(self) -> Rate | None:
        """Return the share of the latest predicted classes that were right. None for numbers."""
        if self.calibration:
            return None
        calls, wrong = (self.columns[name][-TESTED:].astype(int) for name in ("calls", "wrong"))
        right = np.repeat(np.tile([True, False], len(calls)), np.column_stack([calls - wrong, wrong]).ravel())
        return rate(right, np.repeat(np.arange(len(calls)), calls))

    def suspension_signals(self) -> dict[str, str]:
        """Return a message, by rule, if the CUSUM has reached its limit."""
        if not (tripped := self.cusum() >= 1).any():
            return {}
        sentence = (
            _("By sample %s, the errors had been too large for too long (CUSUM).")
            if self.calibration
            else _("By sample %s, people had overruled the model too often (CUSUM).")
        )
        return {CUSUM: sentence % self.columns["sample__code"][tripped.argmax()]}

    def warning_signals(self) -> dict[str, str]:
        """Return a message, by rule, for each control-chart rule or test that fails.

        The tests are run only after every 20 values, to limit false alarms.
        """
        if not self.calibration:
            return {}
        wording = {
            "action": _("Sample %s is past the action line."),
            "warning": _("Two of the three samples up to %s are past one warning line."),
            "run": _("The nine samples up to %s all err to one side."),
        }
        codes = self.columns["sample__code"]
        signals = {
            rule: wording[rule] % codes[at] for rule, at in chart_signals(self.errors / self.sep).items()
        }
        tests = self.take(slice(len(self) - len(self) % FEWEST_SAMPLES)).tests()
        return signals | (_failures(tests) if tests else {})


def track_records(
    model: ModelVersion, latest: int | None = None, withheld_too: bool = False
) -> list[TrackRecord]:
    """Return a series for each target. By default, predictions that the model withheld are left out."""
    targets = [SOUND_OBJECTS, DAMAGED_OBJECTS] if model.targets == OBJECT_CLASS else model.targets.split(",")
    calibrations = {figures["target"]: figures for figures in model.report["regression"]}
    counted = model.checks.all() if withheld_too else model.checks.filter(vouched=True)
    series = []
    for target in targets:
        checks = counted.filter(target=target).reverse().values_list(*COLUMNS)[:latest]
        rows = np.array(checks, object).reshape(-1, len(COLUMNS))[::-1]
        columns = dict(zip(COLUMNS, rows.T, strict=True))
        series.append(TrackRecord(target, len(targets), calibrations.get(target), columns))
    return series


def _failures(tests: Tests) -> dict[str, str]:
    wording = {
        "bias": _("Over %(n)d samples the bias is %(bias)+.3g, beyond its limit of %(bias_limit).3g."),
        "sep": _("Over %(n)d samples the SEP is %(sep).3g, above its limit of %(sep_limit).3g."),
        "slope": _("Over %(n)d samples the slope is %(slope).2f, more than %(slope_limit).2f from 1."),
    }
    return {rule: wording[rule] % vars(tests) for rule in tests.failed}
