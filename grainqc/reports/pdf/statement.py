"""A supplier's statement as a PDF. It names no other supplier."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from reportlab.platypus import Spacer

from grainqc.common import pdf
from grainqc.reports.layout import generated_at_note
from grainqc.reports.pdf.tables import shortened, table_flowables
from grainqc.reports.selectors.statement import Statement
from grainqc.samples.models import Lab

MAX_FOOTER_NAME_LENGTH = 50


def statement_pdf(statement: Statement) -> bytes:
    lab, supplier, narrowed = Lab.current(), statement.supplier, statement.selection.without("supplier")
    story = [
        pdf.pdf_text(lab.name, 11, bold=True),
        pdf.pdf_text(lab.address, 8.5, muted=True),
        Spacer(0, 10),
        pdf.pdf_text(statement.title, 15, bold=True),
        pdf.pdf_text(supplier.name, 11, bold=True),
        pdf.pdf_text(supplier.address),
        pdf.pdf_text(narrowed.scope if narrowed.filters else ""),
        Spacer(0, 10),
    ]
    if statement.table.rows:
        story += table_flowables(statement.table.without_zero_columns())
    else:
        story.append(pdf.pdf_text(_("No lot was received in this period.")))
    notes = [_("Payable tonnes are the net weight minus the deduction. A rejected lot is not paid for.")]
    if statement.totals["total_amount"] is not None and (unsettled := statement.totals["unsettled"]):
        missing = ngettext(
            "%d lot is not in the total amount. Its signature, net weight or price is missing.",
            "%d lots are not in the total amount. Their signature, net weight or price is missing.",
            unsettled,
        )
        notes.append(missing % unsettled)
    story += [pdf.pdf_text(note, 8, muted=True) for note in (*notes, generated_at_note())]
    footer = f"{shortened(supplier.name, MAX_FOOTER_NAME_LENGTH)} · {statement.title}"
    return pdf.render_document(statement.title, story, footer, statement.selection.simulated)
