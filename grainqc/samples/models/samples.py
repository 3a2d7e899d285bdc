"""Deliveries, and the samples drawn from them."""

from datetime import timedelta
from decimal import Decimal
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.caseless import FoldedField
from grainqc.common.dates import MomentField
from grainqc.common.errors import ConflictError
from grainqc.common.indexes import SearchIndex
from grainqc.common.models import Record, case_insensitive_unique, trim_decimal
from grainqc.common.records import save_record
from grainqc.samples.models.attributes import clean_attributes
from grainqc.samples.models.crops import Crop, Cultivar, SieveSet, SizeFraction
from grainqc.samples.models.lab import Lab


class Supplier(Record):
    name = models.CharField(_("name"), max_length=200)
    address = models.TextField(_("address"), blank=True)
    email = models.EmailField(_("e-mail"), blank=True)

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]
        constraints = [case_insensitive_unique("name", name="supplier_name")]
        verbose_name = _("supplier")
        verbose_name_plural = _("suppliers")

    def __str__(self) -> str:
        return self.name


class GrainRecord(Record):
    """The fields and validation that lots and samples share."""

    code = models.CharField(_("code"), max_length=100, db_index=True)
    folded_code = FoldedField("code")
    crop = models.ForeignKey(
        Crop,
        models.PROTECT,
        blank=True,
        verbose_name=_("crop"),
        help_text=_("Leave it empty for the lab's default crop."),
    )
    cultivar = models.ForeignKey(Cultivar, models.PROTECT, null=True, blank=True, verbose_name=_("variety"))
    received_at = MomentField(_("received"), default=timezone.now, db_index=True)
    notes = models.TextField(_("notes"), blank=True)
    simulated = models.BooleanField(_("simulated"), default=False, editable=False)

    lookup_field_name = "code"

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.code

    def clean(self) -> None:
        if self._state.adding or self.crop_id is None:
            lab = Lab.current()
            self.simulated |= lab.simulated
            self.crop_id = self.crop_id or (self.cultivar.crop_id if self.cultivar else lab.default_crop_id)
        if self.cultivar and self.cultivar.crop_id != self.crop_id:
            names = {"cultivar": self.cultivar, "its": self.cultivar.crop, "crop": self.crop}
            raise ValidationError(
                {"cultivar": _("%(cultivar)s is a variety of %(its)s, not %(crop)s.") % names}
            )


class LotQuerySet(models.QuerySet["Lot"]):
    @transaction.atomic(savepoint=False)
    def invalidate_verdicts(self) -> None:
        """Mark the verdicts of these lots as stale, except those of signed lots.

        Call it in the same transaction as any write that may alter a verdict. The help text of `Lot.changes`
        refers to it as note_change.
        """
        # An UPDATE alone locks its rows in no fixed order, so two of them can deadlock.
        unsigned = Lot.objects.filter(pk__in=self.values("pk"), locked_at=None)
        in_order = unsigned.order_by("pk").select_for_update(no_key=True)
        Lot.objects.filter(pk__in=in_order.values("pk")).update(changes=models.F("changes") + 1, judged=False)


def _weight_field(name: Any) -> "models.DecimalField[Any, Decimal | None]":
    return models.DecimalField(
        name, max_digits=10, decimal_places=3, null=True, blank=True, validators=[MinValueValidator(0)]
    )


