"""The job that freezes a run's dataset and trains each of its recipes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from analysis.errors import BadInputError
from analysis.learning.model import Model
from analysis.pipeline import Lazy
from grainqc.calibrations.datasets import Gathered, gather
from grainqc.calibrations.models import FrozenDataset, TrainingRun
from grainqc.calibrations.registry import add_version
from grainqc.calibrations.runs import options_for
from grainqc.common.store import keep, scratch
from grainqc.jobs.running import Run

train = Lazy("analysis.learning.training:train")  # the analysis worker should not load scikit-learn


@dataclass(frozen=True)
class Trained:
    model: Model
    sha256: str


def train_models(attempt: Run) -> None:
    run = TrainingRun.objects.get(pk=attempt.job.subject_id)
    attempt.progress(0, "Gathering the training set")
    gathered = gather(run)
    trained, refusals = _train_each(run, gathered, attempt)
    dataset_sha256 = _keep(gathered.dataset.save)
    with attempt.commit():
        run.dataset = FrozenDataset.objects.create(
            sha256=dataset_sha256,
            rows=len(gathered.dataset),
            groups=len(set(gathered.dataset.groups)),
            notes=gathered.notes,
            row_samples=gathered.row_samples,
            exclusions=gathered.exclusions,
        )
        run.dataset.extractions.set(capture.extraction_id or 0 for capture in gathered.captures)
        run.refusals = refusals
        run.save()
        simulated = any(capture.sample.simulated for capture in gathered.captures)
        for one in trained:
            add_version(
                run, one.model, one.sha256, run=run, class_ids=gathered.class_ids, simulated=simulated
            )


def _train_each(run: TrainingRun, gathered: Gathered, attempt: Run) -> tuple[list[Trained], list[str]]:
    trained, errors = [], {}
    for done, recipe in enumerate(run.recipes):

        def progress(fraction: float, step: str, done: int = done, recipe: str = recipe) -> None:
            attempt.progress((done + fraction) / len(run.recipes), f"{recipe}: {step}")

        options = options_for(run.method.recipe(recipe), run.options)
        try:
            model = train(run.method, gathered.dataset, recipe, options, run.seed, progress)
        except BadInputError as error:
            errors[recipe] = str(error)
        else:
            trained.append(Trained(model, _keep(model.save)))
    if not trained:
        raise BadInputError(" ".join([*dict.fromkeys(errors.values()), *gathered.notes]))
    return trained, [f"{recipe}: {error}" for recipe, error in errors.items()]


def _keep(save: Callable[[Path], None]) -> str:
    with scratch() as folder:
        save(folder / "file")
        return keep(folder / "file")
