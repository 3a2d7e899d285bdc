import re
from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, validate_email
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.dates import MAX_DATE, MIN_DATE
from grainqc.common.models import Record
from grainqc.jobs.models import Job
from grainqc.reports.periods import Period, PeriodUnit, month_of, week_of
from grainqc.samples.models import Crop, Cultivar, Supplier


class ReportSchedule(Record):
    class Frequency(models.TextChoices):
        WEEKLY = "weekly", _("Each Monday, for the week before")
        MONTHLY = "monthly", _("On the 1st, for the month before")

    name = models.CharField(_("name"), max_length=100)
    frequency = models.CharField(_("sent"), max_length=20, choices=Frequency, default=Frequency.MONTHLY)
    recipients = models.TextField(
        _("recipients"),
        max_length=2000,
        help_text=_("E-mail addresses. Put a comma or a new line between them."),
    )
    crop = models.ForeignKey(
        Crop,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("crop"),
        help_text=_("Leave this and the fields below empty to report on all lots."),
    )
    cultivar = models.ForeignKey(
        Cultivar, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("variety")
    )
    supplier = models.ForeignKey(
        Supplier, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("supplier")
    )
    crop_year = models.PositiveSmallIntegerField(
        _("crop year"),
        null=True,
        blank=True,
        validators=[MinValueValidator(MIN_DATE.year), MaxValueValidator(MAX_DATE.year)],
    )
    running_since = models.DateTimeField(
        default=timezone.now, editable=False, help_text="What fell due before this is not owed."
    )

    history = HistoricalRecords(excluded_fields=["running_since"])

    class Meta:
        ordering = ["name"]
        verbose_name = _("scheduled report")
        verbose_name_plural = _("scheduled reports")

    def __str__(self) -> str:
        return self.name

    @property
    def addresses(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"[^\s,;]+", self.recipients)))

    @property
    def unit(self) -> PeriodUnit:
        return week_of if self.frequency == self.Frequency.WEEKLY else month_of

    def clean(self) -> None:
        for address in self.addresses or [self.recipients] * bool(self.recipients):
            try:
                validate_email(address)
            except ValidationError as error:
                raise ValidationError(
                    {
                        "recipients": _("“%s” is not an e-mail address. Type it like name@example.org.")
                        % address
                    }
                ) from error

    def guard(self, stored: Self | None) -> None:
        if stored and (stored.archived or self.differs_from(stored, "frequency")):
            self.running_since = timezone.now()


class SentReport(models.Model):
    """A schedule's report on one period, with the files that were sent."""

    schedule = models.ForeignKey(
        ReportSchedule, models.PROTECT, related_name="reports", verbose_name=_("schedule")
    )
    first = models.DateField(_("from"))
    last = models.DateField(_("to"))
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        verbose_name=_("requested by"),
        help_text="null if it fell due.",
    )
    recipients = models.TextField(_("recipients"), blank=True)
    files = models.JSONField(default=dict, help_text="The hash of each stored file, by its name.")
    job = models.ForeignKey(
        Job,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Makes the report; then, the one that mails it.",
    )
    mailed = models.BooleanField(default=False, help_text="Whether `job` is the one that mails it.")
    created_at = models.DateTimeField(_("made"), auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["schedule", "first", "last"],
                condition=models.Q(requested_by=None),
                name="once_a_period",
            )
        ]
        verbose_name = _("sent report")
        verbose_name_plural = _("sent reports")

    def __str__(self) -> str:
        return f"{self.schedule}, {self.period}"

    def get_absolute_url(self) -> str:
        return self.schedule.get_absolute_url()

    @property
    def period(self) -> Period:
        return Period(self.first, self.last)

    @property
    def status(self) -> str:
        if self.job is None or self.job.unfinished:
            return "waiting"
        if self.job.status == Job.Status.FAILED:
            return "failed"
        return "sent" if self.mailed else "unsent"

    @property
    def status_label(self) -> str:
        labels = {"waiting": _("Waiting"), "failed": _("Failed"), "sent": _("Sent")}
        return str(labels.get(self.status, _("Not sent: no mail server")))


class CertificateBlock(models.Model):
    """A copy of what some certificates state, as arrays. See `selectors/blocks.py`.

    Blocks only make reports fast. Any of them can be deleted, and is made again.
    """

    number = models.PositiveIntegerField(primary_key=True)
    last_id = models.PositiveIntegerField(help_text="It has no certificate with a higher id.")
    decisions_keys = models.JSONField()
    decisions = models.BinaryField()
    results_keys = models.JSONField()
    results = models.BinaryField()
    shares_keys = models.JSONField()
    shares = models.BinaryField()

    def __str__(self) -> str:
        return str(self.number)
