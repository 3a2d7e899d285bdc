"""The PDFs of a certificate and of a sample's QR label."""

import io
from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import segno
from django.utils.translation import gettext as _
from reportlab.lib.units import mm
from reportlab.platypus import CondPageBreak, Flowable, Image, KeepTogether, Spacer

from grainqc.certificates.models import Certificate, Result, Zone
from grainqc.certificates.selectors.statement import (
    certificate_particulars,
    decision_sentences,
    format_lab_time,
    join_nonempty,
    scope_note,
    withdrawal_sentence,
)
from grainqc.common import pdf
from grainqc.common.models import trim_decimal
from grainqc.common.pdf import pdf_heading, pdf_table, pdf_text, render_document
from grainqc.common.storage import stored_path
from grainqc.common.templatetags.formatting import local_time
from grainqc.samples.models import Sample

LABEL_SIZE, QR_SIDE = (89 * mm, 36 * mm), 32 * mm
MAX_STAMPED_NOTE_LENGTH = 300


def certificate_pdf(certificate: Certificate, results: Sequence[Result]) -> bytes:
    statement = certificate.statement
    kind = _("Simulated certificate") if certificate.simulated else _("Certificate of analysis")
    title = f"{kind} {certificate.number}"
    rows = [[pdf_text(name, 8.5, muted=True), value] for name, value in certificate_particulars(certificate)]
    decision, *reasons = decision_sentences(certificate)
    signature = _("Authorised by %(name)s, %(when)s (%(zone)s). Signed in GrainQC.") % {
        "name": statement["signer"],
        "when": format_lab_time(certificate, certificate.signed_at),
        "zone": statement["lab"]["time_zone"],
    }
    story = [
        pdf_text(statement["lab"]["name"], 11, bold=True),
        pdf_text(statement["lab"]["address"], 8.5, muted=True),
        Spacer(0, 10),
        pdf_text(title, 17, bold=True),
        *(pdf_text(line) for line in _replacement_notice(certificate)),
        Spacer(0, 6),
        pdf_table([], rows, [1, 4]),
        *_section_heading(_("Decision: %s") % decision),
        *(pdf_text(reason) for reason in reasons),
        *_section_heading(_("Results")),
        pdf_table(
            [_("Test"), _("Result"), _("95% interval"), _("Source"), _("Limit"), _("Decision")],
            map(_result_row, results),
            [23, 10, 17, 11, 25, 14],
            right=[1],
        ),
        *_section_heading(_("Methods")),
        *(pdf_text(method, 8.5) for method in _method_sentences(statement)),
        *_section_heading(_("Decision rule")),
        pdf_text(" ".join(statement["rule"]), 8.5),
        KeepTogether(
            [
                Spacer(0, 8),
                pdf_text(scope_note(certificate), 8.5),
                Spacer(0, 12),
                pdf_text(signature, bold=True),
            ]
        ),
    ]
    return render_document(title, story, f"{title} · {statement['lot']}", certificate.simulated)


def void_certificate_pdf(certificate: Certificate) -> bytes:
    """Return a withdrawn certificate's PDF, marked on every page. The stored file does not change."""
    note = shorten(withdrawal_sentence(certificate), MAX_STAMPED_NOTE_LENGTH, placeholder="…")
    return pdf.stamp_document(stored_path(certificate.pdf_sha256), _("VOID"), note)


def _section_heading(title: str) -> list[Flowable]:
    """Return a heading that needs room for only a few lines below it.

    Keeping it with the whole of a long table would leave the rest of the page blank.
    """
    paragraph = pdf_heading(title)
    paragraph.keepWithNext = False
    return [CondPageBreak(80), paragraph]


def _replacement_notice(certificate: Certificate) -> list[str]:
    if not certificate.replaces:
        return []
    facts = {"number": certificate.replaces, "reason": certificate.reissue_reason}
    return [_("Replaces certificate %(number)s. Reason: %(reason)s") % facts]


def _result_row(result: Result) -> list[Any]:
    remarks = [pdf_text(remark, 7.5, muted=True) for remark in (result.basis, result.note) if remark]
    zone = result.get_zone_display()
    if result.zone == Zone.DEDUCT:
        zone += f" {trim_decimal(result.deduction_percent)}%"
    return [
        [pdf_text(result.name, 8.5), *remarks],
        f"{result.text} {result.unit}" if result.text else "–",
        join_nonempty(result.interval, result.n and f"n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{result.n}"),
        result.get_source_display(),
        result.limit_text,
        pdf_text(zone, 8.5, bold=result.zone != Zone.ACCEPT),
    ]


def _method_sentences(statement: dict[str, Any]) -> list[str]:
    methods = [statement["specification"]["notes"], *statement["sums"]]
    if statement["values"]:
        methods.append(
            _("Lab values were measured by the lab's own methods. Each is the mean of its replicates.")
        )
    setups = dict.fromkeys(
        f"{found['kind']} ({found['instrument']['name']})" for found in statement["captures"]
    )
    if setups:
        methods.append(_("Scans: %s.") % "; ".join(setups))
    methods += [
        _("Model: %(name)s, SHA-256 %(hash)s.") % {"name": model["name"], "hash": model["sha256"][:16]}
        for model in statement["models"]
    ]
    return [method for method in methods if method] or [_("No test was made.")]


def sample_label_pdf(sample: Sample, url: str) -> bytes:
    """Return a sample's label, with a QR code that opens `url`."""
    code = io.BytesIO()
    segno.make_qr(url).save(code, kind="png", scale=10)
    lot = sample.lot
    lines = [
        lot.supplier if lot else "",
        ", ".join(str(part) for part in (sample.crop, sample.cultivar) if part),
        lot.vehicle if lot else sample.group,
        local_time(sample.received_at),
        _("SIMULATED") if sample.simulated else "",
    ]
    words = [pdf.pdf_text(sample.code, 13, bold=True), *(pdf.pdf_text(line) for line in lines if line)]
    return pdf.render_label(sample.code, LABEL_SIZE, Image(code, QR_SIDE, QR_SIDE), words)