class Lot(GrainRecord):
    # Known only after tipping, so they can be entered after signing. `tonnes` is the net weight.
    YARD_FIELDS = ("ticket", "gross_tonnes", "tare_tonnes", "tonnes", "destination")

    supplier = models.ForeignKey(
        Supplier, models.PROTECT, null=True, blank=True, related_name="lots", verbose_name=_("supplier")
    )
    crop_year = models.PositiveSmallIntegerField(
        _("crop year"), null=True, blank=True, validators=[MinValueValidator(1900), MaxValueValidator(2200)]
    )
    ticket = models.CharField(_("ticket"), max_length=100, blank=True)
    gross_tonnes = _weight_field(_("gross (t)"))
    tare_tonnes = _weight_field(_("tare (t)"))
    tonnes = _weight_field(_("tonnes"))
    vehicle = models.CharField(_("vehicle"), max_length=100, blank=True)
    destination = models.CharField(_("destination"), max_length=100, blank=True)
    locked_at = models.DateTimeField(_("locked"), null=True, editable=False, help_text="Set by signing.")
    changes = models.PositiveIntegerField(default=0, editable=False, help_text="See `note_change`.")
    judged = models.BooleanField(default=False, editable=False, help_text="Since the last change.")

    history = HistoricalRecords(excluded_fields=["folded_code", "changes", "judged"])
    objects = LotQuerySet.as_manager()
    history_relations = ("standing",)

    class Meta:
        ordering = ["-received_at", "-id"]
        indexes = [
            models.Index(fields=["received_at"], condition=models.Q(judged=False), name="unjudged"),
            models.Index(fields=["supplier", "received_at"], name="lot_by_supplier"),
            SearchIndex(fields=["code", "vehicle", "ticket"], name="lot_search"),
        ]
        constraints = [case_insensitive_unique("code", name="lot_code")]
        verbose_name = _("lot")
        verbose_name_plural = _("lots")

    def guard(self, stored: Self | None) -> None:
        self.derive_net(stored)
        if stored and stored.locked_at:
            self.refuse_certified_changes(stored)
            self.changes, self.judged = stored.changes, stored.judged
        elif stored:
            self.changes, self.judged = stored.changes + 1, False
            if self.archived and not stored.archived:
                self._refuse_while_certified()
            if self.differs_from(stored, "crop"):
                self._choose_specification_again()
            if any(self.differs_from(stored, name) for name in ("crop", "cultivar", "received_at")):
                self._correct_samples(stored)

    def usual_specification(self) -> Any:
        """Return the supplier's usual specification for the lot's crop, or None."""
        return self.crop.specifications.filter(
            archived=False, usual_for__supplier=self.supplier_id, usual_for__archived=False
        ).first()

    def _refuse_while_certified(self) -> None:
        if certificate := self.certificates.filter(current=True).first():
            message = _("Certificate %(number)s of lot %(lot)s is still valid. A manager can withdraw it.")
            raise ConflictError(message % {"number": certificate, "lot": self})

    def _choose_specification_again(self) -> None:
        if self.certificates.filter(current=True).exists() or self.samples.exclude(locked_at=None).exists():
            raise ValidationError({"crop": _("This lot has a certificate, so its crop cannot change.")})
        if standing := getattr(self, "standing", None):
            standing.specification = self.usual_specification()
            save_record(standing)

    def _correct_samples(self, stored: Self) -> None:
        """Give the lot's new crop, cultivar and date to its unsigned samples, unless they had their own."""
        unsigned = self.samples.filter(locked_at=None).order_by("id")
        # Others lock a sample before its lot, so waiting for one here could deadlock.
        if len(samples := list(unsigned.select_for_update(skip_locked=True))) < unsigned.count():
            raise ConflictError(_("A sample of lot %s is being changed. Try again.") % self)
        for sample in samples:
            before = (sample.crop_id, sample.cultivar_id, sample.received_at)
            if sample.crop_id != self.crop_id or sample.cultivar_id == stored.cultivar_id:
                sample.crop, sample.cultivar = self.crop, self.cultivar
            if abs(sample.received_at - stored.received_at) < timedelta(minutes=1):  # a form drops seconds
                sample.received_at = self.received_at
            if before != (sample.crop_id, sample.cultivar_id, sample.received_at):
                save_record(sample)

    def derive_net(self, stored: Self | None) -> None:
        """Set the net weight to gross minus tare, if both are known. Refuse another that was just typed."""
        if self.gross_tonnes is None or self.tare_tonnes is None:
            return
        if (net := self.gross_tonnes - self.tare_tonnes) <= 0:
            raise ValidationError({"tare_tonnes": _("The tare must be less than the gross weight.")})
        if self.tonnes not in (None, net, stored.tonnes if stored else None):
            message = _("Gross minus tare is %s t. Correct one of the weights, or leave the net empty.")
            raise ValidationError({"tonnes": message % trim_decimal(net)})
        self.tonnes = net

    def certified_fields(self) -> list[str]:
        """Return those of `YARD_FIELDS` that a signed lot's certificate states."""
        certificate = self.locked_at and self.certificates.filter(current=True).first()
        return certificate.stated_yard_fields if certificate else []

    def refuse_certified_changes(self, stored: Self) -> None:
        """Raise `ConflictError` unless only yard fields differ, and none that the certificate states."""
        changed = {f.name: f for f in self._meta.fields if f.editable and self.differs_from(stored, f.name)}
        if changed.keys() - set(self.YARD_FIELDS):
            stored.refuse_if_locked()
        if stated := [
            str(changed[name].verbose_name) for name in stored.certified_fields() if name in changed
        ]:
            raise ConflictError(
                _("The certificate of lot %(lot)s states its %(what)s. A manager can reopen the lot.")
                % {"lot": stored, "what": ", ".join(stated)}
            )

    def refuse_if_locked(self) -> None:
        if self.locked_at:
            raise ConflictError(_("Lot %s has been signed. A manager can reopen it, with a reason.") % self)


