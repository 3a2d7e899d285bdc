"""What has changed since a certificate was signed, and what its replacement changes."""

import json
from datetime import datetime
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.captures.models import Capture, Label
from grainqc.certificates.models import Certificate, Standing
from grainqc.certificates.selectors.judging import version_differences
from grainqc.certificates.selectors.statement import certificate_particulars
from grainqc.common.bulk import HISTORY_DELETED
from grainqc.common.models import trim_decimal
from grainqc.common.records import HIDDEN_FIELDS, Difference
from grainqc.jobs.models import Job
from grainqc.results.models import VisualCheck
from grainqc.samples.models import LabValue, Lot, Sample


def standing_at_signing(certificate: Certificate) -> Any:
    """Return the history entry that the signature made for the lot's `Standing`."""
    return Standing.history.filter(id=certificate.lot.standing.pk, certificate=certificate).earliest(
        "history_id"
    )


def changes_since_signing(certificate: Certificate) -> list[str]:
    """Name the records behind the certificate that now differ. An edit that was put back does not count."""
    sample, then = certificate.sample, standing_at_signing(certificate).history_date
    unstated = set(Lot.YARD_FIELDS) - set(certificate.stated_yard_fields)
    histories = {
        _("the lot's details"): (Lot.history.filter(id=certificate.lot_id), unstated),
        _("the sample's details"): (Sample.history.filter(id=sample.pk), set()),
        _("lab values"): (LabValue.history.filter(sample=sample), set()),
        _("scans"): (Capture.history.filter(sample=sample), set()),
        _("labels"): (Label.history.filter(capture__in=sample.captures.filter(archived=False)), {"origin"}),
        _("visual checks"): (VisualCheck.history.filter(sample=sample), {"by"}),
    }
    changed = [
        name
        for name, (history, ignored) in histories.items()
        if _contents(history, then, ignored) != _contents(history, timezone.now(), ignored)
    ]
    measured_since = Q(extraction__created_at__gt=then) | Q(job__status__in=Job.UNFINISHED)
    if sample.captures.filter(measured_since, archived=False).exists():
        changed.append(_("scans"))
    return list(dict.fromkeys(changed))


def _contents(history: QuerySet, moment: datetime, ignored: set[str]) -> list[str]:
    """Return the editable fields of each record that existed at that moment, and was not archived."""
    model: type[Model] = history.model.instance_type
    tracked = {field.name for field in history.model.tracked_fields} - HIDDEN_FIELDS - ignored
    names = [field.attname for field in model._meta.fields if field.editable and field.name in tracked]
    entries = history.filter(history_date__lte=moment).order_by("history_id").values()
    return sorted(
        json.dumps([entry[name] for name in names], default=str)
        for entry in {entry["id"]: entry for entry in entries}.values()
        if entry["history_type"] != HISTORY_DELETED and not entry.get("archived")
    )


def replacement_changes(certificate: Certificate) -> list[Difference]:
    """Return what a certificate states differently from the one that it replaces."""
    if not certificate.replaces:
        return []
    return version_differences(_stated(certificate.replaces), _stated(certificate))


def _stated(certificate: Certificate) -> dict[str, str]:
    particulars = dict(certificate_particulars(certificate))
    stated = {name: text for name, text in particulars.items() if name not in (_("Issued"), _("Tested"))}
    stated |= {r.name: f"{r.text} {r.unit}".strip() for r in certificate.results.all() if r.text}
    payable = certificate.payable_tonnes
    return stated | {
        _("Outcome"): certificate.get_outcome_display(),
        _("Reason for the concession"): certificate.concession_reason,
        _("Deduction"): f"{trim_decimal(certificate.deduction_percent)}%",
        _("Payable"): "" if payable is None else f"{trim_decimal(payable)} t",
    }
