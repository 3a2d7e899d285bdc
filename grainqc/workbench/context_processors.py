"""The navigation menu, and which of its entries the current page belongs to."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from grainqc.common.roles import Role


@dataclass(frozen=True)
class NavLink:
    label: StrOrPromise
    page: str
    icon: str = ""
    role: Role = Role.VIEWER
    about: StrOrPromise = ""
    parts: tuple["NavLink", ...] = ()  # listed under it while one of its pages is open
    unlisted: tuple["NavLink", ...] = ()  # pages that belong to it but have no menu entry

    @property
    def url(self) -> str:
        return reverse(self.page)

    def covers(self, path: str) -> bool:
        """Whether the page at `path` belongs to this link or to one below it."""
        own = path == self.url or (self.url != "/" and path.startswith(self.url))
        return own or any(link.covers(path) for link in (*self.parts, *self.unlisted))


SETUP_LINKS = (
    NavLink(
        _("Lab"),
        "lab-settings",
        "building-2",
        about=_("The lab's name, address, time zone and default crop."),
    ),
    NavLink(
        _("Kind of lab"), "lab-kind-edit", "factory", Role.ADMINISTRATOR, _("Which crops the lab tests.")
    ),
    NavLink(_("Users"), "user-list", "users", Role.ADMINISTRATOR, _("Accounts, roles and passwords.")),
    NavLink(_("Suppliers"), "supplier-list", "warehouse", about=_("Who delivers the lots.")),
    NavLink(_("Specifications"), "specification-list", "ruler", about=_("The limits that lots must meet.")),
    NavLink(_("Crops"), "crop-list", "wheat", about=_("Each crop has its own defect classes and sieves.")),
    NavLink(
        _("Varieties"),
        "cultivar-list",
        "sprout",
        about=_("Each variety has a type, such as malting or naked."),
    ),
    NavLink(
        _("Defect classes"),
        "defectclass-list",
        "tags",
        about=_("The classes for sorting kernels, with their example kernels."),
    ),
    NavLink(
        _("Sieve sets"),
        "sieveset-list",
        "grid-3x3",
        about=_("The sieves used together, and the allowed loss of mass."),
    ),
    NavLink(
        _("Size fractions"),
        "sizefraction-list",
        "layers",
        about=_("The grain that stays on each sieve, and in the pan."),
    ),
    NavLink(
        _("Analytes"), "analyte-list", "test-tube", about=_("What the lab measures, with units and ranges.")
    ),
    NavLink(_("Attributes"), "attribute-list", "map-pin", about=_("Such as a trial's site, year and block.")),
    NavLink(_("Instruments"), "instrument-list", "scan", about=_("Scanners and cameras, with their scale.")),
    NavLink(
        _("Watched folders"),
        "watchedfolder-list",
        "folder-input",
        Role.ADMINISTRATOR,
        _("Where instruments save their files."),
    ),
    NavLink(
        _("Backups"),
        "backupschedule-list",
        "hard-drive-download",
        Role.ADMINISTRATOR,
        _("A daily copy of all data on another disk."),
    ),
    NavLink(
        _("Jobs"), "job-list", "activity", about=_("Measuring, training and mail: waiting, done or failed.")
    ),
    NavLink(
        _("Status"), "status", "heart-pulse", about=_("Workers, queues, disk space and the last backup.")
    ),
    NavLink(_("API"), "api-docs", "braces", about=_("How other programs can read and write the lab's data.")),
)
MAIN_LINKS = (
    NavLink(_("Today"), "home", "house"),
    NavLink(_("Worklist"), "worklist", "list-checks", unlisted=(NavLink(_("New delivery"), "delivery-new"),)),
    NavLink(
        _("Lots"),
        "lot-list",
        "truck",
        parts=(
            NavLink(_("Certificates"), "certificate-list"),
            NavLink(_("Weighbridge"), "weighbridgesheet-list"),
            NavLink(_("Settlement"), "settlement"),
            NavLink(_("Destinations"), "destination-list"),
        ),
    ),
    NavLink(
        _("Samples"),
        "sample-list",
        "flask-conical",
        parts=(NavLink(_("Scans"), "capture-list"), NavLink(_("Lab sheets"), "sheetimport-list")),
        unlisted=(NavLink(_("Spectra"), "curves"),),
    ),
    NavLink(_("Results"), "results", "table"),
    NavLink(_("Inbox"), "inbox", "inbox"),
    NavLink(
        _("Models"),
        "modelversion-list",
        "brain-circuit",
        parts=(
            NavLink(_("Training runs"), "trainingrun-list"),
            NavLink(
                _("Schedules"), "schedule-list", unlisted=(NavLink(_("Scheduled runs"), "scheduledrun-list"),)
            ),
            NavLink(_("Alarms"), "alarm-list"),
        ),
        unlisted=(NavLink(_("Exclusions"), "exclusion-list"),),
    ),
    NavLink(
        _("Reports"),
        "report",
        "chart-column",
        unlisted=(
            NavLink(_("By e-mail"), "reportschedule-list"),
            NavLink(_("Sent reports"), "sentreport-list"),
        ),
    ),
    NavLink(_("Setup"), "setup-index", "settings", unlisted=SETUP_LINKS),
)


def permitted_links(links: tuple[NavLink, ...], request: HttpRequest) -> list[NavLink]:
    """Return the links that the user's role may open."""
    return [link for link in links if link.role.held_by(getattr(request, "user", None))]


def navigation(request: HttpRequest) -> dict[str, Any]:
    links = permitted_links(MAIN_LINKS, request)
    section = next((link for link in links if link.covers(request.path)), None)
    here = section and next((part for part in section.parts if part.covers(request.path)), section)
    return {"navigation": links, "open_section": section, "here": here}
