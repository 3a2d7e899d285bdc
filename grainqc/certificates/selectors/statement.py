"""What a certificate states besides its results, and how its page and its PDF word that.

The statement is copied at signing, so that renaming a record later cannot change a certificate.
"""

from datetime import datetime
from decimal import Decimal
from math import ceil, sqrt
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Max, prefetch_related_objects
from django.utils.translation import gettext as _

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.captures.selectors import labels_of
from grainqc.certificates.models import Certificate, Contamination, Outcome, Result
from grainqc.certificates.selectors.judging import Judgement, describe_limit_unit
from grainqc.common.bulk import HISTORY_DELETED
from grainqc.common.models import flag_label, trim_decimal
from grainqc.results.models import Prediction
from grainqc.samples.models import DefectClass, Lab, LabValue, Lot, Sample

FORMAT_VERSION = 1
# As printed on the certificates whose statement has no `scope`.
EARLIER_SCOPE_NOTE = (
    "The results relate only to the sample tested. No interval covers how the lot was sampled. "
    "This certificate may be reproduced only in full."
)


def build_statement(lot: Lot, judgement: Judgement) -> dict[str, Any]:
    """Return the JSON for `Certificate.statement`: names, dates, rules and evidence as they are now."""
    lab, sample, version = Lab.current(), judgement.readings.sample, judgement.version
    values = {value.pk: value for line in judgement.lines for value in line.reading.values}
    captures = list(
        {capture.pk: capture for line in judgement.lines for capture in line.reading.captures}.values()
    )
    prefetch_related_objects(captures, "files", "instrument", "fraction")
    labels = Label.objects.filter(capture__in=captures)
    worked_at = [value.entered_at for value in values.values()] + [capture.created_at for capture in captures]
    worked_at += filter(None, labels.aggregate(last=Max("at")).values())
    workers = _value_editor_ids(sample, judgement.readings.values)
    checks = [check for line in judgement.lines for check in line.reading.visual_checks]
    worked_at += [check.at for check in checks]
    workers.update(check.by_id for check in checks)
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
        "tested": [_iso_timestamp(min(worked_at)), _iso_timestamp(max(worked_at))] if worked_at else [],
        "worker_ids": sorted(filter(None, workers)),
        "specification": {"id": version.pk, "name": str(version), "notes": version.notes},
        "sums": _definitions(judgement),
        "unlimited_defects": judgement.readings.defects.unlimited_defects,
        "rule": _decision_rule(judgement),
        "scope": _(
            "The results apply only to the sample tested. The intervals do not include errors from the way "
            "the sample was taken. This certificate may be reproduced only in full."
        ),
        "values": [_value_entry(value) for value in values.values()],
        "captures": [_capture_entry(capture) for capture in captures],
        "defects": _labelled_defects(captures, judgement),
        "models": [
            _model_entry(model) for model in dict.fromkeys(p.model for p in predictions_used(judgement))
        ],
    }


def result_evidence(result: Result) -> dict[str, Any]:
    """Return the lab values, captures, models and defect classes behind one result of a certificate."""
    statement, evidence = result.certificate.statement, result.evidence
    trace = {
        name: [part for part in statement[name] if part["id"] in evidence[name]]
        for name in ("values", "captures", "models")
    }
    values = [value | {"at": datetime.fromisoformat(value["at"])} for value in trace["values"]]
    extractions = {capture["extraction"] for capture in trace["captures"]}
    return trace | {
        "values": values,
        "classes": DefectClass.objects.filter(pk__in=evidence["classes"]),
        "defects": [
            found | {"crops": _sprite_positions(found["rows"], found["objects"])}
            for found in statement.get("defects", ())
            if found["class"] in evidence["classes"] and found["extraction"] in extractions
        ],
    }


def _sprite_positions(rows: list[int], objects: int) -> list[str]:
    """Return each row's CSS background position and size, in its extraction's square sheet of crops."""
    side = ceil(sqrt(objects))
    step = 100 / max(side - 1, 1)
    return [f"{row % side * step:.4f}% {row // side * step:.4f}% / {100 * side}%" for row in rows]


def predictions_used(judgement: Judgement) -> list[Prediction]:
    return list(
        dict.fromkeys(prediction for line in judgement.lines for prediction in line.reading.predictions)
    )


