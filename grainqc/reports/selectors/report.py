"""Build a management report from its figures, and export it as PDF or XLSX."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from analysis.spreadsheets import xlsx_bytes
from grainqc.reports import delivery_sections, quality_sections
from grainqc.reports.layout import DrillDownUrls, ManagementReport, generated_at_note
from grainqc.reports.pdf.report import full_pdf, summary_pdf
from grainqc.reports.sample_report import sample_summary, samples_section
from grainqc.reports.selectors.figures import compute_figures
from grainqc.reports.selectors.selection import ReportSelection
from grainqc.reports.summary import lot_summary
from grainqc.samples.models import Lab

LOT_SECTIONS = (
    delivery_sections.deliveries_section,
    delivery_sections.reasons_section,
    delivery_sections.suppliers_section,
    quality_sections.quality_section,
    quality_sections.destinations_section,
    quality_sections.contamination_section,
    quality_sections.milling_section,
    delivery_sections.turnaround_section,
)


def build_report(selection: ReportSelection) -> ManagementReport:
    figures, links = compute_figures(selection), DrillDownUrls(selection)
    has_lots = bool(figures["outcomes"]["all"]["lots"])
    parts = [*(LOT_SECTIONS if has_lots else ()), samples_section]
    sections = [section for part in parts if (section := part(figures, links))]
    if has_lots or not (samples := figures["samples"]):
        return ManagementReport(
            selection, selection.scope, not has_lots, lot_summary(figures, links), sections
        )
    scope = selection.scope if selection.filters else _("All samples")
    return ManagementReport(selection, scope, False, sample_summary(figures, samples, links), sections)


def report_xlsx(report: ManagementReport) -> bytes:
    summary = report.summary
    about = [
        [_("Lab"), Lab.current().name],
        [_("Covers"), report.scope],
        *([_("Note"), note] for note in (generated_at_note(), *summary.notes)),
        *([_("Needs attention"), sentence.value] for sentence in summary.attention),
        *([[summary.ranking.title, summary.ranking_note]] if summary.ranking else []),
        *([section.title, section.note] for section in report.sections),
    ]
    totals = [[one.name, one.unit, one.value, *one.earlier.values()] for one in summary.headlines]
    sheets: dict[str, Any] = {
        _("About"): ([_("Report"), report.title], about),
        _("Totals"): ([_("Total"), _("Unit"), _("This period"), *summary.headlines[0].earlier], totals),
    }
    tables = [table for section in report.sections for table in section.tables]
    sheets |= {t.title: ([column.heading for column in t.columns], t.values()) for t in tables}
    return xlsx_bytes(sheets)


class Exporter(NamedTuple):
    write: Callable[[ManagementReport], bytes]
    ending: str


REPORT_EXPORTERS = {
    "pdf": Exporter(summary_pdf, ".pdf"),
    "full-pdf": Exporter(full_pdf, "-full.pdf"),
    "xlsx": Exporter(report_xlsx, ".xlsx"),
}


def export_report(report: ManagementReport, kind: str) -> tuple[str, bytes]:
    """Return the name and the content of the report as one of the `REPORT_EXPORTERS`."""
    write, ending = REPORT_EXPORTERS[kind]
    return report.selection.file_stem("report") + ending, write(report)
