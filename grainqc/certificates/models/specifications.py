"""What a lot must meet. A version never changes: editing a specification adds the next one."""

from collections.abc import Iterable
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple, Self

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.pipeline import declared_traits
from analysis.traits import Trait
from grainqc.common.models import Record, case_insensitive_unique
from grainqc.samples.models import Analyte, Crop, DefectClass, Lot, SizeFraction


class Specification(Record):
    name = models.CharField(_("name"), max_length=100)
    crop = models.ForeignKey(Crop, models.PROTECT, related_name="specifications", verbose_name=_("crop"))
    is_default = models.BooleanField(
        _("default"),
        default=False,
        help_text=_("Used for each lot of this crop, unless you choose another specification for the lot."),
    )

    history = HistoricalRecords()
    fixed_once_used = ("crop",)

    class Meta:
        ordering = ["crop_id", "-is_default", "name"]
        constraints = [case_insensitive_unique("name", name="specification_name")]
        verbose_name = _("specification")
        verbose_name_plural = _("specifications")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def depending_on(cls, record: Record) -> Iterable["SpecificationVersion"]:
        """Return the versions that require a result for `record`, and still have lots to judge."""
        subject = {Analyte: "analyte", DefectClass: "classes"}.get(type(record))
        if subject is None:
            return ()
        requiring = SpecificationVersion.objects.filter(
            specification__archived=False, limits__required=True, **{f"limits__{subject}": record}
        )
        return [version for version in requiring.distinct() if version.has_lots_to_judge()]

    def guard(self, stored: Self | None) -> None:
        if self.is_default:
            for other in self.crop.specifications.filter(is_default=True).exclude(pk=self.pk):
                other.is_default, other.revision = False, other.revision + 1
                other.save()
        Lot.objects.filter(crop=self.crop_id).invalidate_verdicts()