class Sample(GrainRecord):
    lot = models.ForeignKey(
        Lot, models.PROTECT, null=True, blank=True, related_name="samples", verbose_name=_("lot")
    )
    group = models.CharField(
        _("plot or group"),
        max_length=100,
        blank=True,
        help_text=_("Samples of one plot are alike, so the validation of a model keeps them together."),
    )
    attributes = models.JSONField(
        _("attributes"), default=dict, blank=True, help_text=_("A text for each attribute's key.")
    )
    retest_of = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="retests", verbose_name=_("retest of")
    )
    sieve_set = models.ForeignKey(
        SieveSet, models.PROTECT, null=True, editable=False, verbose_name=_("sieve set")
    )
    locked_at = models.DateTimeField(_("locked"), null=True, editable=False, help_text="Set by signing.")
    signed_predictions = models.JSONField(null=True, editable=False, help_text="Those that stood at signing.")

    history = HistoricalRecords(excluded_fields=["folded_code", "signed_predictions"])
    history_relations = ("values", "captures")

    class Meta:
        ordering = ["-received_at", "-id"]
        indexes = [
            models.Index(fields=["cultivar", "received_at"], name="sample_by_cultivar"),
            SearchIndex(fields=["code", "group"], name="sample_search"),
        ]
        constraints = [case_insensitive_unique("code", name="sample_code")]
        verbose_name = _("sample")
        verbose_name_plural = _("samples")

    def clean(self) -> None:
        if self.retest_of and self.pk in {sample.pk for sample in self.retest_of.lineage()}:
            raise ValidationError({"retest_of": _("A sample cannot be a retest of itself.")})
        if self.retest_of and self._state.adding:
            self.lot = self.lot or self.retest_of.lot
            self.attributes = self.attributes or self.retest_of.attributes
        self.attributes = clean_attributes(self.attributes or {})
        for name in ("retest_of", "lot"):
            if origin := getattr(self, name):
                self.crop_id = self.crop_id or origin.crop_id
                self.cultivar_id = self.cultivar_id or origin.cultivar_id
                self.simulated |= origin.simulated
                if origin.crop_id != self.crop_id:
                    names = {"origin": origin, "its": origin.crop, "crop": self.crop}
                    raise ValidationError({name: _("%(origin)s is %(its)s, not %(crop)s.") % names})
        super().clean()
        # Stored per sample, so that changing a crop's sieve set does not affect samples already weighed.
        if self._state.adding or self.sieve_set is None or not self.in_use():
            self.sieve_set = self.crop.sieve_set

    def guard(self, stored: Self | None) -> None:
        if stored:
            stored.refuse_if_locked()
            if self.differs_from(stored, "crop"):
                self._check_crop_can_change()
                self.sieve_set = self.crop.sieve_set
        Lot.objects.filter(pk__in=[s.lot_id for s in (self, stored) if s and s.lot_id]).invalidate_verdicts()
        if self.lot_id and (stored is None or stored.lot_id != self.lot_id):
            # Read the lot only now: the update above has waited for any signing in progress.
            Lot.objects.get(pk=self.lot_id).refuse_if_locked()

    def _check_crop_can_change(self) -> None:
        """Refuse while any record rests on the old crop's sieves, classes or models, and name those."""
        sorted_by_crop = models.Q(fraction__isnull=False) | models.Q(defect_class__isnull=False)
        unjudged = models.Q(fraction=None, tray_class=None, labels=None, extraction__predictions=None)
        obstacles = [
            *self.values.filter(sorted_by_crop),
            *self.captures.filter(archived=False).exclude(pk__in=self.captures.filter(unjudged)),
            *self.retests.exclude(lot=self.lot_id or 0),
        ]
        if obstacles:
            message = _("These results of %(sample)s belong to its old crop: %(names)s. Remove them first.")
            names = {"sample": self, "names": ", ".join(map(str, obstacles))}
            raise ValidationError({"crop": message % names})

    def refuse_if_locked(self) -> None:
        if self.locked_at:
            raise ConflictError(_("Sample %s has been signed, so its results cannot change.") % self)

    def lineage(self) -> list["Sample"]:
        """Return this sample, the one that it is a retest of, and so on back to the first."""
        return [self, *(self.retest_of.lineage() if self.retest_of else [])]

    def fractions(self) -> list[SizeFraction]:
        return list(SizeFraction.objects.filter(sieve_set_id=self.sieve_set_id or 0, archived=False))
