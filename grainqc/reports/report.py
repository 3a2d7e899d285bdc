"""A selection's figures, worded and laid out."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from grainqc.common.templatetags.figures import NOTHING
from grainqc.reports import delivery_sections, grain_sections, lab_sections
from grainqc.reports.figures import figures_of
from grainqc.reports.layout import Addresses, Section
from grainqc.reports.selection import Selection
from grainqc.reports.shapes import Figures

ABOUT_LOTS = (
    delivery_sections.deliveries,
    delivery_sections.reasons,
    delivery_sections.suppliers,
    grain_sections.quality,
    grain_sections.contamination,
    grain_sections.milling,
    lab_sections.turnaround,
)


@dataclass(frozen=True)
class Report:
    """A report's figures, worded and laid out, ready for the page, the PDF or the workbook."""

    selection: Selection
    has_lots: bool
    headlines: dict[str, str]
    cautions: list[str]  # what the headlines do not cover
    sections: list[Section]

    @property
    def title(self) -> str:
        name = _("Management report (simulated)") if self.selection.simulated else _("Management report")
        return f"{name}, {self.selection.period}"

    def file_name(self, file_format: str) -> str:
        period = self.selection.period
        return f"{'simulated-' * self.selection.simulated}report-{period.first}-{period.last}.{file_format}"


def report_on(selection: Selection) -> Report:
    figures, links = figures_of(selection), Addresses(selection)
    has_lots = bool(figures["outcomes"]["all"]["lots"])
    sections = [part(figures, links) for part in (*(ABOUT_LOTS if has_lots else ()), lab_sections.models)]
    return Report(selection, has_lots, _headlines(figures), _cautions(figures), sections)


def _headlines(figures: Figures) -> dict[str, str]:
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
        _("Mean turnaround"): NOTHING if hours is None else f"{hours:,.1f} h",
    }


def _cautions(figures: Figures) -> list[str]:
    other_kind = _("Real lots left out") if figures["simulated"] else _("Simulated lots left out")
    counts = {
        _("Lots not yet signed"): figures["outcomes"]["unsigned"]["lots"],
        _("Lots without tonnage"): figures["outcomes"]["all"]["lots_without_tonnage"],
        _("Lots reopened, counted as last signed"): figures["reopened_lots"],
        _("Lots archived unsigned, left out"): figures["left_out"]["archived"],
        other_kind: figures["left_out"]["other_kind"],
    }
    return [f"{name}: {count:,}." for name, count in counts.items() if count]
