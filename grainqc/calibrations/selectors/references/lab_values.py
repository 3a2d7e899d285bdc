"""References for a model that predicts analytes of a whole sample: its lab values."""

from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Prefetch, Q, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.dataset import Dataset, Target
from analysis.learning.model import Model, Predicted
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.reference_data import (
    active_exclusions,
    eligible_captures,
    pool_by_sample,
    predictable_analytes,
    reference_class_name,
)
from grainqc.calibrations.selectors.references.base import (
    ArraysByTarget,
    GroupOf,
    HoldoutCase,
    References,
    TrainingSet,
    align_features,
    drop_outdated,
    match_names,
)
from grainqc.captures.models import Capture
from grainqc.common.storage import stored_path
from grainqc.samples.models import Analyte, LabValue, ParsedValue, Sample
from grainqc.samples.selectors import reference_value, source_analyte_keys


class LabValues(References):
    def check_targets(self, run: TrainingRun, analytes: Sequence[Analyte]) -> None:
        pipeline = run.pipeline_spec
        if not analytes:
            raise BadInputError(_("Choose what to predict."))
        if others := set(analytes) - set(predictable_analytes(pipeline)):
            raise BadInputError(
                _(
                    "A model for “%(kind)s” cannot predict %(name)s. It predicts %(what)s that are "
                    "measured once per sample."
                )
                % {"kind": pipeline.title, "what": pipeline.predicts, "name": min(map(str, others))}
            )
        if run.grouping == TrainingRun.Grouping.CAPTURE:
            raise BadInputError(
                _(
                    "All scans of a sample have the same lab values. Keep samples or lots together in "
                    "validation."
                )
            )

    def has_reference(self, model: ModelVersion) -> Q:
        known = Q(sample__in=_source_lab_values(model.analytes()).values("sample"))
        if any(analyte.from_cultivar for analyte in model.analytes()):
            return known | Q(sample__cultivar__type__gt="")
        return known

    def count_new(self, model: ModelVersion, since: datetime) -> int:
        """Count the samples with a new lab value, or a new capture and any lab value."""
        new_values = _source_lab_values(model.analytes()).filter(entered_at__gt=since)
        entered = Q(sample__in=new_values.values("sample"))
        scanned = self.has_reference(model) & Q(created_at__gt=since)
        return eligible_captures(model).filter(entered | scanned).values("sample").distinct().count()

    def training_set(self, run: TrainingRun, captures: list[Capture], group_of: GroupOf) -> TrainingSet:
        analytes = run.analytes()
        references = _references_by_sample(captures, analytes)
        captures = [capture for capture in captures if capture.sample in references]
        captures, notes = drop_outdated(run, captures, _("lab values for %s") % ", ".join(map(str, analytes)))
        pooled = {one.sample: one for one in pool_by_sample(captures, notes)}
        if not pooled:
            raise BadInputError(notes[-1])
        cases, unlike = align_features(run, {sample: one.features for sample, one in pooled.items()})

        columns = list(zip(*(references[sample] for sample in cases), strict=True))
        targets, values = zip(*map(_encode_target, analytes, columns), strict=True)
        sizes = [len(own) for own in cases.values()]
        row_samples = np.repeat([sample.pk for sample in cases], sizes)
        exclusions = _exclusion_records(run, cases)
        dataset = Dataset(
            Features.stack(list(cases.values())),
            targets,
            np.repeat(np.transpose(values), sizes, axis=0),
            groups=np.repeat([group_of(pooled[sample].captures[0]) for sample in cases], sizes),
            names=np.repeat([sample.code for sample in cases], sizes),
            excluded=np.isin(row_samples, [exclusion["sample"] for exclusion in exclusions]),
        )
        captures = [capture for capture in captures if capture.sample in cases]
        extraction_ids = [capture.extraction_id or 0 for capture in captures]
        return TrainingSet(
            dataset, captures, extraction_ids, notes + unlike, [], row_samples.tolist(), exclusions
        )

    def advice_on_more_groups(self) -> str:
        return _("Add scans and lab values from at least %(more)d more, and train again.")

    def holdout_cases(
        self, version: ModelVersion, captures: Sequence[Capture], group_of: GroupOf
    ) -> Iterator[HoldoutCase]:
        analytes = version.analytes()
        references = _references_by_sample(captures, analytes)
        for sample, own, features in pool_by_sample(c for c in captures if c.sample in references):
            truth = {
                analyte.key: np.array(
                    [float(value) if analyte.kind == Analyte.Kind.NUMBER else reference_class_name(value)]
                )
                for analyte, value in zip(analytes, references[sample], strict=True)
                if value is not None
            }
            yield HoldoutCase(sample, group_of(own[0]), features, truth)

    def read_predictions(self, version: ModelVersion, model: Model, predicted: Predicted) -> ArraysByTarget:
        return {
            target.name: np.array([(target.class_name(value) or "") if target.classes else value])
            for target, value in zip(model.targets, predicted.values[0], strict=True)
        }

    def match_targets(
        self, model: Model, purpose: ModelVersion, basis: str
    ) -> tuple[list[Target], list[int]]:
        return [_match_analyte(target, purpose, basis) for target in model.targets], []