class SpecificationVersion(models.Model):
    class Rounding(models.TextChoices):
        HALF_UP = ROUND_HALF_UP, _("half up (0.25 gives 0.3)")
        HALF_EVEN = ROUND_HALF_EVEN, _("half to even (0.25 gives 0.2)")
        DOWN = ROUND_DOWN, _("down (0.29 gives 0.2)")

    specification = models.ForeignKey(Specification, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField(editable=False)
    effective_from = models.DateField(
        _("effective from"), help_text=_("For lots received on or after this day.")
    )
    rounding = models.CharField(_("rounding"), max_length=20, choices=Rounding, default=Rounding.HALF_UP)
    least_kernels = models.PositiveIntegerField(
        _("minimum portion (kernels)"),
        null=True,
        blank=True,
        help_text=_("A scanned or counted sample needs at least this many kernels."),
    )
    least_grams = models.PositiveIntegerField(
        _("minimum portion (g)"),
        null=True,
        blank=True,
        help_text=_("A sample that is sorted by hand and weighed needs at least this mass."),
    )
    price_per_tonne = models.DecimalField(
        _("price per tonne"),
        max_digits=12,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=_("For the settlement list. It is not printed on certificates."),
    )
    notes = models.TextField(
        _("methods and notes"), blank=True, max_length=4000, help_text=_("Printed on certificates.")
    )
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["specification_id", "-number"]
        constraints = [models.UniqueConstraint(fields=["specification", "number"], name="version_number")]

    def __str__(self) -> str:
        return f"{self.specification} v{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("specification-detail", args=[self.specification_id], query={"version": self.number})

    def has_lots_to_judge(self) -> bool:
        """Whether its days include today, a later day, or that of an unsigned lot."""
        later = self.specification.versions.filter(number__gt=self.number)
        end = later.aggregate(day=models.Min("effective_from"))["day"]
        if end is None or end > max(self.effective_from, timezone.localdate()):
            return True
        judged_by_it = models.Q(standing__specification=self.specification)
        if self.specification.is_default:
            judged_by_it |= models.Q(standing__specification=None, crop=self.specification.crop_id)
        unsigned = Lot.objects.filter(judged_by_it, locked_at=None, archived=False)
        days = map(timezone.localdate, unsigned.values_list("received_at", flat=True))
        return any(self.effective_from <= day < end for day in days)


def _bound_field(name: Any) -> "models.DecimalField[Any, Decimal | None]":
    return models.DecimalField(name, max_digits=15, decimal_places=6, null=True, blank=True)


class Bounds(models.Model):
    """Values from `accept_min` to `accept_max` are accepted.

    Beyond those, a value is deducted for as far as `deduct_min` or `deduct_max`, if set, and else rejected.
    """

    accept_min = _bound_field(_("accept from"))
    accept_max = _bound_field(_("accept up to"))
    deduct_min = _bound_field(_("deduct down to"))
    deduct_max = _bound_field(_("deduct up to"))

    class Meta:
        abstract = True


class Band(NamedTuple):
    """A flat deduction for results beyond the accepted range, as far as `to`. Bands do not add up."""

    to: Decimal
    deduction_percent: Decimal


class Limit(Bounds):
    class Kind(models.TextChoices):
        ANALYTE = "analyte", _("Analyte")
        FULL = "full", _("Full grain")
        SCREENINGS = "screenings", _("Screenings")
        FRACTION = "fraction", _("Size fraction")
        MASS = "mass", _("Defect classes, by mass")
        COUNT = "count", _("Defect classes, by count")
        TRAIT = "trait", _("Trait")

    version = models.ForeignKey(SpecificationVersion, models.CASCADE, related_name="limits")
    name = models.CharField(_("name"), max_length=100, blank=True)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind, default=Kind.ANALYTE)
    analyte = models.ForeignKey(Analyte, models.PROTECT, null=True, blank=True, related_name="limits")
    fraction = models.ForeignKey(SizeFraction, models.PROTECT, null=True, blank=True, related_name="limits")
    trait = models.CharField(_("trait"), max_length=50, blank=True, default="", help_text="A trait's key.")
    classes = models.ManyToManyField(DefectClass, through="LimitClass", related_name="+")
    basis = models.CharField(_("basis"), max_length=20, choices=Analyte.Basis, blank=True)
    expected = models.CharField(
        _("must be"), max_length=100, blank=True, help_text=_("yes, no, or one of the analyte's categories.")
    )
    decimals = models.PositiveSmallIntegerField(_("decimals"), default=1, validators=[MaxValueValidator(6)])
    deduction_percent = models.DecimalField(
        _("deduction (%)"),
        max_digits=5,
        decimal_places=2,
        default=Decimal(0),
        validators=[MinValueValidator(0), MaxValueValidator(100)],
    )
    per_unit = models.BooleanField(
        _("per unit"),
        default=False,
        help_text=_("The deduction is multiplied by the distance from the accepted range."),
    )
    band_table = models.JSONField(
        default=list, editable=False, help_text="`bands` as text. The outermost ends at the deduct bound."
    )
    required = models.BooleanField(_("required"), default=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def bands(self) -> list[Band]:
        """The deduction bands, ascending. Empty if one `deduction_percent` serves the whole deduct zone."""
        return [Band(*map(Decimal, band)) for band in self.band_table]

    @bands.setter
    def bands(self, bands: list[Band]) -> None:
        self.band_table = [[f"{figure:f}" for figure in band] for band in sorted(bands)]

    def thresholds(self) -> list[Decimal]:
        """Return, ascending, every value at which the zone or the deduction band changes.

        A rounded result on a threshold belongs to the side nearer the accepted range. A deduction per unit
        varies within its zone, and adds no threshold.
        """
        bounds = (self.deduct_min, self.accept_min, self.accept_max, self.deduct_max)
        return sorted({bound for bound in bounds if bound is not None} | {band.to for band in self.bands})

    def thresholds_passed(self, value: Decimal) -> int:
        """Count the thresholds between the accepted range and `value`: negative below it, 0 inside it.

        Two rounded results with the same count are in the same zone and band.
        """
        if self.accept_max is not None and value > self.accept_max:
            return sum(self.accept_max <= threshold < value for threshold in self.thresholds())
        if self.accept_min is not None and value < self.accept_min:
            return -sum(value < threshold <= self.accept_min for threshold in self.thresholds())
        return 0

    def band_of(self, value: Decimal) -> Band | None:
        """Return the deduction band that holds `value`, if any."""
        passed = self.thresholds_passed(value)
        return next((band for band in self.bands if self.thresholds_passed(band.to) == passed), None)

    def automatic_name(self, classes: Iterable[DefectClass]) -> str:
        """Return the name of what is limited, for a limit that was given no name of its own."""
        if self.trait_spec:
            return str(_(self.trait_spec.name))
        summed = " + ".join(defect.name for defect in classes)
        return str(self.analyte or self.fraction or summed[:100] or self.get_kind_display())

    @property
    def trait_spec(self) -> Trait | None:
        return declared_traits().get(self.trait)

    @property
    def unit(self) -> str:
        return subject.unit if (subject := self.analyte or self.trait_spec) else "%"

    @property
    def sums_classes(self) -> bool:
        """Whether the limit applies to the sum of some defect classes."""
        return self.kind in (self.Kind.MASS, self.Kind.COUNT)

    @property
    def class_ids(self) -> list[int]:
        return sorted(defect.pk for defect in self.classes.all())

    @property
    def factor(self) -> str:
        """A key for what is measured, which is the same in every specification and version."""
        if self.analyte:
            return self.analyte.key + (f":{self.basis}" if self.basis != self.analyte.basis else "")
        if self.trait:
            return f"{self.kind}:{self.trait}"
        if self.sums_classes:
            return f"{self.kind}:{'+'.join(map(str, self.class_ids))}"
        return f"sieve:{self.fraction_id or self.kind}"


class LimitClass(models.Model):
    """An explicit through model, so that a defect class used by a limit is archived, never deleted."""

    limit = models.ForeignKey(Limit, models.CASCADE, related_name="+")
    defect_class = models.ForeignKey(DefectClass, models.PROTECT, related_name="limit_memberships")

    def __str__(self) -> str:
        return f"{self.limit}: {self.defect_class}"
