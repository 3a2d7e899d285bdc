"""A lot's verdict, whether it may be signed, and the panel that shows it on a page.

The verdict is that of the governing sample, judged by the specification in force when the lot was received.
"""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q
from django.forms import model_to_dict
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.calibrations.models import DAMAGED, ModelVersion
from grainqc.captures.models import Capture
from grainqc.captures.models.captures import FAILED
from grainqc.certificates.models import (
    Certificate,
    Contamination,
    Outcome,
    Result,
    SpecificationVersion,
    Standing,
    Zone,
)
from grainqc.certificates.selectors.judging import (
    FULL_DEDUCTION,
    JudgedLimit,
    Judgement,
    judge_sample,
    tonnes_after_deduction,
)
from grainqc.certificates.selectors.statement import (
    build_contamination_rows,
    build_statement,
    decision_sentences,
    payment_sentences,
    unlimited_defect_sentences,
)
from grainqc.common.roles import Role
from grainqc.jobs.models import Job
from grainqc.results.selectors.predictions import measured_captures, missing_predictions
from grainqc.samples.models import DefectClass, Lab, Lot, Sample, SheetImport

WAITING_LOTS = Standing.objects.filter(stage__in=Standing.Stage.values).select_related("lot__supplier")

TIME_ZONE_ALLOWANCE = timedelta(days=1)  # a lab may enter local times before setting its time zone


@dataclass(frozen=True)
class Verdict:
    """The computed, unsigned decision on a lot."""

    lot: Lot
    standing: Standing
    sample: Sample | None
    judgement: Judgement | None  # None without a sample or a specification

    @property
    def zone(self) -> Zone:
        return self.judgement.zone if self.judgement else Zone.INCOMPLETE

    verdict = zone  # its name on `Certificate` and in the API

    @property
    def obstacle(self) -> str:
        """Why the lot cannot be judged, or "" if it can."""
        if self.judgement:
            return ""
        if self.standing.sample_id and not self.sample:
            return _(
                "The sample used for the verdict was archived or moved. A manager must choose another "
                "on the lot's page."
            )
        return (
            _("No specification applies to this lot. A manager must add or choose one.")
            if self.sample
            else _("The lot has no sample. Add one on the lot's page.")
        )

    @property
    def results(self) -> list[Result]:
        return self.judgement.results if self.judgement else []

    @property
    def deciding_name(self) -> str:
        return self.judgement.deciding.name if self.judgement and self.judgement.deciding else ""

    @property
    def unlimited_defects(self) -> list[str]:
        return self.judgement.readings.defects.unlimited_defects if self.judgement else []

    @property
    def is_conclusive(self) -> bool:
        """Whether the lot can be signed without a concession: no result is missing or needs review."""
        return self.zone not in (Zone.INCOMPLETE, Zone.REVIEW)

    @property
    def is_releasable(self) -> bool:
        """Whether a technician may sign, where the lab allows it: accepted in full, and no correction."""
        return self.zone == Zone.ACCEPT and not self.standing.certificate_id

    @property
    def earlier_concession(self) -> Certificate | None:
        """The concession that this verdict would replace, if the lot still needs one."""
        signed = self.standing.certificate
        conceded = signed and signed.current and signed.outcome == Outcome.CONCESSION
        return signed if conceded and self.zone != Zone.ACCEPT else None

    @property
    def offered_deduction_percent(self) -> Decimal:
        """The deduction that the form for a concession starts with."""
        source = self.earlier_concession or self.judgement
        return source.deduction_percent if source else Decimal(0)

    @property
    def deduction_percent(self) -> Decimal:
        return self.judgement.deduction_percent if self.judgement and self.zone == Zone.DEDUCT else Decimal(0)

    @property
    def payable_tonnes(self) -> Decimal | None:
        if not self.is_conclusive:
            return None
        return tonnes_after_deduction(
            self.lot.tonnes, FULL_DEDUCTION if self.zone == Zone.REJECT else self.deduction_percent
        )

    @cached_property
    def statement(self) -> dict[str, Any]:
        return build_statement(self.lot, self.judgement) if self.judgement else {}

    @cached_property
    def contamination(self) -> list[Contamination]:
        return build_contamination_rows(self.judgement) if self.judgement else []

    @cached_property
    def stamp(self) -> str:
        """A hash of everything that a certificate would state. Signing uses it to detect changes."""
        rows = [*self.results, *self.contamination]
        stated = [self.statement, self.lot.revision, self.standing.revision, *map(model_to_dict, rows)]
        return hashlib.sha256(json.dumps(stated, default=str).encode()).hexdigest()


def compute_verdict(lot: Lot) -> Verdict:
    """Judge the lot from its records as they are now. For what was signed, read its certificate."""
    # Read the lot first: if its `changes` counter is the same later, nothing read in between has changed.
    lot = Lot.objects.select_related("supplier", "crop", "cultivar").get(pk=lot.pk)
    standing = get_standing(lot)
    sample = governing_sample(standing)
    version = sample and specification_in_force(lot, standing.specification_id)
    return Verdict(lot, standing, sample, judge_sample(sample, version) if sample and version else None)


