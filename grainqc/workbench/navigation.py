from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from grainqc.common.roles import Role


@dataclass(frozen=True)
class Link:
    label: StrOrPromise
    page: str
    icon: str = ""
    role: Role = Role.VIEWER
    about: StrOrPromise = ""
    parts: tuple["Link", ...] = ()  # listed under it while one of its pages is open
    unlisted: tuple["Link", ...] = ()  # pages that belong to it but have no menu entry

    @property
    def url(self) -> str:
        return reverse(self.page)

    def covers(self, path: str) -> bool:
        """Whether the page at `path` belongs to this link or to one below it."""
        own = path == self.url or (self.url != "/" and path.startswith(self.url))
        return own or any(link.covers(path) for link in (*self.parts, *self.unlisted))


SETUP = (
    Link(_("Lab"), "lab-settings", "building-2", about=_("Its name, address, time zone and default crop.")),
    Link(_("Users"), "user-list", "users", Role.ADMINISTRATOR, _("Accounts, roles and passwords.")),
    Link(_("Suppliers"), "supplier-list", "warehouse", about=_("Who delivers the lots.")),
    Link(_("Specifications"), "specification-list", "ruler", about=_("The limits that lots must meet.")),
    Link(_("Crops"), "crop-list", "wheat", about=_("Each has its defect classes and its sieves.")),
    Link(_("Cultivars"), "cultivar-list", "sprout", about=_("With their type, such as malting or naked.")),
    Link(_("Defect classes"), "defectclass-list", "tags", about=_("What kernels are sorted into.")),
    Link(
        _("Sieve sets"),
        "sieveset-list",
        "grid-3x3",
        about=_("With the tolerance on the sum of their masses."),
    ),
    Link(
        _("Size fractions"),
        "sizefraction-list",
        "layers",
        about=_("What each sieve holds back, and the pan."),
    ),
    Link(
        _("Analytes"), "analyte-list", "test-tube", about=_("What the lab measures, with units and ranges.")
    ),
    Link(_("Instruments"), "instrument-list", "scan", about=_("Scanners and cameras, with their scale.")),
    Link(
        _("Jobs"), "job-list", "activity", about=_("Measuring, training and mail: waiting, done or failed.")
    ),
    Link(_("Status"), "status", "heart-pulse", about=_("Workers, queues, disk space and the last backup.")),
    Link(_("API"), "api-docs", "braces", about=_("Everything a page can do, for programs.")),
)
MAIN = (
    Link(_("Today"), "home", "house"),
    Link(_("Worklist"), "worklist", "list-checks", unlisted=(Link(_("New delivery"), "delivery-new"),)),
    Link(_("Lots"), "lot-list", "truck", parts=(Link(_("Certificates"), "certificate-list"),)),
    Link(
        _("Samples"),
        "sample-list",
        "flask-conical",
        parts=(Link(_("Captures"), "capture-list"), Link(_("Lab sheets"), "sheetimport-list")),
        unlisted=(Link(_("Spectra"), "curves"),),
    ),
    Link(
        _("Models"),
        "modelversion-list",
        "brain-circuit",
        parts=(
            Link(_("Training runs"), "trainingrun-list"),
            Link(_("Schedules"), "schedule-list", unlisted=(Link(_("Scheduled runs"), "scheduledrun-list"),)),
            Link(_("Alarms"), "alarm-list"),
        ),
        unlisted=(Link(_("Exclusions"), "exclusion-list"),),
    ),
    Link(
        _("Reports"),
        "report",
        "chart-column",
        unlisted=(Link(_("By e-mail"), "reportschedule-list"), Link(_("Sent reports"), "sentreport-list")),
    ),
    Link(_("Setup"), "setup-index", "settings", unlisted=SETUP),
)


def offered(links: tuple[Link, ...], request: HttpRequest) -> list[Link]:
    """Return the links that the user's role may open."""
    return [link for link in links if link.role.held_by(getattr(request, "user", None))]


def navigation(request: HttpRequest) -> dict[str, Any]:
    links = offered(MAIN, request)
    section = next((link for link in links if link.covers(request.path)), None)
    here = section and next((part for part in section.parts if part.covers(request.path)), section)
    return {"navigation": links, "open_section": section, "here": here}
