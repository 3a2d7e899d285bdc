"""The job that freezes a run's dataset and trains each of its recipes."""

from dataclasses import dataclass

from analysis.errors import BadInputError
from analysis.learning.model import Model
from analysis.pipeline import Lazy
from grainqc.calibrations.datasets import Gathered, gather
from grainqc.calibrations.models import FrozenDataset, ModelVersion, TrainingRun
from grainqc.calibrations.readiness import require_enough_groups
from grainqc.calibrations.registry import add_version
from grainqc.calibrations.runs import options_for
from grainqc.common.store import keep_saved
from grainqc.jobs.running import Run

train = Lazy("analysis.learning.training:train")  # the analysis worker should not load scikit-learn


@dataclass(frozen=True)
class Trained:
    model: Model
    sha256: str


@dataclass(frozen=True)
class Training:
    """The outcome of training. Its files are in the store, but its rows are not yet in the database."""

    trained: list[Trained]
    refusals: list[str]
    dataset_sha256: str
    dataset_digest: str


def train_models(attempt: Run) -> None:
    """The training job: collect the dataset, train each recipe, and store the versions."""
    run = TrainingRun.objects.get(pk=attempt.job.subject_id)
    attempt.progress(0, "Gathering the training set")
    training_set = gather(run)
    require_enough_groups(run, training_set)
    training = train_each(run, training_set, attempt)
    with attempt.commit():
        store_run(run, training_set, training)


def store_run(run: TrainingRun, training_set: Gathered, training: Training) -> list[ModelVersion]:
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
    run.dataset.extractions.set(capture.extraction_id or 0 for capture in training_set.captures)
    run.refusals = training.refusals
    run.save()
    simulated = any(capture.sample.simulated for capture in training_set.captures)
    return [
        add_version(
            run, one.model, one.sha256, run=run, class_ids=training_set.class_ids, simulated=simulated
        )
        for one in training.trained
    ]


def train_each(run: TrainingRun, training_set: Gathered, attempt: Run) -> Training:
    """Train each of the run's recipes and store the files. Raise only if no recipe succeeds."""
    trained, errors = [], {}
    for done, recipe in enumerate(run.recipes):

        def progress(fraction: float, step: str, done: int = done, recipe: str = recipe) -> None:
            attempt.progress((done + fraction) / len(run.recipes), f"{recipe}: {step}")

        options = options_for(run.method.recipe(recipe), run.options)
        try:
            model = train(run.method, training_set.dataset, recipe, options, run.seed, progress)
        except BadInputError as error:
            errors[recipe] = str(error)
        else:
            trained.append(Trained(model, keep_saved(model.save)))
    if not trained:
        raise BadInputError(" ".join([*dict.fromkeys(errors.values()), *training_set.notes]))
    refusals = [f"{recipe}: {error}" for recipe, error in errors.items()]
    return Training(trained, refusals, keep_saved(training_set.dataset.save), trained[0].model.dataset_digest)
