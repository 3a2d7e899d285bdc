"""Queue a training run, and carry it out: freeze its dataset and train each of its recipes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.model import Model
from analysis.learning.splits import MIN_GROUPS
from analysis.pipeline import Lazy, Recipe, pipelines
from grainqc.accounts.models import User
from grainqc.calibrations.models import OBJECT_CLASS, FrozenDataset, ModelVersion, TrainingRun
from grainqc.calibrations.selectors.datasets import (
    BY_ATTRIBUTE,
    collect_training_set,
    default_grouping,
    offered_groupings,
)
from grainqc.calibrations.selectors.references import (
    TrainingSet,
    references_for,
)
from grainqc.calibrations.selectors.test_sets import check_test_set
from grainqc.calibrations.services.registry import create_model_version, notify_managers
from grainqc.calibrations.services.remeasuring import remeasure_labelled_scans
from grainqc.captures.models import Instrument
from grainqc.captures.selectors import check_instrument, default_instrument
from grainqc.common.storage import store_output
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.samples.models import Analyte, Crop, Lab, SizeFraction

MAX_CODES_LISTED = 5


def start_training(
    by: User | None,
    pipeline: str,
    *,
    crop: Crop | None = None,
    instrument: Instrument | None = None,
    fraction: SizeFraction | None = None,
    analytes: Sequence[Analyte] = (),
    recipes: Sequence[str] = (),
    compare_all: bool = False,
    options: Mapping[str, int | str] | None = None,
    sound_or_damaged: bool = False,
    grouping: str = "",
    test: str = "",
    seed: int = 0,
) -> TrainingRun:
    """Check a request to train, store it as a run, and queue its job."""
    pipeline_spec = pipelines()[pipeline]
    chosen = [pipeline_spec.recipe(name) for name in dict.fromkeys(recipes)] or [pipeline_spec.recipes[0]]
    if compare_all:
        chosen = list(pipeline_spec.recipes)
    _check_options(chosen, options or {})
    if grouping and grouping not in (known := dict(offered_groupings())):
        raise BadInputError(_("The grouping must be one of these: %s.") % ", ".join(known))
    run = TrainingRun(
        pipeline=pipeline,
        crop=crop or Lab.current().default_crop,
        instrument=instrument or default_instrument(pipeline),
        fraction=fraction,
        targets=",".join(sorted({analyte.key for analyte in analytes})) or OBJECT_CLASS,
        recipes=[recipe.name for recipe in chosen],
        options=dict(options or {}),
        seed=seed,
        sound_or_damaged=sound_or_damaged,
        test=test,
        grouping=grouping or default_grouping(analytes),
    )
    check_instrument(run.instrument, pipeline)
    references_for(pipeline_spec).check_targets(run, analytes)
    check_test_set(run)
    return save_and_enqueue(run, Task.TRAIN, by)


def _recipe_options(recipe: Recipe, options: Mapping[str, int | str]) -> dict[str, int | str]:
    """Return those of `options` that this recipe accepts."""
    return {option.name: options[option.name] for option in recipe.options if option.name in options}


def _check_options(recipes: Sequence[Recipe], options: Mapping[str, int | str]) -> None:
    if unknown := set(options).difference(*(_recipe_options(recipe, options) for recipe in recipes)):
        raise BadInputError(_("None of the chosen recipes has the option “%s”.") % min(unknown))
    for recipe in recipes:
        recipe.check_options(_recipe_options(recipe, options))


train = Lazy("analysis.learning.training:train")  # the analysis worker should not load scikit-learn


@dataclass(frozen=True)
class TrainedModel:
    model: Model
    sha256: str


@dataclass(frozen=True)
class TrainingResult:
    """The outcome of training. Its files are in the store, but its rows are not yet in the database."""

    trained: list[TrainedModel]
    refusals: list[str]
    dataset_sha256: str
    dataset_digest: str


def train_models(attempt: JobRun) -> None:
    """The training job: collect the dataset, train each recipe, and store the versions."""
    run: TrainingRun = attempt.job.subject
    remeasure_labelled_scans(run, attempt)
    attempt.progress(0, "Collecting the training samples")
    training_set = collect_training_set(run)
    require_enough_groups(run, training_set)
    training = train_recipes(run, training_set, attempt)
    with attempt.commit():
        version, *_others = store_training_run(run, training_set, training)
        if not attempt.job.requested_by:  # nobody is waiting for it
            notify_managers(
                _("%s is waiting for a decision") % version,
                _("Enough kernels were labelled, so a first model was trained. Check it, then activate it."),
                version.get_absolute_url(),
            )


def store_training_run(
    run: TrainingRun, training_set: TrainingSet, training: TrainingResult
) -> list[ModelVersion]:
    """Store the frozen dataset, and a version for each trained model. Call it in a transaction."""
    run.dataset = FrozenDataset.objects.create(
        sha256=training.dataset_sha256,
        digest=training.dataset_digest,
        rows=len(training_set.dataset),
        groups=len(set(training_set.dataset.groups)),
        notes=training_set.notes,
        row_samples=training_set.row_samples,
        exclusions=training_set.exclusions,
    )
    run.dataset.extractions.set(training_set.extraction_ids)
    run.refusals = training.refusals
    run.save()
    simulated = any(capture.sample.simulated for capture in training_set.captures)
    return [
        create_model_version(
            run, one.model, one.sha256, run=run, class_ids=training_set.class_ids, simulated=simulated
        )
        for one in training.trained
    ]


def train_recipes(run: TrainingRun, training_set: TrainingSet, attempt: JobRun) -> TrainingResult:
    """Train each of the run's recipes and store the files. Raise only if no recipe succeeds."""
    trained, errors = [], {}
    for done, recipe in enumerate(run.recipes):

        def progress(fraction: float, step: str, done: int = done, recipe: str = recipe) -> None:
            attempt.progress((done + fraction) / len(run.recipes), f"{recipe}: {step}")

        options = _recipe_options(run.pipeline_spec.recipe(recipe), run.options)
        try:
            model = train(
                run.pipeline_spec,
                training_set.dataset,
                recipe,
                options,
                run.seed,
                progress,
                training_set.test,
            )
        except BadInputError as error:
            errors[recipe] = str(error)
        else:
            trained.append(TrainedModel(model, store_output(model.save)))
    if not trained:
        raise BadInputError(" ".join([*dict.fromkeys(errors.values()), *training_set.notes]))
    refusals = [f"{recipe}: {error}" for recipe, error in errors.items()]
    return TrainingResult(
        trained, refusals, store_output(training_set.frozen.save), trained[0].model.dataset_digest
    )


