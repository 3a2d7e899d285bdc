"""The job that a schedule fires: train a candidate, and set it against the version in use."""

from zlib import crc32

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.monitoring.paired import FEWEST_GROUPS
from grainqc.calibrations.datasets import gather
from grainqc.calibrations.models import DAMAGED, Comparison, ModelVersion, ScheduledRun, TrainingRun
from grainqc.calibrations.registry import champion_of, load_model, retire_model, tell_managers
from grainqc.calibrations.training import Trained, store_run, train_each
from grainqc.calibrations.upkeep.comparing import conclude, differences_between
from grainqc.calibrations.upkeep.schedules import runs_for
from grainqc.calibrations.upkeep.unseen import Case, grouping_of, unseen_cases
from grainqc.jobs.models import Job
from grainqc.jobs.running import Run

MOST_HELD_OUT = 60  # any further groups are worth more for training than for the comparison


def retrain(attempt: Run) -> None:
    """The retraining job: train a candidate, and compare it with the champion on a holdout set."""
    scheduled = ScheduledRun.objects.get(pk=attempt.job.subject_id)
    model = scheduled.schedule.model
    if runs_for(model).exclude(pk=scheduled.pk).filter(job__status=Job.Status.RUNNING).exists():
        raise BadInputError(_("%s is already being retrained.") % model.purpose)  # this job is a retry
    champion = champion_of(model)
    run = _run_like(champion or model, attempt.job)

    attempt.progress(0, "Gathering the training set")
    training_set = gather(run)
    scheduled.digest = training_set.dataset.digest()
    if same := _trained_on_the_same(model, scheduled.digest):
        scheduled.summary = _("Skipped: there is no new data since %s was trained.") % same
        with attempt.commit():
            scheduled.save()
        return

    held_out = _held_out(unseen_cases(champion)) if champion else []
    if groups := {case.group for case in held_out}:
        training_set = gather(run, leave_out=groups)
        training_set.notes.append(
            _("%d new groups were held out, to compare this model fairly.") % len(groups)
        )
    training = train_each(run, training_set, attempt)
    draft = _draft(run, training.trained[0], training_set.class_ids)
    differences = differences_between(champion, draft, held_out) if champion else {}
    with attempt.commit():
        (candidate,) = store_run(run, training_set, training)
        comparison = Comparison(champion=champion, challenger=candidate) if champion else None
        if comparison:
            conclude(comparison, differences)
        _announce(scheduled, candidate, comparison)


def _run_like(version: ModelVersion, job: Job) -> TrainingRun:
    """Return an unsaved run with the recipe, options, seed and grouping of `version`."""
    origin = version.ancestry[-1]
    # Prefer the run: after an upgrade, an old model's file may no longer load.
    source = origin.run or load_model(origin)
    recipe = version.method.recipe(origin.recipe)
    return TrainingRun(
        **version.binding,
        recipes=[recipe.name],
        options=source.options,
        seed=source.seed,
        sound_or_damaged=DAMAGED in version.class_ids,
        grouping=grouping_of(version),
        job=job,
    )


def _trained_on_the_same(model: ModelVersion, digest: str) -> ModelVersion | None:
    """Return a version of this model that was trained on the dataset with this digest, if any."""
    if earlier := runs_for(model).filter(digest=digest, candidate__isnull=False).first():
        return earlier.candidate
    return model.siblings.filter(run__dataset__digest=digest).first()


def _held_out(new: list[Case]) -> list[Case]:
    """Return the cases of about half of the new groups, chosen at random but reproducibly.

    Return none if there are too few groups both to compare on and to learn from.
    """
    groups = sorted({case.group for case in new}, key=lambda group: crc32(group.encode()))
    if len(groups) < 1.5 * FEWEST_GROUPS:
        return []
    chosen = set(groups[: min(max(len(groups) // 2, FEWEST_GROUPS), MOST_HELD_OUT)])
    return [case for case in new if case.group in chosen]


def _draft(run: TrainingRun, trained: Trained, class_ids: list[int]) -> ModelVersion:
    """Return the candidate as an unsaved version, so that it can be scored outside the transaction."""
    return ModelVersion(
        **run.binding, version=0, report=trained.model.report, sha256=trained.sha256, class_ids=class_ids
    )


def _announce(scheduled: ScheduledRun, candidate: ModelVersion, comparison: Comparison | None) -> None:
    """Record the run's candidate, retire earlier scheduled candidates, and e-mail the managers."""
    waiting = candidate.siblings.filter(status=ModelVersion.Status.CANDIDATE, scheduled_runs__isnull=False)
    for superseded in waiting:
        retire_model(superseded)
    scheduled.candidate = candidate
    no_champion = _("No version has been in use to compare it with.")
    scheduled.summary = comparison.advice if comparison else no_champion
    scheduled.save()
    address = (comparison or candidate).get_absolute_url()
    tell_managers(_("%s is waiting for a decision") % candidate, scheduled.summary, address)
