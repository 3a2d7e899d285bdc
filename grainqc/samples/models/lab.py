from collections.abc import Iterable
from functools import cache
from typing import Self
from zoneinfo import available_timezones

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.errors import ConflictError
from grainqc.common.models import Record
from grainqc.samples.models.crops import Crop


@cache
def time_zones() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(available_timezones() - {"localtime"})]


class Lab(Record):
    """The settings of the one lab that an installation serves."""

    name = models.CharField(_("name"), max_length=200)
    address = models.TextField(_("address"), blank=True)
    time_zone = models.CharField(_("time zone"), max_length=64, choices=time_zones, default="UTC")
    default_crop = models.ForeignKey(
        Crop,
        models.PROTECT,
        verbose_name=_("default crop"),
        help_text=_("Used when no crop is chosen for a sample."),
    )
    site_address = models.CharField(
        _("site address"),
        max_length=200,
        blank=True,
        validators=[RegexValidator(r"^https?://[^\s/?#]+/?\Z", _("Type it like http://lab-pc:8000."))],
        help_text=_("The address of GrainQC on other devices. QR codes and e-mails link to it."),
    )
    may_sign_own_results = models.BooleanField(
        _("one-person lab"), default=False, help_text=_("A manager may sign results that they entered.")
    )
    technicians_may_release = models.BooleanField(
        _("technicians may release lots"),
        default=False,
        help_text=_("They may sign a lot that is accepted in full, even if they entered its results."),
    )
    simulated = models.BooleanField(default=False, editable=False, help_text="True of the demo.")

    history = HistoricalRecords()

    class Meta:
        ordering = ["id"]
        verbose_name = _("lab")
        verbose_name_plural = _("labs")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def current(cls) -> "Lab":
        return cls.objects.get()

    @property
    def site_url(self) -> str:
        """The base URL for links to pages, without a trailing slash. Empty if none is configured."""
        return self.site_address.rstrip("/") or settings.SITE_URL

    @classmethod
    def depending_on(cls, record: Record) -> Iterable[str]:
        if isinstance(record, Crop) and (lab := cls.current()).default_crop == record:
            yield _("%s (default crop)") % lab

    def guard(self, stored: Self | None) -> None:
        if stored is None or self.archived:
            raise ConflictError(_("There is only one lab. You can edit it, but not add or remove one."))
        if self.differs_from(stored, "default_crop") and self.default_crop.archived:
            raise ValidationError({"default_crop": _("This crop is archived.")})
        if self.time_zone != stored.time_zone:  # it sets a lot's day, and so its specification's version
            apps.get_model("samples", "Lot").objects.all().invalidate_verdicts()
