"""A trained model and its file. Loading and predicting need only NumPy."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Finding
from analysis.features import FeatureColumn, Features
from analysis.learning.archive import read_archive, write_archive
from analysis.learning.dataset import Target, mean_by_name
from analysis.learning.domain import HotellingQ
from analysis.learning.domain_checks import (
    check_columns,
    failed_check_findings,
    out_of_domain_samples,
    out_of_domain_scans,
    resolution_finding,
    unusable_findings,
)
from analysis.learning.explanation.shapley import shap_values
from analysis.learning.frozen import Matrix, Step, decode_steps, encode_steps, walk_steps
from analysis.learning.report import Report
from analysis.learning.steps import allowed_steps
from analysis.learning.validation_scores import ValidationScores
from analysis.pipeline import RULES, pipelines

FORMAT_VERSION = 2
MAX_MODEL_MB = 500
_ARRAY_FIELDS = ("canary", "validation_scores")

Progress = Callable[[float, str], None]  # the fraction done, and what comes next; it may raise to cancel


@dataclass(frozen=True)
class Head:
    """Predicts one categorical target, or all the numeric ones."""

    targets: tuple[str, ...]
    predictor: Step  # to (rows, classes) or (rows, targets)
    margin: Step | None = None  # to (rows, targets): half the width of each number's 95% interval


@dataclass(frozen=True)
class TrainedHead:
    """The result of training one head."""

    head: Head
    report: dict[str, Any]  # its part of the Report
    domain: Step | None = None
    shift: Step | None = None
    validation_scores: ValidationScores | None = None


@dataclass(frozen=True)
class Predicted:
    """A model's predictions for some rows."""

    values: Matrix  # (rows, targets): a number or a class's index; NaN where classes tie
    probabilities: dict[str, Matrix]  # (rows, classes), by categorical target
    low: Matrix  # (rows, targets): the 95% interval of a number; NaN for a class
    high: Matrix
    in_domain: NDArray[np.bool_]
    findings: tuple[Finding, ...]
    # By target, where a row's parts vote: (rows, parts), a class's index, or NaN for a tie or no vote.
    votes: dict[str, Matrix] = field(default_factory=dict)


@dataclass(frozen=True)
class Explanation:
    """For each target, the baseline and the contributions add up to the prediction."""

    inputs: Matrix  # (columns,): the sample's mean row, on the model's columns
    baseline: Matrix  # (targets,): the prediction for the model's `training_mean`
    contributions: Matrix  # (columns, targets): SHAP values


