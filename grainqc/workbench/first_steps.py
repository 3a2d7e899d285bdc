"""What a new lab is shown until it has a first result, by whichever way."""

from dataclasses import dataclass
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.learning.contamination.scanned import FEWEST_AUDITS
from analysis.pipeline import pipelines
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.certificates.models import Certificate
from grainqc.samples.models import LabValue, Lot, Sample

NEW_FOR = timedelta(days=30)  # a lab that only keeps lab values reaches the end of no way


@dataclass(frozen=True)
class Step:
    text: str
    url: str
    done: bool = False


@dataclass(frozen=True)
class Way:
    title: str
    needs: str
    steps: list[Step]


def ways_to_a_first_result() -> list[Way]:
    return [] if _has_started() else [_by_typing(), _by_labelling(), _by_calibrating()]


def _has_started() -> bool:
    first = Sample.objects.order_by("id").first()
    return (
        bool(first and timezone.now() - first.created_at > NEW_FOR)
        or Certificate.objects.exists()
        or Label.objects.order_by()[FEWEST_AUDITS - 1 :].exists()
        or ModelVersion.objects.exclude(activated_at=None).exists()
    )


def _by_typing() -> Way:
    typed = LabValue.objects.exclude(sample__lot=None).exists()
    steps = [
        Step(_("Register a delivery"), reverse("delivery-new"), Lot.objects.exists()),
        Step(_("Type its lab values"), reverse("worklist"), typed),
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