def get_standing(lot: Lot) -> Standing:
    """Return the lot's `Standing`, or an unsaved one if it has none yet."""
    return Standing.objects.filter(lot=lot).select_related("certificate").first() or Standing(lot=lot)


def governing_sample(standing: Standing) -> Sample | None:
    """Return the sample that the lot is judged by: the one chosen, or the first if none was.

    If the chosen one was archived or moved, return None: removing a bad sample must not promote a good one.
    """
    samples = Sample.objects.filter(lot=standing.lot_id, archived=False).order_by("id")
    return (samples.filter(pk=standing.sample_id) if standing.sample_id else samples).first()


def specification_in_force(
    grain: Lot | Sample, specification_id: int | None = None
) -> SpecificationVersion | None:
    """Return the version in force on the day of receipt, of the given or the crop's default specification."""
    default = Q(
        specification__crop=grain.crop_id, specification__is_default=True, specification__archived=False
    )
    received_on = grain.received_at.astimezone(ZoneInfo(Lab.current().time_zone)).date()
    versions = SpecificationVersion.objects.filter(
        Q(specification=specification_id) if specification_id else default, effective_from__lte=received_on
    )
    return versions.select_related("specification").order_by("-number").first()


def signing_role() -> Role:
    """Return the least role that may sign any lot in this lab."""
    return Role.TECHNICIAN if Lab.current().technicians_may_release else Role.MANAGER


def signing_refusal_reason(verdict: Verdict, by: User) -> str:
    """Return why this user may not sign the verdict, even by concession, or "" if they may."""
    if verdict.lot.locked_at:
        return _("Lot %s has been signed already.") % verdict.lot
    if verdict.lot.archived:
        return _("Lot %s is archived.") % verdict.lot
    if verdict.lot.received_at > timezone.now() + TIME_ZONE_ALLOWANCE:
        return _("Lot %s has a date in the future. Edit the lot, and correct “Received”.") % verdict.lot
    if not (verdict.sample and verdict.judgement):
        return verdict.obstacle
    if verdict.sample.captures.filter(archived=False, job__status__in=Job.UNFINISHED).exists():
        return _("A scan of %s is still being measured. Wait until it is done.") % verdict.sample
    if verdict.sample.values.filter(imported_in__status__in=SheetImport.PARTLY_STORED).exists():
        return (
            _("A sheet with values of %s is being imported or undone. Wait until it is done.")
            % verdict.sample
        )
    portions = verdict.sample.captures.filter(archived=False, role=Capture.Role.PORTION)
    if failed := portions.filter(FAILED).first():
        return _("%s could not be measured. Try again, or remove the scan.") % failed
    if awaited := pending_model(verdict.judgement):
        return _("%(model)s has not predicted %(sample)s yet.") % {"model": awaited, "sample": verdict.sample}
    lab = Lab.current()
    if lab.technicians_may_release and verdict.is_releasable and Role.TECHNICIAN.held_by(by):
        return ""
    if not Role.MANAGER.held_by(by):
        return _("A manager must sign lot %s.") % verdict.lot
    if by.pk in verdict.statement["worker_ids"] and not lab.may_sign_own_results:
        return _(
            "You entered or changed some of these results, so another manager must sign. If you work alone, "
            "an administrator can tick “One-person lab” in the lab's settings."
        )
    return ""


def pending_model(judgement: Judgement) -> ModelVersion | None:
    """Return an active model that has yet to predict the sample.

    None if there is no such model, or if the sample is signed or has a measured result for every limit.
    """
    sample, limited = judgement.readings.sample, [result for result in judgement.results if result.limit_text]
    if sample.locked_at or all(result.source == Result.Source.MEASURED for result in limited):
        return None
    return next((asked.model for asked in missing_predictions(sample, measured_captures(sample))), None)