def require_enough_groups(run: TrainingRun, training_set: TrainingSet) -> None:
    """Raise `BadInputError`, saying what data to add, if there are too few validation groups.

    The learners refuse such a dataset too, but their message cannot say what a group is in this run.
    """
    if (found := len(np.unique(training_set.dataset.groups))) >= MIN_GROUPS:
        return
    codes = sorted({capture.sample.code for capture in training_set.captures})
    words = {
        "groups": _grouping_plural(run.grouping),
        "found": found,
        "needed": MIN_GROUPS,
        "more": MIN_GROUPS - found,
        "codes": ", ".join(codes[:MAX_CODES_LISTED]) + (", …" if codes[MAX_CODES_LISTED:] else ""),
    }
    sentences = [
        _(
            "Training needs data from %(needed)d %(groups)s, so that the model can be tested. There is "
            "data from %(found)d (%(codes)s)."
        ),
        references_for(run.pipeline_spec).advice_on_more_groups(),
    ]
    if sum(bool(capture.tray_class_id) for capture in training_set.captures) >= MIN_GROUPS:
        sentences.append(
            _(
                "If the sorted trays hold grain from different lots, choose “Scan” under “Keep together "
                "in validation”."
            )
        )
    raise BadInputError(" ".join([*(sentence % words for sentence in sentences), *training_set.notes]))


def _grouping_plural(grouping: str) -> str:
    plurals: dict[str, str] = {
        TrainingRun.Grouping.LOT: _("separate lots, plots or samples"),
        TrainingRun.Grouping.CULTIVAR: _("varieties"),
        TrainingRun.Grouping.SAMPLE: _("samples"),
        TrainingRun.Grouping.CAPTURE: _("scans"),
    }
    return plurals.get(grouping) or _("values of “%s”") % grouping.removeprefix(BY_ATTRIBUTE)
