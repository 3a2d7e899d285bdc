"""The job that a schedule starts: train a candidate, and compare it with the champion."""

from zlib import crc32

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.metrics import MIN_VALIDATION_SAMPLES
from analysis.learning.monitoring import MIN_COMPARISON_GROUPS
from grainqc.calibrations.models import DAMAGED, Comparison, ModelVersion, ScheduledRun, Shift, TrainingRun
from grainqc.calibrations.selectors.datasets import collect_training_set
from grainqc.calibrations.selectors.holdout import grouping_of, holdout_cases
from grainqc.calibrations.selectors.references import (
    HoldoutCase,
)
from grainqc.calibrations.selectors.versions import champion_of, load_model
from grainqc.calibrations.services.comparisons import score_differences, store_comparison
from grainqc.calibrations.services.registry import notify_managers, retire_model
from grainqc.calibrations.services.remeasuring import remeasure_labelled_scans
from grainqc.calibrations.services.schedules import scheduled_runs_for
from grainqc.calibrations.services.training import TrainedModel, store_training_run, train_recipes
from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import JobRun

MAX_HOLDOUT_GROUPS = 60  # any further groups are worth more for training than for the comparison


def retrain(attempt: JobRun) -> None:
    """The retraining job: train a candidate, and compare it with the champion on a holdout set."""
    scheduled: ScheduledRun = attempt.job.subject
    model = scheduled.schedule.model
    if scheduled_runs_for(model).exclude(pk=scheduled.pk).filter(job__status=Job.Status.RUNNING).exists():
        raise BadInputError(_("%s is already being retrained.") % model.purpose)  # this job is a retry
    champion = champion_of(model)
    run = _repeat_run(champion or model, attempt.job)

    remeasure_labelled_scans(run, attempt)
    attempt.progress(0, "Collecting the training samples")
    shift = Shift.latest_for(run)
    training_set = collect_training_set(run)
    scheduled.digest = training_set.dataset.digest()
    if same := _version_with_digest(model, scheduled.digest):
        scheduled.summary = _("Skipped: there is no new data since %s was trained.") % same
        with attempt.commit():
            scheduled.save()
        return

    # After a shift there is no older data, so the holdout must leave enough to validate the candidate.
    spare = len(set(training_set.row_samples)) - MIN_VALIDATION_SAMPLES if shift else None
    held_out = _choose_holdout(holdout_cases(champion), spare) if champion else []
    if groups := {case.group for case in held_out}:
        try:
            training_set = collect_training_set(run, leave_out=groups)
        except BadInputError:
            if shift or not Shift.latest_for(run):
                raise
            # The lab values that made this run due have meanwhile shown a shift. Choose a smaller holdout.
            retrain(attempt)
            return
        training_set.notes.append(
            _(
                "%d new lots, plots or samples were not used for training. They are used to compare the "
                "versions."
            )
            % len(groups)
        )
    training = train_recipes(run, training_set, attempt)
    draft = _unsaved_version(run, training.trained[0], training_set.class_ids)
    differences = score_differences(champion, draft, held_out) if champion else {}
    with attempt.commit():
        (candidate,) = store_training_run(run, training_set, training)
        comparison = Comparison(champion=champion, challenger=candidate) if champion else None
        if comparison:
            store_comparison(comparison, differences)
        _record_candidate(scheduled, candidate, comparison)


def _repeat_run(version: ModelVersion, job: Job) -> TrainingRun:
    """Return an unsaved run with the recipe, options, seed and grouping of `version`."""
    origin = version.origin
    # Prefer the run: after an upgrade, an old model's file may no longer load.
    source = origin.run or load_model(origin)
    recipe = version.pipeline_spec.recipe(origin.recipe)
    return TrainingRun(
        **version.binding,
        recipes=[recipe.name],
        options=source.options,
        seed=source.seed,
        sound_or_damaged=DAMAGED in version.class_ids,
        grouping=grouping_of(version),
        job=job,
    )


def _version_with_digest(model: ModelVersion, digest: str) -> ModelVersion | None:
    """Return a version of this model that was trained on the dataset with this digest, if any."""
    if earlier := scheduled_runs_for(model).filter(digest=digest, candidate__isnull=False).first():
        return earlier.candidate
    return model.siblings.filter(run__dataset__digest=digest).first()


def _choose_holdout(new: list[HoldoutCase], max_cases: int | None) -> list[HoldoutCase]:
    """Return the cases of about half of the new groups, chosen at random but reproducibly.

    Return none if there are too few groups both to compare on and to learn from.
    """
    groups = sorted({case.group for case in new}, key=lambda group: crc32(group.encode()))
    if len(groups) < 1.5 * MIN_COMPARISON_GROUPS:
        return []
    wanted = min(max(len(groups) // 2, MIN_COMPARISON_GROUPS), MAX_HOLDOUT_GROUPS)
    for count in range(wanted, MIN_COMPARISON_GROUPS - 1, -1):
        chosen = [case for case in new if case.group in groups[:count]]
        if max_cases is None or len(chosen) <= max_cases:
            return chosen
    return []


def _unsaved_version(run: TrainingRun, trained: TrainedModel, class_ids: list[int]) -> ModelVersion:
    """Return the candidate as an unsaved version, so that it can be scored outside the transaction."""
    return ModelVersion(
        **run.binding, version=0, report=trained.model.report, sha256=trained.sha256, class_ids=class_ids
    )


def _record_candidate(
    scheduled: ScheduledRun, candidate: ModelVersion, comparison: Comparison | None
) -> None:
    """Record the run's candidate, retire earlier scheduled candidates, and e-mail the managers."""
    waiting = candidate.siblings.filter(status=ModelVersion.Status.CANDIDATE, scheduled_runs__isnull=False)
    for superseded in waiting:
        retire_model(superseded)
    scheduled.candidate = candidate
    no_champion = _("There is no earlier active version to compare it with.")
    scheduled.summary = comparison.advice if comparison else no_champion
    scheduled.save()
    address = (comparison or candidate).get_absolute_url()
    notify_managers(_("%s is waiting for a decision") % candidate, scheduled.summary, address)