def with_current_values(version: ModelVersion) -> TrainingSet:
    """Return a trained calibration's frozen spectra, with the lab values and exclusions of today.

    A sample gets no value if it had none then, or if it or one of its scans has been removed since.
    """
    assert version.run
    assert version.run.dataset
    frozen, analytes = version.run.dataset, {analyte.key: analyte for analyte in version.analytes()}
    dataset = Dataset.load(stored_path(frozen.sha256))
    removed = frozen.extractions.filter(capture__archived=True).values("capture__sample")
    samples = Sample.objects.filter(archived=False).exclude(pk__in=removed).in_bulk(set(frozen.row_samples))
    sources = Prefetch("values", _source_lab_values(analytes.values()).select_related("analyte"))
    prefetch_related_objects(list(samples.values()), sources)
    values = np.full_like(dataset.values, np.nan)
    for row in np.flatnonzero(~np.isnan(dataset.values).all(axis=1)):
        if sample := samples.get(frozen.row_samples[row]):
            own = (
                reference_value(sample, analytes[one.name], sample.values.all()) for one in dataset.targets
            )
            values[row] = [np.nan if value is None else float(value) for value in own]
    exclusions = _exclusion_records(version.run, set(samples.values()))
    excluded = np.isin(frozen.row_samples, [exclusion["sample"] for exclusion in exclusions])
    current = Dataset(dataset.features, dataset.targets, values, dataset.groups, dataset.names, excluded)
    extraction_ids = list(frozen.extractions.values_list("pk", flat=True))
    return TrainingSet(current, [], extraction_ids, [], [], frozen.row_samples, exclusions)


def _source_lab_values(analytes: Iterable[Analyte]) -> QuerySet[LabValue]:
    """Return the lab values from which these analytes' reference values are computed."""
    return LabValue.objects.filter(
        analyte__key__in=[key for one in analytes for key in source_analyte_keys(one)]
    )


def _references_by_sample(
    captures: Sequence[Capture], analytes: Sequence[Analyte]
) -> dict[Sample, list[ParsedValue | None]]:
    """Return each sample's reference value for each analyte. Samples that have none are left out."""
    sources = Prefetch("sample__values", _source_lab_values(analytes))
    prefetch_related_objects(captures, sources, "sample__values__analyte")
    references = {
        sample: [reference_value(sample, analyte, sample.values.all()) for analyte in analytes]
        for sample in {capture.sample for capture in captures}
    }
    return {sample: row for sample, row in references.items() if any(value is not None for value in row)}


def _exclusion_records(run: TrainingRun, samples: Container[Sample]) -> list[dict[str, Any]]:
    """Describe the active exclusions of these samples, as `FrozenDataset.exclusions` stores them."""
    return [
        {
            "id": exclusion.pk,
            "sample": exclusion.sample_id,
            "code": exclusion.sample.code,
            "reason": exclusion.reason,
            "by": str(exclusion.history.latest().history_user or ""),
        }
        for exclusion in active_exclusions(run).select_related("sample")
        if exclusion.sample in samples
    ]


def _encode_target(analyte: Analyte, values: Sequence[ParsedValue | None]) -> tuple[Target, list[float]]:
    """Return the analyte's target, and its values as numbers or class indices. NaN means missing."""
    if analyte.kind == Analyte.Kind.NUMBER:
        numbers = [np.nan if value is None else float(value) for value in values]
        return Target(analyte.key, analyte.unit, basis=analyte.basis), numbers
    words = [reference_class_name(value) for value in values]
    classes = tuple(sorted(set(words) - {""}))
    return Target(analyte.key, classes=classes), [classes.index(word) if word else np.nan for word in words]


def _match_analyte(target: Target, purpose: ModelVersion, basis: str) -> Target:
    """Return `target` with the key, unit, classes and basis of the lab's analyte of that name."""
    analytes = predictable_analytes(purpose.pipeline_spec).filter(archived=False)
    by_name = {name: one for one in analytes for name in (one.name, one.key)}
    analyte = next((by_name[name] for name in by_name if name.casefold() == target.name.casefold()), None)
    if not analyte:
        raise BadInputError(
            _("The model predicts “%(target)s”, but this lab has no such analyte. Add the analyte first.")
            % {"target": target.name}
        )
    if target.unit not in ("", analyte.unit):
        names = {"analyte": analyte, "its": target.unit, "ours": analyte.unit}
        raise BadInputError(
            _("The model gives %(analyte)s in “%(its)s”, but this lab uses “%(ours)s”.") % names
        )
    # The file's own basis takes precedence. The user's applies only to analytes that have a basis.
    _check_basis(target.basis or (basis if analyte.basis else ""), analyte)
    categories = analyte.choice_list
    classes = match_names(target.classes, categories, str(analyte))
    return Target(analyte.key, analyte.unit, classes, analyte.basis)


def _check_basis(file_basis: str, analyte: Analyte) -> None:
    """Refuse a moisture basis that is missing or differs from the analyte's.

    As-is and dry-matter values differ by about a seventh, and converting would need each sample's moisture.
    """
    labels = dict(Analyte.Basis.choices)
    lab_basis = analyte.basis or Analyte.Basis.AS_IS
    names = {"analyte": analyte, "its": labels.get(file_basis, file_basis), "ours": labels[lab_basis]}
    if analyte.basis and not file_basis:
        cause = _(
            "The file does not say whether %(analyte)s is as is or on dry matter. This lab uses "
            "“%(ours)s”. Choose the basis of the lab values that the model was trained on."
        )
        raise BadInputError(cause % names)
    if file_basis not in ("", lab_basis):
        raise BadInputError(
            _("The model gives %(analyte)s on the basis “%(its)s”, but this lab uses “%(ours)s”.") % names
        )
