"""Certificates, which copy everything that they state, and each lot's place on the worklist."""

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.calibrations.models import ModelVersion
from grainqc.certificates.models.specifications import Bounds, Specification, SpecificationVersion
from grainqc.common.dates import MomentField
from grainqc.common.indexes import SearchIndex
from grainqc.common.models import Record
from grainqc.results.models import Prediction
from grainqc.samples.models import Crop, Cultivar, DefectClass, Lot, Sample, SizeFraction, Supplier


class Zone(models.TextChoices):
    """The verdict on one result or on a lot. A lot takes the first zone here that any of its results has."""

    REJECT = "reject", _("Reject")
    INCOMPLETE = "incomplete", _("Incomplete")
    REVIEW = "review", _("Needs review")
    DEDUCT = "deduct", _("Deduct")
    ACCEPT = "accept", _("Accept")


class Outcome(models.TextChoices):
    ACCEPT = "accept", _("Accepted")
    DEDUCT = "deduct", _("Accepted with deduction")
    CONCESSION = "concession", _("Accepted by concession")
    REJECT = "reject", _("Rejected")


class Certificate(models.Model):
    """A signed decision on a lot. What it states never changes, but it can be replaced or withdrawn."""

    number = models.CharField(_("number"), max_length=20, unique=True)
    serial = models.PositiveIntegerField()
    simulated = models.BooleanField(_("simulated"))
    current = models.BooleanField(_("current"), default=True)
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="replacement")
    reissue_reason = models.TextField(blank=True)

    lot = models.ForeignKey(Lot, models.PROTECT, related_name="certificates", verbose_name=_("lot"))
    sample = models.ForeignKey(Sample, models.PROTECT, related_name="certificates", verbose_name=_("sample"))
    supplier = models.ForeignKey(
        Supplier, models.PROTECT, null=True, related_name="certificates", verbose_name=_("supplier")
    )
    crop = models.ForeignKey(Crop, models.PROTECT, related_name="certificates", verbose_name=_("crop"))
    cultivar = models.ForeignKey(
        Cultivar, models.PROTECT, null=True, related_name="certificates", verbose_name=_("variety")
    )
    crop_year = models.PositiveSmallIntegerField(_("crop year"), null=True)
    tonnes = models.DecimalField(_("tonnes"), max_digits=10, decimal_places=3, null=True)
    received_at = MomentField(_("received"))

    specification = models.ForeignKey(SpecificationVersion, models.PROTECT, related_name="certificates")
    verdict = models.CharField(_("computed verdict"), max_length=20, choices=Zone)
    outcome = models.CharField(_("outcome"), max_length=20, choices=Outcome)
    deciding_factor = models.CharField(max_length=500, blank=True, help_text="A result's `factor`.")
    deciding_name = models.CharField(_("decided by"), max_length=100, blank=True)
    deduction_percent = models.DecimalField(_("deduction (%)"), max_digits=5, decimal_places=2)
    payable_tonnes = models.DecimalField(_("payable tonnes"), max_digits=10, decimal_places=3, null=True)
    concession_reason = models.TextField(blank=True)

    signed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("signed by")
    )
    signed_at = models.DateTimeField(_("signed"), db_index=True)
    first_signed_at = models.DateTimeField(help_text="Of the lot's first certificate.")
    statement = models.JSONField(help_text="Names, dates and rules as they were printed.")
    pdf_sha256 = models.CharField(max_length=64)
    predictions = models.ManyToManyField(Prediction, related_name="certificates")
    model_versions = models.ManyToManyField(ModelVersion, related_name="certificates")

    withdrawn_at = models.DateTimeField(_("withdrawn"), null=True)
    withdrawn_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    withdrawal_reason = models.TextField(blank=True, default="")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["simulated", "serial"], name="certificate_serial"),
            models.UniqueConstraint(fields=["lot"], condition=models.Q(current=True), name="one_current"),
        ]
        indexes = [
            models.Index(  # covers what a report reads of every certificate, whose rows are wide
                fields=["received_at", "current", "simulated", "supplier", "lot", "signed_at"],
                condition=models.Q(current=True),
                name="current_by_receipt",
            ),
            models.Index(fields=["outcome"], name="certificate_outcome"),
            SearchIndex(fields=["number"], name="certificate_search"),
        ]
        verbose_name = _("certificate")
        verbose_name_plural = _("certificates")

    def __str__(self) -> str:
        return self.number

    def get_absolute_url(self) -> str:
        return reverse("certificate-detail", args=[self.pk])

    @property
    def unlimited_defects(self) -> list[str]:
        return list(self.statement.get("unlimited_defects", []))

    @property
    def sample_prediction_ids(self) -> list[int]:
        """The predictions that its sample had at signing. Early statements name only those that were used."""
        return self.statement.get("sample_predictions") or list(self.predictions.values_list("pk", flat=True))

    @property
    def stated_yard_fields(self) -> list[str]:
        """Those of `Lot.YARD_FIELDS` that it states, which only a correction can change."""
        stated = {"tonnes": self.tonnes is not None, "destination": self.statement["destination"]}
        return [name for name, is_stated in stated.items() if is_stated]


