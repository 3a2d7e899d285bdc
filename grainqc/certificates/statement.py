"""What a certificate says beside its results, copied so that later edits to names cannot reach it."""

from datetime import datetime
from typing import Any

from django.db.models import Max, prefetch_related_objects
from django.utils.translation import gettext as _

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.certificates.judging import Judgement
from grainqc.certificates.models import Contamination, Result
from grainqc.certificates.specifications import measure_of
from grainqc.common.bulk import DELETED
from grainqc.common.decimals import plain
from grainqc.results.models import Prediction
from grainqc.samples.models import DefectClass, Lab, LabValue, Lot, Sample

FORMAT_VERSION = 1


def statement_of(lot: Lot, judgement: Judgement) -> dict[str, Any]:
    """Return the JSON for `Certificate.statement`: names, dates, rules and evidence as they are now."""
    lab, sample, version = Lab.current(), judgement.readings.sample, judgement.version
    values = {value.pk: value for line in judgement.lines for value in line.reading.values}
    captures = list(
        {capture.pk: capture for line in judgement.lines for capture in line.reading.captures}.values()
    )
    prefetch_related_objects(captures, "files", "instrument", "fraction")
    limits = [line.limit for line in judgement.lines]
    labels = Label.objects.filter(capture__in=captures)
    worked_at = [value.entered_at for value in values.values()] + [capture.created_at for capture in captures]
    worked_at += filter(None, labels.aggregate(last=Max("at")).values())
    workers = _entered_or_withdrew(sample, judgement.readings.values)
    ever_measured = sample.captures.exclude(extraction=None).values("pk")  # only these were evidence
    workers.update(Capture.history.filter(id__in=ever_measured).values_list("history_user", flat=True))
    labelled = Label.history.filter(capture__in=captures).order_by()  # clearing a label leaves only history
    workers.update(labelled.values_list("history_user", flat=True).distinct())
    return {
        "format": FORMAT_VERSION,
        "lab": {"name": lab.name, "address": lab.address, "time_zone": lab.time_zone},
        "customer": {"name": lot.supplier.name, "address": lot.supplier.address} if lot.supplier else None,
        "lot": lot.code,
        "sample": sample.code,
        "crop": lot.crop.name,
        "cultivar": lot.cultivar.name if lot.cultivar else "",
        "vehicle": lot.vehicle,
        "destination": lot.destination,
        "tested": [_moment(min(worked_at)), _moment(max(worked_at))] if worked_at else [],
        "worker_ids": sorted(filter(None, workers)),
        "specification": {"id": version.pk, "name": str(version), "notes": version.notes},
        "sums": [f"{limit}: {measure_of(limit)}." for limit in limits if limit.sums_classes],
        "rule": _rule(judgement),
        "values": [_value(value) for value in values.values()],
        "captures": [_capture(capture) for capture in captures],
        "models": [_model(model) for model in dict.fromkeys(p.model for p in relied_on(judgement))],
    }


def trace_of(result: Result) -> dict[str, Any]:
    """Return the lab values, captures, models and defect classes behind one result of a certificate."""
    statement, evidence = result.certificate.statement, result.evidence
    trace = {
        name: [part for part in statement[name] if part["id"] in evidence[name]]
        for name in ("values", "captures", "models")
    }
    values = [value | {"at": datetime.fromisoformat(value["at"])} for value in trace["values"]]
    return trace | {"values": values, "classes": DefectClass.objects.filter(pk__in=evidence["classes"])}


def relied_on(judgement: Judgement) -> list[Prediction]:
    return list(
        dict.fromkeys(prediction for line in judgement.lines for prediction in line.reading.predictions)
    )


def contamination_of(judgement: Judgement) -> list[Contamination]:
    """Return an unsaved row for each fully assessed cell of the contamination table, by mass."""
    if not (table := judgement.readings.table):
        return []
    columns = [(None, table.whole), *(column for column in table.fractions.items() if column[0])]
    return [
        Contamination(
            defect_class=defect,
            fraction=fraction,
            percent=round(100 * share.value, 6),
            low=round(100 * share.low, 6),
            high=round(100 * share.high, 6),
            n=share.n,
            basis=share.basis,
            source=share.source,
        )
        for fraction, shares in columns
        for defect, share in zip(table.classes, shares.by_mass, strict=False)  # skips the class sums
        if share and round(share.covered, 9) == 1
    ]


def _entered_or_withdrew(sample: Sample, values: list[LabValue]) -> set[int | None]:
    """Return the ids of the users who entered these values, or deleted one that was not replaced.

    Deleting a value changes a result as much as entering one does: a prediction may take its place.
    """
    places = {value.place for value in values}
    withdrawn = LabValue.history.filter(sample=sample, history_type=DELETED)
    gone = withdrawn.values_list("history_user", "analyte", "fraction", "defect_class", "replicate")
    return {value.entered_by_id for value in values} | {
        by for by, *place in gone if tuple(place) not in places
    }


def _rule(judgement: Judgement) -> list[str]:
    rule = [
        _("Results are rounded %s, then compared. A result on a limit meets it. Deductions add up.")
        % judgement.version.get_rounding_display()
    ]
    sources = {result.source for result in judgement.results if result.limit_text}
    if Result.Source.MEASURED in sources:
        rule.append(
            _(
                "A measured result (a lab value, or a share with every kernel judged by a person) is "
                "compared as it stands, with no allowance for its uncertainty."
            )
        )
    if sources & {Result.Source.REVIEWED, Result.Source.PREDICTED}:
        rule.append(
            _(
                "A predicted result (from a model) or a reviewed one (from kernels that a person checked, "
                "and a random audit) is placed in a zone only if its whole 95% interval lies in that zone."
            )
        )
    if any(line.limit.expected and line.result.source == Result.Source.PREDICTED for line in judgement.lines):
        rule.append(_("A predicted category has no interval: it is the model's call, taken as it stands."))
    return rule


def _value(value: LabValue) -> dict[str, Any]:
    shown = {True: _("yes"), False: _("no")}[value.flag] if value.flag is not None else value.value
    examined = f" / {plain(value.examined)}" if value.examined else ""
    return {
        "id": value.pk,
        "name": str(value),
        "replicate": value.replicate,
        "value": f"{shown}{examined} {value.analyte.unit}".strip(),
        "by": str(value.entered_by or ""),
        "at": _moment(value.entered_at),
    }


def _capture(capture: Capture) -> dict[str, Any]:
    return {
        "id": capture.pk,
        "name": capture.name,
        "kind": str(capture.method.title),
        "extraction": capture.extraction_id,
        "fraction": str(capture.fraction or ""),
        "instrument": {"id": capture.instrument_id, "name": capture.instrument.name},
        "files": [{"name": file.name, "sha256": file.sha256} for file in capture.files.all()],
    }


def _model(model: ModelVersion) -> dict[str, Any]:
    dataset = model.run.dataset if model.run else None
    return {
        "id": model.pk,
        "name": str(model),
        "sha256": model.sha256,
        "dataset": dataset and {"sha256": dataset.sha256, "rows": dataset.rows, "groups": dataset.groups},
    }


def _moment(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
