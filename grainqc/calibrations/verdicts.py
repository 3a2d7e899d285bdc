"""What a model is good enough for, target by target."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from analysis.learning.report import ClassificationFigures, Report

UNUSABLE = "unusable"


@dataclass(frozen=True)
class Verdict:
    """What a model is good enough for on one target, according to its validation."""

    target: str
    grade: str  # a calibration's grade; for classes "usable" or "unusable"
    sentence: str


def verdicts_of(report: Report) -> list[Verdict]:
    numbers = [Verdict(one["target"], one["grade"], one["verdict"]) for one in report["regression"]]
    return numbers + [_on_classes(figures) for figures in report["classification"]]


def chance_findings(report: Report) -> list[str]:
    """Return a sentence for each class target that the model predicts no better than chance."""
    grades = map(_on_classes, report["classification"])
    return [f"{one.target}: {one.sentence}" for one in grades if one.grade == UNUSABLE]


def _on_classes(figures: ClassificationFigures) -> Verdict:
    accuracy = figures["accuracy"]
    n, classes = accuracy["n"], sum(one["recall"]["n"] > 0 for one in figures["classes"])
    words = {"right": round((accuracy["value"] or 0) * n), "n": n}
    words |= {end: round(100 * accuracy[end]) for end in ("low", "high")}
    record = _("on unseen groups it called %(right)d of %(n)d samples right (%(low)d–%(high)d%%)") % words
    # Use the mean recall, so that always predicting the commonest class does not pass.
    lower_bound = figures["balanced_accuracy"] - ((accuracy["value"] or 0) - accuracy["low"])
    if classes and lower_bound > 1 / classes:
        return Verdict(figures["target"], "usable", _("Better than chance: %s.") % record)
    return Verdict(figures["target"], UNUSABLE, _("Unusable: %s, which may be chance.") % record)