class Result(Bounds):
    """One value compared with its limit. An unsigned verdict holds unsaved instances."""

    class Source(models.TextChoices):
        MEASURED = "measured", _("measured")
        REVIEWED = "reviewed", _("reviewed")
        PREDICTED = "predicted", _("predicted")
        VISUAL = "visual", _("visual check")

    certificate = models.ForeignKey(Certificate, models.PROTECT, related_name="results")
    factor = models.CharField(max_length=500, help_text="Names what is measured, alike on every certificate.")
    name = models.CharField(max_length=100)
    unit = models.CharField(max_length=20, blank=True)
    basis = models.CharField(max_length=50, blank=True)
    value = models.FloatField(null=True, help_text="Rounded, as it was judged.")
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    n = models.PositiveBigIntegerField(null=True)
    text = models.CharField(max_length=100, blank=True, help_text="The value as it is printed.")
    interval = models.CharField(max_length=100, blank=True)
    source = models.CharField(max_length=20, choices=Source, blank=True)
    limit_text = models.TextField(blank=True)
    zone = models.CharField(max_length=20, choices=Zone, blank=True, help_text="Empty if it was not judged.")
    deduction_percent = models.DecimalField(max_digits=5, decimal_places=2, default=0)
    note = models.TextField(blank=True)
    evidence = models.JSONField(
        default=dict, help_text="The ids of the values, captures and models behind it."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def limit_parts(self) -> list[str]:
        """The accepted range, followed by each deduction."""
        return self.limit_text.split("; ")


class Contamination(models.Model):
    """A copy, made at signing, of one assessed cell of the contamination table (by mass)."""

    certificate = models.ForeignKey(Certificate, models.PROTECT, related_name="contamination")
    defect_class = models.ForeignKey(DefectClass, models.PROTECT, related_name="certified")
    fraction = models.ForeignKey(
        SizeFraction, models.PROTECT, null=True, related_name="certified", help_text="null: the whole sample."
    )
    percent = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()
    n = models.PositiveBigIntegerField(null=True, help_text="Kernels examined; null if it was only weighed.")
    basis = models.CharField(max_length=20)
    source = models.CharField(max_length=20, choices=Result.Source)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.certificate}: {self.defect_class}"


class Standing(Record):
    """A lot's governing sample and specification, its current certificate, and its worklist stage."""

    class Stage(models.TextChoices):
        RESULTS = "results", _("Waiting for results")
        REVIEW = "review", _("Waiting for review")
        SIGNATURE = "signature", _("Waiting for signature")

    lot = models.OneToOneField(Lot, models.CASCADE, related_name="standing", verbose_name=_("lot"))
    sample = models.ForeignKey(
        Sample,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("sample for the verdict"),
    )
    specification = models.ForeignKey(
        Specification, models.PROTECT, null=True, blank=True, verbose_name=_("specification")
    )
    certificate = models.ForeignKey(
        Certificate, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("certificate")
    )
    reopened_because = models.TextField(_("reopened because"), blank=True)
    archived = None  # type: ignore[assignment]  # only its lot is archived

    # Set by `refresh_worklist`, so that no page judges thousands of lots. Empty once signed or archived.
    stage = models.CharField(_("stage"), max_length=20, choices=Stage, blank=True, editable=False)
    verdict = models.CharField(_("verdict"), max_length=20, choices=Zone, blank=True, editable=False)
    deciding_name = models.CharField(_("decided by"), max_length=100, blank=True, editable=False)
    received_at = MomentField(_("received"), null=True, editable=False)

    history = HistoricalRecords(excluded_fields=["stage", "verdict", "deciding_name", "received_at"])

    class Meta:
        ordering = ["received_at", "id"]
        indexes = [models.Index(fields=["stage", "received_at"], name="standing_stage")]
        verbose_name = _("decision")
        verbose_name_plural = _("waiting lots")

    def __str__(self) -> str:
        return str(self.lot)

    def get_absolute_url(self) -> str:
        return reverse("lot-detail", args=[self.lot_id])
