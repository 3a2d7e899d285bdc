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
    icon: str
    role: Role = Role.VIEWER
    about: StrOrPromise = ""

    @property
    def url(self) -> str:
        return reverse(self.page)


MAIN = (
    Link(_("Today"), "home", "house"),
    Link(_("Worklist"), "worklist", "list-checks"),
    Link(_("Samples"), "sample-list", "flask-conical"),
    Link(_("Lots"), "lot-list", "truck"),
    Link(_("Certificates"), "certificate-list", "file-check"),
    Link(_("Captures"), "capture-list", "scan-line"),
    Link(_("Lab sheets"), "sheetimport-list", "sheet"),
    Link(_("Models"), "modelversion-list", "brain-circuit"),
    Link(_("Reports"), "report", "chart-column"),
    Link(_("Jobs"), "job-list", "activity"),
    Link(_("Setup"), "setup-index", "settings"),
)
SETUP = (
    Link(_("Lab"), "lab-list", "building-2", about=_("Its name, address, time zone and default crop.")),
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
    Link(_("Status"), "status", "heart-pulse", about=_("Workers, queues, disk space and the last backup.")),
    Link(_("API"), "api-docs", "braces", about=_("Everything a page can do, for programs.")),
)


def offered(links: tuple[Link, ...], request: HttpRequest) -> list[Link]:
    return [link for link in links if link.role.held_by(getattr(request, "user", None))]


def navigation(request: HttpRequest) -> dict[str, Any]:
    links = offered(MAIN, request)
    here = max(
        (link for link in links if request.path.startswith(link.url)),
        key=lambda link: len(link.url),
        default=None,
    )
    return {"navigation": links, "here": None if here and here.url == "/" != request.path else here}
