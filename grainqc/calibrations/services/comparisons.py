"""Score a challenger against a champion on holdout data, and recommend whether to activate it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.learning.monitoring import (
    MIN_COMPARISON_GROUPS,
    PairedDifference,
    comparison_outcome,
    error_rate_difference,
    rmsep_difference,
)
from grainqc.accounts.models import User
from grainqc.calibrations.models import OBJECT_CLASS, Comparison, ModelVersion, Shift
from grainqc.calibrations.selectors.holdout import (
    holdout_cases,
    merge_defect_classes,
    predict_case,
    sound_and_damaged_masks,
)
from grainqc.calibrations.selectors.reference_data import sound_class_id
from grainqc.calibrations.selectors.references import (
    HoldoutCase,
)
from grainqc.calibrations.selectors.validation import UNUSABLE, target_grades
from grainqc.calibrations.services.remeasuring import remeasure_labelled_scans
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.jobs.services.worker import JobRun

Recommendation = Comparison.Recommendation


def start_comparison(champion: ModelVersion, challenger: ModelVersion, by: User) -> Comparison:
    if champion == challenger or champion.binding != challenger.binding:
        raise BadInputError(_("You can only compare two versions of the same model on the same samples."))
    return save_and_enqueue(Comparison(champion=champion, challenger=challenger), Task.COMPARE, by)


def compare_versions(attempt: JobRun) -> None:
    """The comparison job: score both versions on their common holdout cases."""
    comparison: Comparison = attempt.job.subject
    versions = comparison.champion, comparison.challenger
    remeasure_labelled_scans(comparison.challenger, attempt)
    differences = score_differences(*versions, holdout_cases(*versions))
    with attempt.commit():
        store_comparison(comparison, differences)


def score_differences(
    champion: ModelVersion, challenger: ModelVersion, cases: list[HoldoutCase]
) -> dict[str, PairedDifference]:
    """Return the paired difference in error for each target.

    Neither version may have been trained on the cases.
    """
    return dict(_differences(champion, challenger, cases))


def store_comparison(comparison: Comparison, differences: dict[str, PairedDifference]) -> None:
    """Save the comparison with its differences, its recommendation and a sentence of advice."""
    challenger = comparison.challenger
    units = {figures["target"]: figures["unit"] for figures in challenger.report["regression"]}
    comparison.differences = [
        {"target": target, "measure": "rmsep" if target in units else "wrong", "unit": units.get(target, "")}
        | asdict(difference)
        for target, difference in differences.items()
    ]
    target_count = 2 if challenger.targets == OBJECT_CLASS else len(challenger.targets.split(","))
    verdict = comparison_outcome(list(differences.values()))
    comparison.verdict = (
        Recommendation.TOO_FEW if len(differences) < target_count and verdict != "worse" else verdict
    )
    groups = (
        min((one.groups for one in differences.values()), default=0)
        if len(differences) == target_count
        else 0
    )
    comparison.advice = _advice(comparison, groups)
    unusable = any(one.grade == UNUSABLE for one in target_grades(challenger.report))
    if unusable and comparison.verdict == Recommendation.BETTER:
        comparison.verdict = Recommendation.UNCLEAR
        comparison.advice = (
            _("Not recommended: %s has smaller errors, but it failed its own validation.") % challenger
        )
    undecided = comparison.verdict in (Recommendation.UNCLEAR, Recommendation.TOO_FEW)
    if undecided and comparison.champion.status == ModelVersion.Status.SUSPENDED:
        note = _(
            "Version %d is suspended. Open the new version, and activate it if its errors are small enough."
        )
        comparison.advice += " " + note % comparison.champion.version
    if shift := Shift.latest_for(challenger):
        comparison.advice += " " + _("Scans from before %s were left out.") % shift
    comparison.save()


def _differences(
    champion: ModelVersion, challenger: ModelVersion, cases: list[HoldoutCase]
) -> Iterator[tuple[str, PairedDifference]]:
    predicted = [
        (case, old, new)
        for case in cases
        if (old := predict_case(case, champion)) and (new := predict_case(case, challenger))
    ]
    for target in challenger.targets.split(","):
        rows = [
            (truth, old[target], new[target], np.full(len(truth), case.group))
            for case, old, new in predicted
            if (truth := case.truth.get(target)) is not None
        ]
        if not rows:
            continue
        columns: list[NDArray[Any]] = [np.concatenate(column) for column in zip(*rows, strict=True)]
        if challenger.targets == OBJECT_CLASS:
            yield from _object_differences(champion, challenger, columns)
        elif columns[0].dtype.kind == "f":
            yield target, rmsep_difference(*columns)
        elif len(set(columns[0])) > 1:  # with one class, a model that always predicts it would win
            yield target, error_rate_difference(*columns)


def _object_differences(
    champion: ModelVersion, challenger: ModelVersion, columns: list[NDArray[Any]]
) -> Iterator[tuple[str, PairedDifference]]:
    """Yield the difference on sound objects and that on damaged ones."""
    sound_id = sound_class_id(challenger.crop)
    *classes, groups = columns
    truth, old, new = (merge_defect_classes([champion, challenger], column, sound_id) for column in classes)
    for name, rows in sound_and_damaged_masks(truth, sound_id).items():
        if rows.any():
            yield name, error_rate_difference(truth[rows], old[rows], new[rows], groups[rows])


def _advice(comparison: Comparison, groups: int) -> str:
    sentences = {
        "better": _(
            "Activate v%(new)d. It is clearly better than v%(old)d on %(groups)d new lots, plots or samples."
        ),
        "worse": _(
            "Do not activate v%(new)d. It is clearly worse than v%(old)d on new lots, plots or samples."
        ),
        "unclear": _(
            "v%(new)d was tested on %(groups)d new lots, plots or samples. It is not clearly better than "
            "v%(old)d."
        ),
        "too-few": _(
            "Too little data to compare v%(new)d with v%(old)d. The comparison needs %(fewest)d "
            "new lots, plots or samples with reference values, and there are %(groups)d. Compare again "
            "when there are more."
        ),
    }
    versions = {"new": comparison.challenger.version, "old": comparison.champion.version}
    return sentences[comparison.verdict] % (versions | {"groups": groups, "fewest": MIN_COMPARISON_GROUPS})