@dataclass(frozen=True, eq=False)
class Model:
    pipeline: str
    pipeline_version: int
    recipe: str
    options: dict[str, int | str]
    seed: int
    targets: tuple[Target, ...]
    columns: tuple[FeatureColumn, ...]
    mm_per_px: float | None
    report: Report
    dataset_digest: str
    libraries: dict[str, str]  # the versions that trained it, for the record
    heads: tuple[Head, ...]
    domain: Step  # to (rows, 1); a value up to 1 is in the domain
    shift: Step | None  # to (rows, columns), where objects are labelled; beyond ±1 is unusual for a scan
    canary: Matrix  # synthetic rows, whose outputs are saved and checked on load
    outline_method: str = RULES  # of the extractions that it was trained on
    validation_scores: ValidationScores | None = None  # of the first target, where objects are labelled
    ignores_profiles: bool = False  # it learned from colours as stored, as all models of release 0.1.0 did

    @property
    def holds_training_rows(self) -> bool:
        return any(step.holds_training_rows for step in walk_steps(self._steps()))

    @property
    def training_mean(self) -> Matrix:
        """The mean of the rows that a regression model was fitted on, (columns,)."""
        assert isinstance(self.domain, HotellingQ)
        return self.domain.centre

    def predict(self, features: Features, names: Sequence[str] | NDArray[Any] | None = None) -> Predicted:
        """Predict every target for each row, and check that the rows are in the model's domain.

        `names` says which sample or file each row belongs to; without it, they all belong to one. Where whole
        samples are labelled, the rows of one name all get their mean prediction.
        """
        pipeline = pipelines()[self.pipeline]
        X, findings = self._inputs(features)
        row_names = np.full(len(X), "") if names is None else np.asarray(names, np.str_)

        def evaluate(step: Step) -> Matrix:
            return step(X) if pipeline.labels_objects else mean_by_name(step(X), row_names)

        values, margins = np.full((2, len(X), len(self.targets)), np.nan)
        probabilities, votes = {}, {}
        place = {target.name: index for index, target in enumerate(self.targets)}
        for head in self.heads:
            places = [place[name] for name in head.targets]
            if self.targets[places[0]].classes:
                probabilities[head.targets[0]] = evaluate(head.predictor)
                values[:, places[0]] = predicted_classes(probabilities[head.targets[0]])
                if (scores := head.predictor.part_scores(X)) is not None:
                    votes[head.targets[0]] = predicted_classes(scores)
            else:
                values[:, places] = evaluate(head.predictor)
            if head.margin:
                margins[:, places] = evaluate(head.margin)

        in_domain = evaluate(self.domain)[:, 0] <= 1
        if other_resolution := resolution_finding(self.mm_per_px, features.mm_per_px):
            in_domain[:], findings = False, [other_resolution]
        elif pipeline.prediction_checks:
            failed = list(pipeline.prediction_checks(self, X, values, in_domain))
            in_domain[[row for row, _, _ in failed]] = False
            findings = [
                *unusable_findings(self.report),
                *findings,
                *failed_check_findings(failed, row_names),
            ]
        elif self.shift:
            unlike = out_of_domain_scans(pipeline, self.columns, self.shift(X), in_domain, row_names)
            for rows, finding in unlike:
                in_domain[rows] = False
                findings.append(finding)
        else:
            findings += out_of_domain_samples(in_domain, row_names)
        return Predicted(
            values, probabilities, values - margins, values + margins, in_domain, tuple(findings), votes
        )

    def explain(self, features: Features) -> Explanation:
        """Return the SHAP values of a regression model's prediction, given the rows of one sample."""
        predictor, reference = self.heads[0].predictor, self.training_mean
        X, _ = self._inputs(features)
        contributions = shap_values(predictor, X, reference).mean(axis=0)
        return Explanation(X.mean(axis=0), predictor(reference[None])[0], contributions)

    def save(self, path: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {
            "canary/inputs": self.canary,
            "canary/outputs": self._canary_outputs(),
        }
        if self.validation_scores:
            arrays |= {f"validation/{name}": array for name, array in vars(self.validation_scores).items()}
        kinds = allowed_steps(self.pipeline)
        heads = tuple((head.targets, head.predictor, head.margin) for head in self.heads)
        manifest = {
            one.name: getattr(self, one.name) for one in fields(self) if one.name not in _ARRAY_FIELDS
        }
        manifest |= {
            "targets": [asdict(target) for target in self.targets],
            "columns": [asdict(column) for column in self.columns],
            "heads": encode_steps(heads, arrays, kinds),
            "domain": encode_steps(self.domain, arrays, kinds),
            "shift": encode_steps(self.shift, arrays, kinds),
            "holds_training_rows": self.holds_training_rows,
        }
        write_archive(path, "model", FORMAT_VERSION, manifest, arrays)

    @staticmethod
    def load(path: Path, name: str = "") -> "Model":
        """Load and verify a model file. `name` replaces the file's own name in error messages."""
        name = name or path.name
        with read_archive(path, name, "model", FORMAT_VERSION, MAX_MODEL_MB) as (manifest, arrays):
            _check_pipeline(name, manifest["pipeline"], manifest["pipeline_version"])
            kinds = allowed_steps(manifest["pipeline"])
            manifest |= {
                "targets": tuple(Target.from_json(target) for target in manifest["targets"]),
                "columns": tuple(FeatureColumn(**column) for column in manifest["columns"]),
                "heads": tuple(Head(*parts) for parts in decode_steps(manifest["heads"], arrays, kinds)),
                "domain": decode_steps(manifest["domain"], arrays, kinds),
                "shift": decode_steps(manifest["shift"], arrays, kinds),
                "canary": arrays["canary/inputs"],
                "ignores_profiles": manifest.get("ignores_profiles", True),
                "outline_method": str(manifest.get("outline_method", RULES)),
                "validation_scores": _read_validation_scores(arrays),
            }
            model = Model(**{one.name: manifest[one.name] for one in fields(Model)})
            model._check_shapes()
            if not np.allclose(
                model._canary_outputs(), arrays["canary/outputs"], rtol=1e-4, atol=1e-5, equal_nan=True
            ):
                raise BadInputError(
                    f"{name} no longer gives the results that it gave when it was saved. Train it again."
                )
            return model

    def _inputs(self, features: Features) -> tuple[Matrix, list[Finding]]:
        features, findings = pipelines()[self.pipeline].match_columns(features, self)
        check_columns(self.columns, features)
        if features.profile_ignored and not self.ignores_profiles:
            raise BadInputError("This scan was measured without its colour profile. Measure it again.")
        values = features.values_ignoring_profile if self.ignores_profiles else features.values
        return values.astype(np.float64), findings

    def _steps(self) -> tuple[Step, ...]:
        of_heads = (step for head in self.heads for step in (head.predictor, head.margin))
        return tuple(step for step in (*of_heads, self.domain, self.shift) if step)

    def _canary_outputs(self) -> Matrix:
        return np.hstack([step(self.canary) for step in self._steps()])

    def _check_shapes(self) -> None:
        widths = {target.name: len(target.classes) or 1 for target in self.targets}
        outputs = [sum(widths.pop(name) for name in head.targets) for head in self.heads]
        given = [head.predictor(self.canary).shape[1] for head in self.heads]
        if widths or given != outputs or self.canary.shape[1] != len(self.columns):
            raise ValueError("The steps do not match the columns and targets.")
        if self.validation_scores and self.validation_scores.probabilities.shape[1] != outputs[0]:
            raise ValueError("The validation scores do not match the classes.")


def _read_validation_scores(arrays: dict[str, NDArray[Any]]) -> ValidationScores | None:
    if "validation/classes" not in arrays:
        return None
    return ValidationScores(*(arrays[f"validation/{one.name}"] for one in fields(ValidationScores)))


def predicted_classes(probabilities: Matrix) -> Matrix:
    """Return the index of each row's most probable class, or NaN where classes tie."""
    is_highest = probabilities >= probabilities.max(axis=-1, keepdims=True) - 1e-12
    return np.where(is_highest.sum(axis=-1) == 1, is_highest.argmax(axis=-1), np.nan)


def _check_pipeline(name: str, key: str, version: int) -> None:
    if key not in pipelines():
        raise BadInputError(f"{name} is for a kind of scan that this GrainQC does not have.")
    if version != pipelines()[key].version:
        raise BadInputError(
            f"{name} was trained on version {version} of the {key} measurements, and this GrainQC makes "
            f"version {pipelines()[key].version}. Train it again."
        )


def rename_targets(model: Model, targets: Sequence[Target]) -> Model:
    """Return a copy of the model with its targets and classes renamed, for use in another lab.

    `targets` and their classes are in the model's order.
    """
    new = {old.name: target for old, target in zip(model.targets, targets, strict=True)}
    report: Any = deepcopy(model.report)
    sections = ("classification", "test_set", "regression", "outliers", "slips", "held_out")
    entries = [entry for key in sections for entry in report.get(key, [])]
    entries += [entry for key in ("shap", "transfer") for entry in report.get(key, {}).get("targets", [])]
    for entry in entries:
        if target := new.get(entry["target"]):
            entry["target"] = target.name
            if "unit" in entry:
                entry["unit"] = target.unit
            for figures, name in zip(entry.get("classes", []), target.classes, strict=False):
                figures["name"] = name
    heads = tuple(
        replace(head, targets=tuple(new[name].name for name in head.targets)) for head in model.heads
    )
    return replace(model, targets=tuple(targets), heads=heads, report=report)
