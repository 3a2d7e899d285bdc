"""Attributes: what the lab notes about its samples, such as a trial's site, year, block and treatment."""

from typing import Any, Self

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.caseless import fold
from grainqc.common.models import Record, case_insensitive_unique

MAX_ATTRIBUTE_LENGTH = 100
# A sample's own columns in the results table.
RESERVED_KEYS = ("sample", "crop", "cultivar", "lot", "supplier", "crop_year", "group", "received")


class Attribute(Record):
    """The definition of an attribute. Each sample holds its own texts, by key, in `Sample.attributes`."""

    name = models.CharField(_("name"), max_length=100)
    key = models.SlugField(
        _("key"),
        validators=[RegexValidator(r"^[A-Za-z]", _("Start the key with a letter."))],
        help_text=_("Its name in exports and in the API, such as site."),
    )

    history = HistoricalRecords()
    fixed_once_used = ("key",)

    class Meta:
        ordering = ["id"]
        constraints = [
            case_insensitive_unique("key", name="attribute_key"),
            case_insensitive_unique("name", name="attribute_name"),
        ]
        verbose_name = _("attribute")
        verbose_name_plural = _("attributes")

    def __str__(self) -> str:
        return self.name

    def text(self, path: str = "attributes") -> Cast:
        """Return a query expression for a sample's text of this attribute. It is null if there is none."""
        return Cast(KeyTextTransform(self.key, path), models.TextField())

    def guard(self, stored: Self | None) -> None:
        analytes = apps.get_model("samples.Analyte").objects.filter(key__iexact=self.key)
        if fold(self.key) in RESERVED_KEYS or analytes.exists():
            raise ValidationError({"key": _("Another column of the results table has this key.")})

    def in_use(self) -> bool:
        key = Attribute.objects.get(pk=self.pk).key
        return apps.get_model("samples.Sample").objects.filter(attributes__has_key=key).exists()


def clean_attributes(given: Any) -> dict[str, str]:
    """Return a sample's attributes as trimmed texts by key, without the blank ones."""
    if not isinstance(given, dict):
        raise ValidationError({"attributes": _("Give each attribute's key and its text.")})
    known = set(Attribute.objects.values_list("key", flat=True)) if given else set()
    if unknown := given.keys() - known:
        message = _("There is no attribute “%s”. Add it under Setup first.")
        raise ValidationError({"attributes": message % min(unknown)})
    texts = {key: " ".join(str(text).split()) for key, text in sorted(given.items()) if text is not None}
    if any(len(text) > MAX_ATTRIBUTE_LENGTH or "\0" in text for text in texts.values()):
        message = _("An attribute must be plain text of at most %d characters.")
        raise ValidationError({"attributes": message % MAX_ATTRIBUTE_LENGTH})
    return {key: text for key, text in texts.items() if text}
