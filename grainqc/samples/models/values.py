"""Analytes, and the values that the lab measures for them by its own methods."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from analysis.errors import BadInputError
from grainqc.common.errors import ConflictError
from grainqc.common.models import Record, case_insensitive_unique, flag_word, trim_decimal
from grainqc.samples.models.attributes import Attribute
from grainqc.samples.models.crops import Crop, DefectClass, SizeFraction
from grainqc.samples.models.imports import SheetImport
from grainqc.samples.models.samples import Lot, Sample

TEST_PORTION, SIEVE_MASS = "test_portion", "sieve_mass"
DAMAGE_COUNT, DAMAGE_MASS = "damage_count", "damage_mass"

ParsedValue = Decimal | str | bool


class Analyte(Record):
    class Kind(models.TextChoices):
        NUMBER = "number", _("Number")
        CATEGORY = "category", _("Category")
        FLAG = "flag", _("Yes or no")

    class Basis(models.TextChoices):
        AS_IS = "as-is", _("as is")
        DRY = "dry", _("dry matter")

    class Scope(models.TextChoices):
        SAMPLE = "sample", _("The sample")
        FRACTION = "fraction", _("Each size fraction")
        CLASS = "class", _("Each defect class")

    key = models.SlugField(_("key"), help_text=_("Its name in sheets and in the API, such as moisture."))
    name = models.CharField(_("name"), max_length=100)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind, default=Kind.NUMBER)
    unit = models.CharField(_("unit"), max_length=20, blank=True)
    basis = models.CharField(_("basis"), max_length=20, choices=Basis, blank=True)
    minimum = models.FloatField(_("lowest valid value"), null=True, blank=True)
    maximum = models.FloatField(_("highest valid value"), null=True, blank=True)
    decimals = models.PositiveSmallIntegerField(_("decimals"), default=1, validators=[MaxValueValidator(6)])
    categories = models.CharField(
        _("categories"), max_length=500, blank=True, help_text=_("Separated by commas.")
    )
    from_cultivar = models.BooleanField(
        _("use the variety's type"),
        default=False,
        help_text=_("Only for a category. It is used when no value is typed."),
    )
    crop = models.ForeignKey(
        Crop,
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("crop"),
        help_text=_("Only samples of this crop have it. Leave it empty for all crops."),
    )
    scope = models.CharField(max_length=20, choices=Scope, default=Scope.SAMPLE, editable=False)
    built_in = models.BooleanField(
        default=False, editable=False, help_text="Calculations find it by its key."
    )

    history = HistoricalRecords()
    fixed_once_used = ("key", "kind", "unit", "basis")

    class Meta:
        ordering = ["id"]
        constraints = [case_insensitive_unique("key", name="analyte_key")]
        verbose_name = _("analyte")
        verbose_name_plural = _("analytes")

    def __str__(self) -> str:
        return self.name

    @property
    def heading(self) -> str:
        qualifiers = ", ".join(filter(None, [self.unit, self.get_basis_display()]))
        return f"{self.name} ({qualifiers})" if qualifiers else self.name

    @property
    def choice_list(self) -> list[str]:
        """The words that a value can be: yes and no, or the categories. Empty for a number."""
        return [flag_word(True), flag_word(False)] if self.kind == self.Kind.FLAG else self.category_list

    @property
    def category_list(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.categories.split(",")))))

    def clean(self) -> None:
        if self.kind == self.Kind.CATEGORY and len(self.category_list) < 2:
            raise ValidationError({"categories": _("Name at least two, separated by commas.")})
        if self.from_cultivar and self.kind != self.Kind.CATEGORY:
            raise ValidationError({"from_cultivar": _("This is only possible for a category.")})
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValidationError({"maximum": _("This is below the lowest valid value.")})

    def in_use(self) -> bool:
        """Also true if a model predicts it: models name it by key, and may have no lab values here."""
        key = Analyte.objects.get(pk=self.pk).key
        predicted = filter(None, Crop.objects.values_list("modelversion__targets", flat=True))
        return super().in_use() or any(key in targets.split(",") for targets in predicted)

    def guard(self, stored: Self | None) -> None:
        relied_on = ("key", "kind", "unit", "archived")
        if self.built_in and stored and any(self.differs_from(stored, name) for name in relied_on):
            raise ConflictError(
                _("Calculations rely on “%s”, so its key, kind and unit cannot change.") % self
            )
        if Attribute.objects.filter(key__iexact=self.key).exists():
            raise ValidationError({"key": _("An attribute has this key. Choose another.")})
        if stored:
            Lot.objects.all().invalidate_verdicts()


class LabValue(Record):
    """One measurement. Write it through `record_values`, which checks a sample's values together."""

    sample = models.ForeignKey(Sample, models.PROTECT, related_name="values", verbose_name=_("sample"))
    analyte = models.ForeignKey(Analyte, models.PROTECT, related_name="values", verbose_name=_("analyte"))
    fraction = models.ForeignKey(
        SizeFraction, models.PROTECT, null=True, related_name="values", verbose_name=_("fraction")
    )
    defect_class = models.ForeignKey(
        DefectClass, models.PROTECT, null=True, related_name="values", verbose_name=_("defect class")
    )
    replicate = models.PositiveSmallIntegerField(_("replicate"), default=1)
    number = models.DecimalField(_("value"), max_digits=15, decimal_places=6, null=True)
    category = models.CharField(_("category"), max_length=100, blank=True)
    flag = models.BooleanField(_("yes or no"), null=True)
    examined = models.DecimalField(_("amount examined"), max_digits=15, decimal_places=6, null=True)
    entered_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", editable=False
    )
    entered_at = models.DateTimeField(_("entered"), default=timezone.now, editable=False)
    imported_in = models.ForeignKey(
        SheetImport, models.PROTECT, null=True, related_name="values", editable=False
    )
    archived = None  # type: ignore[assignment]  # a withdrawn value remains only in the history

    history = HistoricalRecords()
    history_label_fields = ("analyte", "fraction", "defect_class")  # in its sample's history

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                "sample",
                "analyte",
                Coalesce("fraction", 0, output_field=models.BigIntegerField()),
                Coalesce("defect_class", 0, output_field=models.BigIntegerField()),
                "replicate",
                name="one_value_per_place",
            )
        ]
        indexes = [models.Index(fields=["entered_at"], name="value_by_entry")]
        verbose_name = _("lab value")
        verbose_name_plural = _("lab values")

    def __str__(self) -> str:
        return ", ".join(str(part) for part in (self.analyte, self.fraction, self.defect_class) if part)

    def get_absolute_url(self) -> str:
        return self.sample.get_absolute_url()

    @property
    def place(self) -> tuple[int, int | None, int | None, int]:
        """Its unique key within the sample: ids of analyte, fraction and defect class, and replicate."""
        return self.analyte_id, self.fraction_id, self.defect_class_id, self.replicate

    @property
    def value(self) -> ParsedValue | None:
        if self.number is not None:
            return trim_decimal(self.number)
        return self.category or self.flag


class RuleError(BadInputError):
    """Lab values that contradict each other. `values` lists them, the one most likely wrong first."""

    def __init__(self, message: str, values: Iterable[LabValue]) -> None:
        super().__init__(message)
        self.values = list(values)
