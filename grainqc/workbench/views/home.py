"""The home page with its first steps for a new lab, the setup index and the health check."""

import json
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.learning.contamination.portion import MIN_RANDOM_SAMPLE
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.certificates.models import Certificate, SpecificationVersion, Standing
from grainqc.certificates.selectors.verdicts import WAITING_LOTS
from grainqc.certificates.services.lots import PAGE_REFRESH_BUDGET_S, refresh_worklist
from grainqc.common.exports import attachment_response
from grainqc.jobs.models import Job
from grainqc.results.selectors.monitoring import models_needing_attention
from grainqc.samples.models import Lab, LabValue, Lot, Sample
from grainqc.workbench.context_processors import SETUP_LINKS, permitted_links

EXAMPLES_DIR = settings.HOME / "examples"  # files that the demo writes for the user to upload
TOUR_FILE = settings.HOME / "tour.json"  # the pages that the demo suggests seeing first

NEW_LAB_PERIOD = timedelta(days=30)  # a lab that only records lab values never finishes a checklist


def home_page(request: HttpRequest) -> HttpResponse:
    models = ModelVersion.objects.select_related("crop", "instrument", "fraction").defer("report")
    samples = Sample.objects.filter(archived=False)
    refresh_worklist(PAGE_REFRESH_BUDGET_S)
    context = {
        "tour": json.loads(TOUR_FILE.read_text())["stops"] if TOUR_FILE.exists() else [],
        "waiting": {stage: WAITING_LOTS.filter(stage=stage).count() for stage in Standing.Stage},
        "samples": samples.select_related("crop", "cultivar", "lot__supplier", "lot__standing__certificate")[
            :12
        ],
        "active": models.filter(status=ModelVersion.Status.ACTIVE),
        "jobs": Job.objects.filter(status__in=Job.UNFINISHED).order_by("id")[:5],
        "attention": models_needing_attention(),
        "examples": sorted(path.name for path in EXAMPLES_DIR.glob("*")),
    }
    if _is_new_lab():
        context |= {"preparations": _setup_steps(Lab.current()), "ways": _first_result_checklists()}
    return render(request, "workbench/home.html", context)


def setup_index(request: HttpRequest) -> HttpResponse:
    return render(request, "workbench/setup.html", {"links": permitted_links(SETUP_LINKS, request)})


def lab_settings(request: HttpRequest) -> HttpResponse:
    return redirect(Lab.current())


def download_example(request: HttpRequest, name: str) -> FileResponse:
    if name not in (path.name for path in EXAMPLES_DIR.glob("*")):
        raise Http404
    return attachment_response((EXAMPLES_DIR / name).open("rb"), name)


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Report that the server is up. To get here, the request has already read the lab from the database."""
    return JsonResponse({"status": "ok"})


@dataclass(frozen=True)
class ChecklistStep:
    text: str
    url: str
    done: bool = False
    why: str = ""


@dataclass(frozen=True)
class Checklist:
    """The steps to one kind of first result, shown to a new lab."""

    title: str
    needs: str
    steps: list[ChecklistStep]


def _is_new_lab() -> bool:
    """Whether the lab has no certificate, and no sample older than `NEW_LAB_PERIOD`."""
    first = Sample.objects.order_by("id").first()
    return (
        not (first and timezone.now() - first.created_at > NEW_LAB_PERIOD)
        and not Certificate.objects.exists()
    )


def _setup_steps(lab: Lab) -> list[ChecklistStep]:
    """Return the administrator's setup steps, or [] once they are all done."""
    steps = [
        ChecklistStep(
            _("Enter the lab's name and time zone"),
            reverse("lab-edit", args=[lab.pk]),
            lab.revision > 1,
            _("They are printed on certificates."),
        ),
        ChecklistStep(
            _("Add your colleagues"),
            reverse("user-new"),
            lab.may_sign_own_results or User.objects.count() > 1,
            _("A second person must sign the results. If you work alone, tick “One-person lab” in step 1."),
        ),
        ChecklistStep(
            _("Set your own limits"),
            reverse("specification-list"),
            SpecificationVersion.objects.exclude(created_by=None).exists(),
            _("The limits that came with GrainQC are only examples."),
        ),
    ]
    return [] if all(step.done for step in steps) else steps


def _first_result_checklists() -> list[Checklist]:
    """Return a checklist for each kind of first result, or [] once the lab has enough labels or a model."""
    labelled = Label.objects.order_by()[MIN_RANDOM_SAMPLE - 1 :].exists()
    if labelled or ModelVersion.objects.exclude(activated_at=None).exists():
        return []
    return [_verdict_checklist(), _labelling_checklist(), _calibration_checklist()]


def _verdict_checklist() -> Checklist:
    typed = LabValue.objects.exclude(sample__lot=None).exists()
    sample = Sample.objects.filter(archived=False).exclude(lot=None).order_by("id").last()
    values = reverse("sample-values", args=[sample.pk]) if sample else reverse("delivery-new")
    steps = [
        ChecklistStep(_("Register a delivery"), reverse("delivery-new"), Lot.objects.exists()),
        ChecklistStep(_("Type its lab values"), values, typed),
        ChecklistStep(_("Ask a manager to sign it"), reverse("worklist")),
    ]
    return Checklist(_("A verdict on a delivery"), _("Needs no scanner and no model."), steps)


def _labelling_checklist() -> Checklist:
    sample = Sample.objects.order_by("id").last()
    scan = Capture.objects.with_labelled_objects().filter(archived=False).order_by("id").last()
    page = sample.get_absolute_url() if sample else reverse("sample-new")
    gallery = reverse("gallery", args=[scan.sample_id], query={"show": "review"}) if scan else page
    steps = [
        ChecklistStep(_("Add a sample"), reverse("sample-new"), bool(sample)),
        ChecklistStep(_("Add scans on the sample's page"), page, bool(scan)),
        ChecklistStep(_("Label %d kernels or more") % MIN_RANDOM_SAMPLE, gallery),
    ]
    return Checklist(_("A contamination table"), _("Needs a scanner or a camera."), steps)


def _calibration_checklist() -> Checklist:
    known = LabValue.objects.filter(sample__lot=None).exists()
    files = Capture.objects.filter(archived=False).exclude(pk__in=Capture.objects.with_labelled_objects())
    steps = [
        ChecklistStep(_("Import a sheet of lab values"), reverse("sheetimport-new"), known),
        ChecklistStep(_("Add the scans of the same samples"), reverse("capture-batch"), files.exists()),
        ChecklistStep(_("Train and activate a model"), reverse("trainingrun-new")),
    ]
    return Checklist(_("A calibration"), _("Needs cubes, spectra or flour scans."), steps)