def build_contamination_rows(judgement: Judgement) -> list[Contamination]:
    """Return an unsaved row for each fully assessed cell of the contamination table, by mass."""
    if not (table := judgement.readings.defects.table):
        return []
    columns = [(None, table.whole), *(column for column in table.fractions.items() if column[0])]
    return [
        Contamination(
            defect_class=defect,
            fraction=fraction,
            percent=round(100 * share.value, 6),
            low=round(100 * share.low, 6),
            high=round(100 * share.high, 6),
            n=share.kernels or None,
            basis=share.basis,
            source=share.source,
        )
        for fraction, shares in columns
        for defect, share in zip(table.classes, shares.by_mass, strict=False)  # skips the class sums
        if share and round(share.covered, 9) == 1
    ]


def _value_editor_ids(sample: Sample, values: list[LabValue]) -> set[int | None]:
    """Return the ids of the users who entered these values, or deleted one that was not replaced.

    Deleting a value changes a result as much as entering one does: a prediction may take its place.
    """
    places = {value.place for value in values}
    withdrawn = LabValue.history.filter(sample=sample, history_type=HISTORY_DELETED)
    gone = withdrawn.values_list("history_user", "analyte", "fraction", "defect_class", "replicate")
    return {value.entered_by_id for value in values} | {
        by for by, *place in gone if tuple(place) not in places
    }


def _definitions(judgement: Judgement) -> list[str]:
    """Return a sentence on what each sum of defect classes and each stated trait is."""
    limits = [line.limit for line in judgement.lines]
    return [
        *(f"{limit}: {describe_limit_unit(limit)}." for limit in limits if limit.sums_classes),
        *(f"{limit}: {_(limit.trait_spec.definition)}" for limit in limits if limit.trait_spec),
    ]


def _decision_rule(judgement: Judgement) -> list[str]:
    rule = [
        _(
            "Results are rounded %s, then compared with the limits. A result equal to a limit meets "
            "that limit. Deductions are added together."
        )
        % judgement.version.get_rounding_display()
    ]
    if any(line.limit.per_unit and line.result.limit_text for line in judgement.lines):
        rule.append(
            _(
                "A deduction “per unit” is multiplied by the amount by which the result is outside the "
                "accepted range."
            )
        )
    sources = {result.source for result in judgement.results if result.limit_text}
    if Result.Source.MEASURED in sources:
        rule.append(
            _(
                "Lab values, and defects sorted completely by a person, are compared directly with the "
                "limits. The limits are not adjusted for measurement uncertainty."
            )
        )
    if any(line.reading.scanned and line.reading.scanned.parts for line in judgement.lines):
        rule.append(
            _(
                "Defects are assessed on all scanned kernels (the test portion), as in sorting by hand. A "
                "person checked the kernels most likely to be defects, until the decision was 95% certain. "
                "The stated interval is for the whole lot. It allows for the number of kernels tested, and "
                "does not affect the decision."
            )
        )
    if any(line.reading.visual_checks for line in judgement.lines):
        rule.append(
            _(
                "“Visual check” means that a person examined the test portion by eye and did not find "
                "that defect."
            )
        )
    if any(
        line.result.source == Result.Source.PREDICTED and not line.limit.sums_classes
        for line in judgement.lines
        if line.result.limit_text
    ):
        rule.append(
            _("A predicted value is used only if both ends of its 95% interval give the same decision.")
        )
    if any(line.limit.trait and line.result.limit_text for line in judgement.lines):
        rule.append(
            _(
                "Traits, such as kernel size, are measured from the scans and compared directly with the "
                "limits."
            )
        )
    if any(line.limit.expected and line.result.source == Result.Source.PREDICTED for line in judgement.lines):
        rule.append(
            _("A predicted category has no interval. It is compared directly with the specification.")
        )
    return rule


def _value_entry(value: LabValue) -> dict[str, Any]:
    shown = flag_label(value.flag) if value.flag is not None else value.value
    examined = f" / {trim_decimal(value.examined)}" if value.examined else ""
    return {
        "id": value.pk,
        "name": str(value),
        "replicate": value.replicate,
        "value": f"{shown}{examined} {value.analyte.unit}".strip(),
        "by": str(value.entered_by or ""),
        "at": _iso_timestamp(value.entered_at),
    }


def _capture_entry(capture: Capture) -> dict[str, Any]:
    return {
        "id": capture.pk,
        "name": capture.name,
        "kind": str(capture.pipeline_spec.title),
        "extraction": capture.extraction_id,
        "fraction": str(capture.fraction or ""),
        "instrument": {"id": capture.instrument_id, "name": capture.instrument.name},
        "files": [{"name": file.name, "sha256": file.sha256} for file in capture.files.all()],
    }


