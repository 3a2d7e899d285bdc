"""The part of the manual that each page's Help link opens. Links are written as in the docs."""

from functools import cache
from importlib import import_module

# By a route's name, or by its first word for all the pages of one kind of record.
# `route:pipeline` is for a page that shows captures of that pipeline.
PAGE_LINKS = {
    "home": "roles.md",
    "search": "roles.md#searching",
    "setup": "roles.md#administrator",
    "account": "roles.md#viewer",
    "change-password": "roles.md#viewer",
    "status": "operations.md#watching-it",
    "lab": "operations.md#the-labs-settings",
    "lab-kind-edit": "intake.md#what-a-new-lab-starts-with",
    "crop": "intake.md#what-a-new-lab-starts-with",
    "cultivar": "roles.md#technician",
    "supplier": "roles.md#technician",
    "supplier-detail": "reports.md#suppliers-and-destinations",
    "destination": "reports.md#suppliers-and-destinations",
    "defectclass": "kernels.md#example-kernels",
    "sieveset": "lab-values.md#rules",
    "sizefraction": "lab-values.md#rules",
    "analyte": "lab-values.md#analytes",
    "attribute": "results.md#trials",
    "results": "results.md",
    "sheetimport": "lab-values.md#importing-a-sheet",
    "sample": "kernels.md#a-sample",
    "sample-detail:spectra": "calibrations.md#predictions",
    "sample-detail:flour": "flour.md#in-the-browser",
    "sample-values": "lab-values.md",
    "gallery": "kernels.md#the-gallery",
    "chalk": "traits.md#chalk",
    "curves": "cubes.md",
    "capture": "captures.md",
    "capture-batch": "captures.md#uploading",
    "capture-detail": "captures.md#editing-outlines",
    "capture-detail:spectra": "cubes.md#seeds",
    "capture-detail:flour": "flour.md#scanning",
    "instrument": "captures.md#instruments-and-references",
    "inbox": "watched-folders.md#the-inbox",
    "delivery-new": "intake.md",
    "lot-intake": "intake.md",
    "lot": "certificates.md#the-verdict",
    "lot-edit": "certificates.md#correcting-a-lot",
    "worklist": "certificates.md#signing",
    "standing": "certificates.md#signing",
    "certificate": "certificates.md#corrections-and-retests",
    "result-trace": "certificates.md#trace",
    "specification": "certificates.md#specifications",
    "usualspecification": "certificates.md#specifications",
    "weighbridgesheet": "weighbridge.md#importing-the-weighbridges-sheet",
    "settlement": "weighbridge.md#the-settlement-list",
    "modelversion-list": "retraining.md#versions",
    "modelversion-compare": "retraining.md#comparing-versions",
    "modelversion-scores": "paper.md#the-score-plot",
    "modelversion-predicted-values": "paper.md#measured-and-predicted",
    "modelversion-import": "retraining.md#export-and-import",
    "modelversion-export": "retraining.md#export-and-import",
    "modelversion-measure-next": "retraining.md#what-to-measure-next",
    "transfer": "transfer.md",
    "exclusion": "calibrations.md#excluding-a-sample",
    "schedule": "retraining.md#schedules",
    "scheduledrun": "retraining.md#schedules",
    "reportschedule": "reports.md#by-e-mail",
    "sentreport": "reports.md#by-e-mail",
}
# For an app's other pages.
APP_LINKS = {
    "accounts": "operations.md#accounts",
    "backups": "backups.md",
    "jobs": "operations.md#watching-it",
    "samples": "lab-values.md",
    "captures": "captures.md",
    "arrivals": "watched-folders.md",
    "calibrations": "calibrations.md",
    "results": "retraining.md#monitoring",
    "certificates": "certificates.md",
    "reports": "reports.md",
    "results_table": "results.md",
    "workbench": "README.md",
}


def help_link(route: str, pipeline: str = "") -> str:
    """Return the link for the page with this route name."""
    keys = (f"{route}:{pipeline}", route, route.partition("-")[0])
    own = next((PAGE_LINKS[key] for key in keys if key in PAGE_LINKS), None)
    return own or APP_LINKS[_apps_by_route().get(route, "workbench")]


@cache
def _apps_by_route() -> dict[str, str]:
    return {
        route.name: app for app in APP_LINKS for route in import_module(f"grainqc.{app}.urls").urlpatterns
    }
