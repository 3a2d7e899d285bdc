"""A lot's verdict: its governing sample, judged by the specification in force when the lot came in."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Q
from django.forms import model_to_dict
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.certificates.judging import Judgement, judge
from grainqc.certificates.models import Contamination, Result, SpecificationVersion, Standing, Zone
from grainqc.certificates.statement import contamination_of, statement_of
from grainqc.certificates.zones import ALL, payable
from grainqc.common.records import save_record
from grainqc.samples.models import Lab, Lot, Sample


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
            return _("The governing sample was archived or moved. A manager must name another.")
        return _("No specification is in force for this lot.") if self.sample else _("The lot has no sample.")

    @property
    def results(self) -> list[Result]:
        return self.judgement.results if self.judgement else []

    @property
    def deciding_name(self) -> str:
        return self.judgement.deciding.name if self.judgement and self.judgement.deciding else ""

    @property
    def settled(self) -> bool:
        """Whether the lot can be signed without a concession: no result is missing or needs review."""
        return self.zone not in (Zone.INCOMPLETE, Zone.REVIEW)

    @property
    def deduction_percent(self) -> Decimal:
        return self.judgement.deduction_percent if self.judgement and self.zone == Zone.DEDUCT else Decimal(0)

    @property
    def payable_tonnes(self) -> Decimal | None:
        if not self.settled:
            return None
        return payable(self.lot.tonnes, ALL if self.zone == Zone.REJECT else self.deduction_percent)

    @cached_property
    def statement(self) -> dict[str, Any]:
        return statement_of(self.lot, self.judgement) if self.judgement else {}

    @cached_property
    def contamination(self) -> list[Contamination]:
        return contamination_of(self.judgement) if self.judgement else []

    @cached_property
    def stamp(self) -> str:
        """A hash of everything that a certificate would state. Signing uses it to detect changes."""
        rows = [*self.results, *self.contamination]
        stated = [self.statement, self.lot.revision, self.standing.revision, *map(model_to_dict, rows)]
        return hashlib.sha256(json.dumps(stated, default=str).encode()).hexdigest()


def verdict_on(lot: Lot) -> Verdict:
    """Judge the lot from its records as they are now. For what was signed, read its certificate."""
    # Read the lot first: if its `changes` counter is the same later, nothing read in between has changed.
    lot = Lot.objects.select_related("supplier", "crop", "cultivar").get(pk=lot.pk)
    standing = standing_of(lot)
    sample = governing_sample(standing)
    version = sample and version_for(lot, standing.specification_id)
    return Verdict(lot, standing, sample, judge(sample, version) if sample and version else None)


def standing_of(lot: Lot) -> Standing:
    """Return the lot's `Standing`, or an unsaved one if it has none yet."""
    return Standing.objects.filter(lot=lot).select_related("certificate").first() or Standing(lot=lot)


def governing_sample(standing: Standing) -> Sample | None:
    """Return the sample that the lot is judged by: the one chosen, or the first if none was.

    If the chosen one was archived or moved, return None: removing a bad sample must not promote a good one.
    """
    samples = Sample.objects.filter(lot=standing.lot_id, archived=False).order_by("id")
    return (samples.filter(pk=standing.sample_id) if standing.sample_id else samples).first()


def version_for(grain: Lot | Sample, specification_id: int | None = None) -> SpecificationVersion | None:
    """Return the version in force on the day of receipt, of the given or the crop's default specification."""
    default = Q(
        specification__crop=grain.crop_id, specification__is_default=True, specification__archived=False
    )
    received_on = grain.received_at.astimezone(ZoneInfo(Lab.current().time_zone)).date()
    versions = SpecificationVersion.objects.filter(
        Q(specification=specification_id) if specification_id else default, effective_from__lte=received_on
    )
    return versions.select_related("specification").order_by("-effective_from", "-number").first()


@transaction.atomic
def choose_terms(lot: Lot, revision: int | None = None, **terms: Any) -> Standing:
    """Set the lot's governing `sample`, its `specification`, or both.

    `revision` is that of the `Standing` that the user saw, so that a stale edit is refused.
    """
    if sample := terms.get("sample"):  # every writer locks the sample before its lot
        sample = Sample.objects.select_for_update().get(pk=sample.pk)
    lot = Lot.objects.select_for_update().get(pk=lot.pk)
    lot.refuse_if_locked()
    standing = Standing.objects.get_or_create(lot=lot)[0]
    standing.revision = revision or standing.revision
    if (named := terms.get("specification")) and named.archived and named != standing.specification:
        raise BadInputError(_("“%s” is archived.") % named)
    for name, chosen in terms.items():
        setattr(standing, name, chosen)
    if sample and (sample.lot_id != lot.pk or sample.archived):
        raise BadInputError(_("%(sample)s is not a sample of lot %(lot)s.") % {"sample": sample, "lot": lot})
    if named and named.crop_id != lot.crop_id:
        raise BadInputError(_("“%(name)s” is not for %(crop)s.") % {"name": named, "crop": lot.crop})
    Lot.objects.filter(pk=lot.pk).note_change()
    return save_record(standing)
