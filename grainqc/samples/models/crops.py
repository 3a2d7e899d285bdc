"""Crops, with their cultivars, sieves and defect classes."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.errors import ConflictError
from grainqc.common.models import Record, case_insensitive_unique

DEFAULT_CLASSES = (
    "good",
    "mould-infected",
    "halves",
    "dehulled",
    "dark ends",
    "embryo killed",
    "sprouted",
    "pest-damaged",
    "other seeds",
    "foreign matter",
    "ergot",
)
FOREIGN_CLASSES = ("other seeds", "other cereals", "foreign matter", "extraneous matter", "ergot")


class SieveSet(Record):
    name = models.CharField(_("name"), max_length=100)
    tolerance_percent = models.DecimalField(
        _("tolerance (%)"),
        max_digits=4,
        decimal_places=2,
        default=Decimal(1),
        validators=[MinValueValidator(0), MaxValueValidator(20)],
        help_text=_("How much the total of the sieve masses may differ from the test portion."),
    )

    history = HistoricalRecords()
    history_relations = ("fractions",)

    class Meta:
        ordering = ["name"]
        constraints = [case_insensitive_unique("name", name="sieve_set_name")]
        verbose_name = _("sieve set")
        verbose_name_plural = _("sieve sets")

    def __str__(self) -> str:
        return self.name


class SizeFraction(Record):
    class CountsAs(models.TextChoices):
        FULL = "full", _("Full grain")
        SCREENINGS = "screenings", _("Screenings")

    sieve_set = models.ForeignKey(
        SieveSet, models.PROTECT, related_name="fractions", verbose_name=_("sieve set")
    )
    name = models.CharField(_("name"), max_length=50)
    aperture_mm = models.DecimalField(
        _("aperture (mm)"),
        max_digits=5,
        decimal_places=2,
        validators=[MinValueValidator(0)],
        help_text=_("This fraction stays on the sieve of this size. Type 0 for the pan."),
    )
    counts_as = models.CharField(_("counts as"), max_length=20, choices=CountsAs, blank=True)

    history = HistoricalRecords()
    fixed_once_used = ("sieve_set", "aperture_mm", "counts_as", "archived")

    class Meta:
        ordering = ["sieve_set_id", "-aperture_mm"]
        constraints = [
            models.UniqueConstraint(fields=["sieve_set", "aperture_mm"], name="fraction_aperture"),
            case_insensitive_unique("name", "sieve_set", name="fraction_name"),
        ]
        verbose_name = _("size fraction")
        verbose_name_plural = _("size fractions")

    def __str__(self) -> str:
        return self.name

    def guard(self, stored: Self | None) -> None:
        from grainqc.samples.models.samples import Lot  # that module imports this one

        is_added_to_set = stored is None or self.differs_from(stored, "sieve_set")
        if is_added_to_set and self.sieve_set.fractions.filter(values__isnull=False).exists():
            raise ConflictError(
                _("Samples were weighed on “%s” without this fraction. Add a new sieve set instead.")
                % self.sieve_set
            )
        sieve_sets = [fraction.sieve_set_id for fraction in (self, stored) if fraction]
        Lot.objects.filter(samples__sieve_set__in=sieve_sets).invalidate_verdicts()


class Crop(Record):
    name = models.CharField(_("name"), max_length=100)
    sieve_set = models.ForeignKey(
        SieveSet,
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("sieve set"),
        help_text=_("Used by new samples of this crop."),
    )
    measures_chalk = models.BooleanField(
        _("measure chalk"), default=False, help_text=_("For milled rice, scanned on a dark background.")
    )

    history = HistoricalRecords()
    history_relations = ("defect_classes",)

    class Meta:
        ordering = ["name"]
        constraints = [case_insensitive_unique("name", name="crop_name")]
        verbose_name = _("crop")
        verbose_name_plural = _("crops")

    def __str__(self) -> str:
        return self.name

    def guard(self, stored: Self | None) -> None:
        if stored and self.differs_from(stored, "measures_chalk"):
            self.lot_set.all().invalidate_verdicts()

    @classmethod
    def depending_on(cls, record: Record) -> Iterable["Crop"]:
        return cls.objects.filter(sieve_set=record, archived=False) if isinstance(record, SieveSet) else ()

    def save(self, *args: Any, classes: Sequence[str] = DEFAULT_CLASSES, **kwargs: Any) -> None:
        """Save the crop. A new one gets `classes`, of which the first is the sound one."""
        new = self._state.adding
        super().save(*args, **kwargs)
        if new:  # every crop needs a sound class, and default defects are quicker to edit than to type
            for position, name in enumerate(classes, start=1):
                self.defect_classes.create(
                    name=name, position=position, is_sound=position == 1, is_foreign=name in FOREIGN_CLASSES
                )


class Cultivar(Record):
    crop = models.ForeignKey(Crop, models.PROTECT, related_name="cultivars", verbose_name=_("crop"))
    name = models.CharField(_("name"), max_length=100)
    type = models.CharField(
        _("type"),
        max_length=50,
        blank=True,
        help_text=_("Such as malting or naked. Samples of this variety get this type."),
    )
    reference_length_mm = models.FloatField(
        _("reference length (mm)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.5), MaxValueValidator(50)],
        help_text=_("The mean length of a whole kernel. It is used for a sample that is nearly all brokens."),
    )

    history = HistoricalRecords()
    fixed_once_used = ("crop",)

    class Meta:
        ordering = ["name"]
        constraints = [case_insensitive_unique("name", "crop", name="cultivar_name")]
        verbose_name = _("variety")
        verbose_name_plural = _("varieties")

    def __str__(self) -> str:
        return self.name

    def guard(self, stored: Self | None) -> None:
        if stored and self.differs_from(stored, "reference_length_mm"):
            self.crop.lot_set.all().invalidate_verdicts()


class DefectClass(Record):
    crop = models.ForeignKey(Crop, models.PROTECT, related_name="defect_classes", verbose_name=_("crop"))
    name = models.CharField(_("name"), max_length=60)
    position = models.PositiveSmallIntegerField(
        _("position"),
        default=50,
        help_text=_("Sets the order in tables, and the keyboard keys in the gallery."),
    )
    is_sound = models.BooleanField(_("sound"), default=False, editable=False)
    is_foreign = models.BooleanField(
        _("not a kernel of the crop"),
        default=False,
        help_text=_(
            "Objects with this label are left out of kernel sizes, brokens and thousand-kernel weight."
        ),
    )

    history = HistoricalRecords()
    fixed_once_used = ("crop",)

    class Meta:
        ordering = ["crop_id", "-is_sound", "position", "id"]
        constraints = [case_insensitive_unique("name", "crop", name="defect_class_name")]
        verbose_name = _("defect class")
        verbose_name_plural = _("defect classes")

    def __str__(self) -> str:
        return self.name

    def in_use(self) -> bool:
        """Also true if a model predicts this class, since an imported model may have no labels here."""
        predicted = filter(None, Crop.objects.values_list("modelversion__class_ids", flat=True))
        return super().in_use() or any(self.pk in class_ids for class_ids in predicted)

    def guard(self, stored: Self | None) -> None:
        if stored and stored.is_sound and (self.archived or self.differs_from(stored, "crop")):
            raise ConflictError(_("Each crop needs its class of sound kernels. It can only be renamed."))
        self.crop.lot_set.all().invalidate_verdicts()