@dataclass(frozen=True)
class VerdictPanel:
    """The verdict as it is shown at the top of the sample, lot and certificate pages."""

    zone: str
    title: str
    sentences: list[str]
    rows: list[tuple[Result, str]] = field(default_factory=list)  # each result, with the URL it links to
    judgement: Judgement | None = None
    verdict: Verdict | None = None  # only for an unsigned lot
    certificate: Certificate | None = None

    @property
    def remarks(self) -> dict[str, list[str]]:
        """Each distinct note on a result, with the names of the results that have it."""
        names: dict[str, list[str]] = {}
        for result, _url in self.rows:
            if result.text and result.note:
                names.setdefault(result.note, []).append(result.name)
        return names

    @property
    def lacks_shares(self) -> bool:
        """Whether a limit on defect classes is still incomplete."""
        lines = self.judgement.lines if self.judgement else []
        return any(
            line.limit.sums_classes and line.result.zone == Zone.INCOMPLETE and not line.reading.unchecked
            for line in lines
        )

    @property
    def unchecked_classes(self) -> list[DefectClass]:
        """The limited classes that the model does not know, and that nobody has looked for."""
        lines = self.judgement.lines if self.judgement else []
        return list(dict.fromkeys(defect for line in lines for defect in line.reading.unchecked))

    @property
    def checked_classes(self) -> list[DefectClass]:
        lines = self.judgement.lines if self.judgement else []
        return list(
            dict.fromkeys(check.defect_class for line in lines for check in line.reading.visual_checks)
        )

    @property
    def review_url(self) -> str:
        """The page on which to review kernels if the verdict needs that."""
        urls = (url for result, url in self.rows if url and result.zone == Zone.REVIEW)
        return next(urls, "") if self.zone == Zone.REVIEW else ""


def lot_panel(lot: Lot) -> VerdictPanel:
    if lot.locked_at and (certificate := lot.certificates.filter(current=True).first()):
        return certificate_panel(certificate)
    return verdict_panel(compute_verdict(lot))


def sample_judgement(sample: Sample) -> Judgement | None:
    """Judge the sample by the specification in force for its lot, or for itself if it has no lot."""
    chosen = get_standing(sample.lot).specification_id if sample.lot else None
    version = specification_in_force(sample.lot or sample, chosen)
    return judge_sample(sample, version) if version else None


def sample_panel(sample: Sample) -> VerdictPanel | None:
    """Return the sample's panel, or None if no specification has anything to judge yet.

    A sample that governs its lot gets the lot's panel. One without a lot needs a value for some limit.
    """
    standing = sample.lot and get_standing(sample.lot)
    if standing and governing_sample(standing) == sample:
        return lot_panel(standing.lot)
    if sample.locked_at and (certificate := sample.certificates.first()):
        return certificate_panel(certificate)
    judgement = sample_judgement(sample)
    if not judgement or not (standing or any(r.text and r.limit_text for r in judgement.results)):
        return None
    footnote = (
        _("For information only. The verdict on lot %s uses another sample.") % sample.lot
        if standing
        else _("To sign it, put the sample in a lot.")
    )
    sentences = [*_reason_sentences(judgement), footnote]
    return VerdictPanel(
        judgement.zone, str(judgement.zone.label), sentences, _panel_rows(judgement), judgement
    )


def verdict_panel(verdict: Verdict) -> VerdictPanel:
    zone, judgement = verdict.zone, verdict.judgement
    if not judgement:
        return VerdictPanel(zone, str(zone.label), [verdict.obstacle], verdict=verdict)
    sentences = _reason_sentences(judgement) + payment_sentences(
        verdict.deduction_percent, verdict.payable_tonnes, verdict.lot.tonnes
    )
    return VerdictPanel(zone, str(zone.label), sentences, _panel_rows(judgement), judgement, verdict)


def certificate_panel(certificate: Certificate) -> VerdictPanel:
    title, *sentences = decision_sentences(certificate)
    rows = [(r, reverse("result-trace", args=[certificate.pk, r.pk])) for r in certificate.results.all()]
    return VerdictPanel(certificate.outcome, title, sentences, rows, certificate=certificate)


def _reason_sentences(judgement: Judgement) -> list[str]:
    return [
        *_zone_sentences(judgement),
        *unlimited_defect_sentences(judgement.readings.defects.unlimited_defects),
    ]


def _zone_sentences(judgement: Judgement) -> list[str]:
    names = [result.name for result in judgement.results if result.zone == judgement.zone]
    if judgement.zone == Zone.ACCEPT:
        return [_("Every limit is met.")]
    if judgement.zone == Zone.INCOMPLETE:
        return [_("Still needed: %s.") % "; ".join(names)]
    if judgement.zone == Zone.REVIEW:
        return [_("Not certain yet: %s.") % "; ".join(names)]
    return [_("Deciding factor: %s.") % judgement.deciding]


def _panel_rows(judgement: Judgement) -> list[tuple[Result, str]]:
    """Return each result that has a limit, with its kernels' URL. The rest of the page shows the others."""
    return [
        (line.result, _gallery_url(judgement, line)) for line in judgement.lines if line.result.limit_text
    ]


def _gallery_url(judgement: Judgement, line: JudgedLimit) -> str:
    """Return where to review a limit's kernels, or to correct those that exceed it."""
    if not line.limit.sums_classes:
        return ""
    if line.result.zone == Zone.REVIEW:
        query = {"show": "review"}
    elif line.result.zone in (Zone.DEDUCT, Zone.REJECT) and line.reading.captures:
        first, *others = line.limit.class_ids
        query = {"show": "class", "defect_class": str(DAMAGED if others else first)}
    else:
        return ""
    return reverse("gallery", args=[judgement.readings.sample.pk], query=query)
