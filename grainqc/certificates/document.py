"""The certificate as a PDF."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _
from reportlab.platypus import CondPageBreak, Flowable, KeepTogether, Spacer

from grainqc.certificates.models import Certificate, Outcome, Result, Zone
from grainqc.common.decimals import plain
from grainqc.common.pdf import document, heading, table, text


def certificate_pdf(certificate: Certificate, results: Sequence[Result]) -> bytes:
    statement = certificate.statement
    kind = _("Simulated certificate") if certificate.simulated else _("Certificate of analysis")
    title = f"{kind} {certificate.number}"
    rows = [[text(name, 8.5, muted=True), value] for name, value in particulars(certificate)]
    decision, *reasons = decision_of(certificate)
    signature = _("Authorised by %(name)s, %(when)s (%(zone)s). Signed in GrainQC.") % {
        "name": statement["signer"],
        "when": _local(certificate, certificate.signed_at),
        "zone": statement["lab"]["time_zone"],
    }
    story = [
        text(statement["lab"]["name"], 11, bold=True),
        text(statement["lab"]["address"], 8.5, muted=True),
        Spacer(0, 10),
        text(title, 17, bold=True),
        *(text(line) for line in _replacement(certificate)),
        Spacer(0, 6),
        table([], rows, [1, 4]),
        *_section(_("Decision: %s") % decision),
        *(text(reason) for reason in reasons),
        *_section(_("Results")),
        table(
            [_("Factor"), _("Result"), _("95% interval"), _("Source"), _("Limit"), _("Zone")],
            map(_row, results),
            [23, 10, 17, 11, 25, 14],
            right=[1],
        ),
        *_section(_("Methods")),
        *(text(method, 8.5) for method in _methods(statement)),
        *_section(_("Decision rule")),
        text(" ".join(statement["rule"]), 8.5),
        KeepTogether([Spacer(0, 8), text(scope_note(), 8.5), Spacer(0, 12), text(signature, bold=True)]),
    ]
    return document(title, story, f"{title} · {statement['lot']}", certificate.simulated)


def particulars(certificate: Certificate) -> list[tuple[str, str]]:
    """Return the (heading, text) pairs at the top of a certificate, without the empty ones."""
    statement = certificate.statement
    year = certificate.crop_year and _("crop year %d") % certificate.crop_year
    tonnes = "" if certificate.tonnes is None else f"{plain(certificate.tonnes)} t"
    tested = dict.fromkeys(_local(certificate, datetime.fromisoformat(at)) for at in statement["tested"])
    customer = statement["customer"] or {"name": "", "address": ""}
    facts = [
        (_("Customer"), _joined(customer["name"], *customer["address"].splitlines())),
        (_("Lot"), _joined(statement["lot"], statement["crop"], statement["cultivar"], year, tonnes)),
        (_("Vehicle"), statement["vehicle"]),
        (_("Destination"), statement["destination"]),
        (_("Sample"), statement["sample"]),
        (_("Received"), _local(certificate, certificate.received_at)),
        (_("Tested"), _joined(" – ".join(tested), *statement["workers"])),
        (_("Issued"), _local(certificate, certificate.signed_at)),
        (_("Specification"), statement["specification"]["name"]),
    ]
    return [(name, value) for name, value in facts if value]


def decision_of(certificate: Certificate) -> list[str]:
    """Return the outcome's label, followed by the sentences that explain it."""
    sentences = [certificate.get_outcome_display()]
    if certificate.outcome == Outcome.CONCESSION:
        sentences.append(_("Computed verdict: %s.") % certificate.get_verdict_display().lower())
    if certificate.deciding_name:
        sentences.append(_("Deciding factor: %s.") % certificate.deciding_name)
    if certificate.concession_reason:
        sentences.append(_("Reason for the concession: %s") % certificate.concession_reason)
    return sentences + payment(certificate.deduction_percent, certificate.payable_tonnes, certificate.tonnes)


def payment(deduction_percent: Decimal, payable: Decimal | None, tonnes: Decimal | None) -> list[str]:
    """Return sentences on the deduction and the payable tonnes, where there are any."""
    sentences = [_("Deduction: %s%%.") % plain(deduction_percent)] if deduction_percent else []
    if tonnes and payable is not None:
        weights = {"payable": plain(payable), "all": plain(tonnes)}
        sentences.append(_("Payable: %(payable)s t of %(all)s t.") % weights)
    return sentences


def scope_note() -> str:
    return _(
        "The results relate only to the sample tested. No interval covers how the lot was sampled. "
        "This certificate may be reproduced only in full."
    )


def _section(title: str) -> list[Flowable]:
    """Return a heading that needs room for only a few lines below it.

    Keeping it with the whole of a long table would leave the rest of the page blank.
    """
    paragraph = heading(title)
    paragraph.keepWithNext = False
    return [CondPageBreak(80), paragraph]


def _replacement(certificate: Certificate) -> list[str]:
    if not certificate.replaces:
        return []
    facts = {"number": certificate.replaces, "reason": certificate.reissue_reason}
    return [_("Replaces certificate %(number)s. Reason: %(reason)s") % facts]


def _row(result: Result) -> list[Any]:
    remarks = [text(remark, 7.5, muted=True) for remark in (result.basis, result.note) if remark]
    zone = result.get_zone_display()
    if result.zone == Zone.DEDUCT:
        zone += f" {plain(result.deduction_percent)}%"
    return [
        [text(result.name, 8.5), *remarks],
        f"{result.text} {result.unit}" if result.text else "–",
        _joined(result.interval, result.n and f"n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{result.n}"),
        result.get_source_display(),
        result.limit_text,
        text(zone, 8.5, bold=result.zone != Zone.ACCEPT),
    ]


def _methods(statement: dict[str, Any]) -> list[str]:
    methods = [statement["specification"]["notes"], *statement["sums"]]
    if statement["values"]:
        methods.append(_("Lab values were obtained by the lab's own methods; replicates are averaged."))
    setups = dict.fromkeys(
        f"{found['kind']} ({found['instrument']['name']})" for found in statement["captures"]
    )
    if setups:
        methods.append(_("Captures: %s.") % "; ".join(setups))
    methods += [
        _("Model: %(name)s, SHA-256 %(hash)s.") % {"name": model["name"], "hash": model["sha256"][:16]}
        for model in statement["models"]
    ]
    return [method for method in methods if method] or [_("No test was made.")]


def _local(certificate: Certificate, moment: datetime) -> str:
    """Format a datetime in the time zone that the lab had at signing."""
    return f"{moment.astimezone(ZoneInfo(certificate.statement['lab']['time_zone'])):%Y-%m-%d %H:%M}"


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
