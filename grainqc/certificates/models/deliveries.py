"""Suppliers' usual specifications, and the sheets that a weighbridge exports."""

from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.certificates.models.specifications import Specification
from grainqc.common.models import Record
from grainqc.samples.models import Supplier


class UsualSpecification(Record):
    """What a supplier's new deliveries of one crop are judged by, unless they name another specification."""

    supplier = models.ForeignKey(
        Supplier, models.PROTECT, related_name="usual_specifications", verbose_name=_("supplier")
    )
    specification = models.ForeignKey(
        Specification,
        models.PROTECT,
        related_name="usual_for",
        verbose_name=_("specification"),
        help_text=_("New deliveries from this supplier get this specification, unless you choose another."),
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["supplier_id", "id"]
        verbose_name = _("usual specification")
        verbose_name_plural = _("usual specifications")

    def __str__(self) -> str:
        return f"{self.supplier}: {self.specification}"

    def guard(self, stored: Self | None) -> None:
        Supplier.objects.select_for_update(no_key=True).get(pk=self.supplier_id)
        others = self.supplier.usual_specifications.filter(
            archived=False, specification__archived=False, specification__crop=self.specification.crop_id
        )
        if not self.archived and (other := others.exclude(pk=self.pk).first()):
            message = _(
                "This supplier already has a usual specification for this crop: “%s”. Edit that entry."
            )
            raise ValidationError({"specification": message % other.specification})


class WeighbridgeSheet(models.Model):
    """An uploaded sheet of deliveries and weights. Write it through `services.weighbridge`."""

    class Unit(models.TextChoices):
        KG = "kg", _("kilograms")
        TONNES = "t", _("tonnes")

    name = models.CharField(_("file"), max_length=255)
    sha256 = models.CharField(max_length=64, db_index=True)
    encoding = models.CharField(max_length=40, blank=True, help_text="As a person named it. Blank: detected.")
    headings = models.JSONField(default=list)
    columns = models.JSONField(default=list, help_text="What each column holds; blank if it is not read.")
    unit = models.CharField(
        _("weights are in"), max_length=2, choices=Unit, blank=True, help_text="If the sheet states none."
    )
    date_order = models.CharField(_("dates are"), max_length=20, blank=True)
    new_suppliers = models.BooleanField(_("Suppliers with similar names are really new"), default=False)
    created_at = models.DateTimeField(_("uploaded"), auto_now_add=True)
    imported_at = models.DateTimeField(_("imported"), null=True)
    imported_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", verbose_name=_("imported by")
    )
    report = models.JSONField(null=True, help_text="The preview that was imported.")

    class Meta:
        ordering = ["-id"]
        verbose_name = _("weighbridge sheet")
        verbose_name_plural = _("weighbridge sheets")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("weighbridgesheet-detail", args=[self.pk])
