"""Build a management report from its figures, and export it as XLSX or PDF."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from analysis.spreadsheets import xlsx_bytes
from grainqc.common.templatetags.formatting import EMPTY_VALUE
from grainqc.reports import delivery_sections
from grainqc.reports.delivery_sections import turnaround_section
from grainqc.reports.figure_types import ReportFigures
from grainqc.reports.layout import DrillDownUrls, ManagementReport, generated_at_note
from grainqc.reports.pdf import report_pdf
from grainqc.reports.quality_sections import (
    contamination_section,
    milling_section,
    model_health_section,
    quality_section,
)
from grainqc.reports.selectors.figures import compute_figures
from grainqc.reports.selectors.sums import ReportSelection
from grainqc.samples.models import Lab

LOT_SECTIONS = (
    delivery_sections.deliveries_section,
    delivery_sections.reasons_section,
    delivery_sections.suppliers_section,
    quality_section,
    contamination_section,
    milling_section,
    turnaround_section,
)


def build_report(selection: ReportSelection) -> ManagementReport:
    figures, links = compute_figures(selection), DrillDownUrls(selection)
    has_lots = bool(figures["outcomes"]["all"]["lots"])
    sections = [part(figures, links) for part in (*(LOT_SECTIONS if has_lots else ()), model_health_section)]
    return ManagementReport(selection, has_lots, _headlines(figures), _cautions(figures), sections)


def _headlines(figures: ReportFigures) -> dict[str, str]:
    outcomes, hours = figures["outcomes"], figures["turnaround"]["mean_hours"]
    tonnes = {
        _("Delivered"): outcomes["all"]["tonnes"],
        _("Accepted and payable"): outcomes["all"]["payable_tonnes"],
        _("Deducted"): outcomes["deducted_tonnes"],
        _("Rejected"): outcomes["reject"]["tonnes"],
        _("Not yet signed"): outcomes["unsigned"]["tonnes"],
    }
    return {
        _("Lots"): f"{outcomes['all']['lots']:,}",
        **{name: f"{amount:,.2f} t" for name, amount in tonnes.items()},
        _("Mean turnaround"): EMPTY_VALUE if hours is None else f"{hours:,.1f} h",
    }


def _cautions(figures: ReportFigures) -> list[str]:
    other_kind = _("Real lots left out") if figures["simulated"] else _("Simulated lots left out")
    counts = {
        _("Lots not yet signed"): figures["outcomes"]["unsigned"]["lots"],
        _("Lots without tonnage"): figures["outcomes"]["all"]["lots_without_tonnage"],
        _("Lots reopened, counted as last signed"): figures["reopened_lots"],
        _("Lots archived unsigned, left out"): figures["left_out"]["archived"],
        other_kind: figures["left_out"]["other_kind"],
    }
    return [f"{name}: {count:,}." for name, count in counts.items() if count]


def report_xlsx(report: ManagementReport) -> bytes:
    about = [
        [_("Lab"), Lab.current().name],
        [_("Lots"), report.selection.scope],
        *([_("Note"), note] for note in (generated_at_note(), *report.cautions)),
        *([section.title, section.note] for section in report.sections),
    ]
    tables = [table for section in report.sections for table in section.tables]
    sheets: dict[str, Any] = {_("About"): ([_("Report"), report.title], about)}
    sheets |= {t.title: ([column.heading for column in t.columns], t.values()) for t in tables}
    return xlsx_bytes(sheets)


REPORT_EXPORTERS: dict[str, Callable[[ManagementReport], bytes]] = {"pdf": report_pdf, "xlsx": report_xlsx}
