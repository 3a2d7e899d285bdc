"""What a new lab is shown until it is set up, and has a first result by whichever way."""

from dataclasses import dataclass
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.learning.contamination.scanned import FEWEST_AUDITS
from analysis.pipeline import pipelines
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.certificates.models import Certificate, SpecificationVersion
from grainqc.samples.models import Lab, LabValue, Lot, Sample

NEW_FOR = timedelta(days=30)  # a lab that only records lab values never finishes a checklist


@dataclass(frozen=True)
class Step:
    text: str
    url: str
    done: bool = False
    why: str = ""


@dataclass(frozen=True)
class Way:
    """The steps to one kind of first result, shown to a new lab."""

    title: str
    needs: str
    steps: list[Step]


def is_new() -> bool:
    """Whether the lab has no certificate, and no sample older than `NEW_LAB_PERIOD`."""
    first = Sample.objects.order_by("id").first()
    return not (first and timezone.now() - first.created_at > NEW_FOR) and not Certificate.objects.exists()


def preparations(lab: Lab) -> list[Step]:
    """Return the administrator's setup steps, or [] once they are all done."""
    steps = [
        Step(
            _("Give the lab's name and time zone"),
            reverse("lab-edit", args=[lab.pk]),
            lab.revision > 1,
            _("Certificates state them."),
        ),
        Step(
            _("Add your colleagues"),
            reverse("user-new"),
            lab.may_sign_own_results or User.objects.count() > 1,
            _("Nobody signs their own results, unless you tick “One-person lab” in step 1."),
        ),
        Step(
            _("Set your own limits"),
            reverse("specification-list"),
            SpecificationVersion.objects.exclude(created_by=None).exists(),
            _("Those that came with GrainQC are only examples."),
        ),
    ]
    return [] if all(step.done for step in steps) else steps


def ways_to_a_first_result() -> list[Way]:
    """Return a checklist for each kind of first result, or [] once the lab has enough labels or a model."""
    labelled = Label.objects.order_by()[FEWEST_AUDITS - 1 :].exists()
    if labelled or ModelVersion.objects.exclude(activated_at=None).exists():
        return []
    return [_by_typing(), _by_labelling(), _by_calibrating()]


def _by_typing() -> Way:
    typed = LabValue.objects.exclude(sample__lot=None).exists()
    sample = Sample.objects.filter(archived=False).exclude(lot=None).order_by("id").last()
    values = reverse("sample-values", args=[sample.pk]) if sample else reverse("delivery-new")
    steps = [
        Step(_("Register a delivery"), reverse("delivery-new"), Lot.objects.exists()),
        Step(_("Type its lab values"), values, typed),
        Step(_("Have a manager sign it"), reverse("worklist")),
    ]
    return Way(_("A verdict on a delivery"), _("Needs no scanner and no model."), steps)


def _by_labelling() -> Way:
    sample, scan = Sample.objects.order_by("id").last(), _latest_capture("object")
    page = sample.get_absolute_url() if sample else reverse("sample-new")
    gallery = reverse("gallery", args=[scan.sample_id], query={"show": "review"}) if scan else page
    steps = [
        Step(_("Add a sample"), reverse("sample-new"), bool(sample)),
        Step(_("Drop its scans on its page"), page, bool(scan)),
        Step(_("Label %d kernels or more") % FEWEST_AUDITS, gallery),
    ]
    return Way(_("A contamination table"), _("Needs a scanner or a camera."), steps)


def _by_calibrating() -> Way:
    known = LabValue.objects.filter(sample__lot=None).exists()
    steps = [
        Step(_("Import a sheet of lab values"), reverse("sheetimport-new"), known),
        Step(_("Add the same samples' files"), reverse("capture-batch"), bool(_latest_capture("sample"))),
        Step(_("Train and activate a model"), reverse("trainingrun-new")),
    ]
    return Way(_("A calibration"), _("Needs cubes, spectra or flour scans."), steps)


def _latest_capture(labelled: str) -> Capture | None:
    keys = [key for key, pipeline in pipelines().items() if pipeline.labelled == labelled]
    return Capture.objects.filter(pipeline__in=keys, archived=False).order_by("id").last()
