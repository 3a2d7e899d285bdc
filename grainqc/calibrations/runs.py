"""Asking for a model to be trained."""

from collections.abc import Mapping, Sequence

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.pipeline import Pipeline, Recipe, pipelines
from grainqc.accounts.models import User
from grainqc.calibrations.models import OBJECT_CLASS, TrainingRun
from grainqc.captures.instruments import check_instrument, default_instrument
from grainqc.captures.models import Instrument
from grainqc.jobs.services import queue_request
from grainqc.samples.models import Analyte, Crop, Lab, SizeFraction

TRAIN = "calibrations.train"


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
    seed: int = 0,
) -> TrainingRun:
    """Check a request to train, store it as a run, and queue its job."""
    pipeline_spec = pipelines()[pipeline]
    chosen = [pipeline_spec.recipe(name) for name in dict.fromkeys(recipes)] or [pipeline_spec.recipes[0]]
    if compare_all:
        chosen = list(pipeline_spec.recipes)
    _check_options(chosen, options or {})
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
        grouping=grouping or usual_grouping(analytes),
    )
    _check_run(run, analytes)
    return queue_request(run, TRAIN, by)


def usual_grouping(analytes: Sequence[Analyte]) -> str:
    """Group by cultivar if any analyte is a property of the cultivar, and otherwise by lot.

    A model that had seen a cultivar could predict its type merely by recognising the cultivar.
    """
    by_cultivar = any(analyte.from_cultivar for analyte in analytes)
    return TrainingRun.Grouping.CULTIVAR if by_cultivar else TrainingRun.Grouping.LOT


def predictable_analytes(pipeline: Pipeline) -> QuerySet[Analyte]:
    """Return the analytes measured once per sample, of the kind that the pipeline predicts."""
    analytes = Analyte.objects.filter(scope=Analyte.Scope.SAMPLE)
    numeric = Q(kind=Analyte.Kind.NUMBER)
    return analytes.filter(numeric if pipeline.predicts == "numbers" else ~numeric)


def options_for(recipe: Recipe, options: Mapping[str, int | str]) -> dict[str, int | str]:
    """Return those of `options` that this recipe accepts."""
    return {option.name: options[option.name] for option in recipe.options if option.name in options}


def _check_options(recipes: Sequence[Recipe], options: Mapping[str, int | str]) -> None:
    if unknown := set(options).difference(*(options_for(recipe, options) for recipe in recipes)):
        raise BadInputError(_("None of the chosen recipes has the option “%s”.") % min(unknown))
    for recipe in recipes:
        recipe.check_options(options_for(recipe, options))


def _check_run(run: TrainingRun, analytes: Sequence[Analyte]) -> None:
    kind = run.method.title
    check_instrument(run.instrument, run.pipeline)
    if run.method.labelled == "object":
        if analytes:
            raise BadInputError(_("A model for “%s” learns people's labels, not analytes.") % kind)
    elif not analytes:
        raise BadInputError(_("Choose what to predict."))
    elif others := set(analytes) - set(predictable_analytes(run.method)):
        raise BadInputError(
            _("A model for “%(kind)s” predicts %(what)s that are measured once per sample, so not %(name)s.")
            % {"kind": kind, "what": run.method.predicts, "name": min(map(str, others))}
        )
    elif run.grouping == TrainingRun.Grouping.CAPTURE:
        raise BadInputError(
            _("The captures of a sample share its lab values, so validation cannot part them.")
        )