def _labelled_defects(captures: list[Capture], judgement: Judgement) -> list[dict[str, Any]]:
    """Return the rows that people labelled as defects, for each scan and class."""
    scans = [scan for scan in captures if scan.measured and scan.pipeline_spec.labels_objects]
    if not scans:
        return []
    labels = labels_of(scans)
    return [
        {
            "class": defect.pk,
            "name": defect.name,
            "scan": scan.name,
            "extraction": scan.extraction_id,
            "objects": scan.object_count,
            "rows": rows,
        }
        for defect in judgement.readings.objects.classes
        for scan in scans
        if not defect.is_sound and (rows := (labels[scan.pk] == defect.pk).nonzero()[0].tolist())
    ]


def _model_entry(model: ModelVersion) -> dict[str, Any]:
    dataset = model.run.dataset if model.run else None
    return {
        "id": model.pk,
        "name": str(model),
        "sha256": model.sha256,
        "dataset": dataset and {"sha256": dataset.sha256, "rows": dataset.rows, "groups": dataset.groups},
    }


def _iso_timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def certificate_particulars(certificate: Certificate) -> list[tuple[str, str]]:
    """Return the (heading, text) pairs at the top of a certificate, without the empty ones."""
    statement = certificate.statement
    year = certificate.crop_year and _("crop year %d") % certificate.crop_year
    tonnes = "" if certificate.tonnes is None else f"{trim_decimal(certificate.tonnes)} t"
    tested = dict.fromkeys(
        format_lab_time(certificate, datetime.fromisoformat(at)) for at in statement["tested"]
    )
    customer = statement["customer"] or {"name": "", "address": ""}
    facts = [
        (_("Customer"), join_nonempty(customer["name"], *customer["address"].splitlines())),
        (_("Lot"), join_nonempty(statement["lot"], statement["crop"], statement["cultivar"], year, tonnes)),
        (_("Vehicle"), statement["vehicle"]),
        (_("Destination"), statement["destination"]),
        (_("Sample"), statement["sample"]),
        (_("Received"), format_lab_time(certificate, certificate.received_at)),
        (_("Tested"), join_nonempty(" – ".join(tested), *statement["workers"])),
        (_("Issued"), format_lab_time(certificate, certificate.signed_at)),
        (_("Specification"), statement["specification"]["name"]),
    ]
    return [(name, value) for name, value in facts if value]


def decision_sentences(certificate: Certificate) -> list[str]:
    """Return the outcome's label, followed by the sentences that explain it."""
    sentences = [certificate.get_outcome_display()]
    if certificate.outcome == Outcome.CONCESSION:
        sentences.append(_("Computed verdict: %s.") % certificate.get_verdict_display().lower())
    if certificate.deciding_name:
        sentences.append(_("Deciding factor: %s.") % certificate.deciding_name)
    sentences += unlimited_defect_sentences(certificate.unlimited_defects)
    if certificate.concession_reason:
        sentences.append(_("Reason for the concession: %s") % certificate.concession_reason)
    return sentences + payment_sentences(
        certificate.deduction_percent, certificate.payable_tonnes, certificate.tonnes
    )


def withdrawal_sentence(certificate: Certificate) -> str:
    assert certificate.withdrawn_at
    return _("Withdrawn by %(name)s, %(when)s. Reason: %(reason)s") % {
        "name": certificate.withdrawn_by,
        "when": format_lab_time(certificate, certificate.withdrawn_at),
        "reason": certificate.withdrawal_reason,
    }


def unlimited_defect_sentences(names: list[str]) -> list[str]:
    return [_("Also found, with no limit in the specification: %s.") % ", ".join(names)] if names else []


def payment_sentences(
    deduction_percent: Decimal, payable: Decimal | None, tonnes: Decimal | None
) -> list[str]:
    """Return sentences on the deduction and the payable tonnes, where there are any."""
    sentences = [_("Deduction: %s%%.") % trim_decimal(deduction_percent)] if deduction_percent else []
    if tonnes and payable is not None:
        weights = {"payable": trim_decimal(payable), "all": trim_decimal(tonnes)}
        sentences.append(_("Payable: %(payable)s t of %(all)s t.") % weights)
    return sentences


def scope_note(certificate: Certificate) -> str:
    return str(certificate.statement.get("scope", EARLIER_SCOPE_NOTE))


def format_lab_time(certificate: Certificate, moment: datetime) -> str:
    """Format a datetime in the time zone that the lab had at signing."""
    return f"{moment.astimezone(ZoneInfo(certificate.statement['lab']['time_zone'])):%Y-%m-%d %H:%M}"


def join_nonempty(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
