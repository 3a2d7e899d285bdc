"""`Record`, the base of every model that people edit, and helpers for constraints and decimal fields."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _

from grainqc.common.caseless import is_taken


class Record(models.Model):
    """The base of everything that people edit.

    Each subclass declares its `history`, and is written through `save_record`.
    """

    history: ClassVar[Any]
    # For models with too many rows for a drop-down: forms ask for this field's value instead.
    lookup_field_name: ClassVar[str | None] = None
    # Reverse relations whose changes are shown in this record's history.
    history_relations: ClassVar[tuple[str, ...]] = ()
    # Fields that identify this record where its changes are shown in a parent's history.
    history_label_fields: ClassVar[tuple[str, ...]] = ()
    # Fields whose change would alter the meaning of the records that refer to this one.
    fixed_once_used: ClassVar[tuple[str, ...]] = ()

    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    revision = models.PositiveIntegerField(default=1, editable=False)
    archived = models.BooleanField(
        _("archived"), default=False, help_text=_("Kept for the records that use it, but no longer offered.")
    )

    class Meta:
        abstract = True

    def get_absolute_url(self) -> str:
        return reverse(f"{self._meta.model_name}-detail", args=[self.pk])

    def validate_constraints(self, exclude: Any = None) -> None:
        """Check each `case_insensitive_unique` in every script, not only in those that the database folds."""
        super().validate_constraints(exclude)
        for constraint in self._meta.constraints:
            names = caseless_fields(constraint)
            if names and set(names).isdisjoint(exclude or ()) and is_taken(self, names[0], names[1:]):
                raise ValidationError(constraint.get_violation_error_message())

    def get_constraints(self) -> Any:
        """Leave out each `case_insensitive_unique`, whose own check would refuse any edit of a twin."""
        found = super().get_constraints()
        return [(model, [c for c in constraints if not caseless_fields(c)]) for model, constraints in found]

    def guard(self, stored: Self | None) -> None:
        """Raise if other records rule this write out. `stored` is the current row, or None for a new one."""

    @classmethod
    def depending_on(cls, record: "Record") -> Iterable[object]:
        """Return those of this model that would stop working if `record` were archived."""
        return ()

    def differs_from(self, stored: Self, name: str) -> bool:
        return self.serializable_value(name) != stored.serializable_value(name)

    def in_use(self) -> bool:
        """Whether any other record refers to this one."""
        referring = (relation for relation in self._meta.related_objects if relation.one_to_many)
        return any(getattr(self, str(relation.get_accessor_name())).exists() for relation in referring)


def case_insensitive_unique(field: str, *within: str, name: str) -> models.UniqueConstraint:
    return models.UniqueConstraint(
        Lower(field),
        *within,
        name=name,
        violation_error_message=_("This %(field)s is already in use.") % {"field": field},
    )


def caseless_fields(constraint: Any) -> list[str]:
    """Return the `field` and `within` of a `case_insensitive_unique`, and nothing for other constraints."""
    first, *within = getattr(constraint, "expressions", ()) or [None]
    if not isinstance(first, Lower):
        return []
    return [column.name for column in (*first.get_source_expressions(), *within)]


def lookup_field_of(model: Any) -> str | None:
    """Return the model's `lookup_field_name`, or None if it has none or is not a `Record` class."""
    return model.lookup_field_name if isinstance(model, type) and issubclass(model, Record) else None


def trim_decimal(number: Decimal) -> Decimal:
    """Return `number` with no exponent and no trailing zeros.

    The database pads decimals with zeros, and many people read 26.000 as 26 thousand.
    """
    return Decimal(f"{number.normalize():f}")


def flag_word(flag: object) -> str:
    """Return "yes" or "no", as stored and compared. `flag_label` is for display."""
    return gettext_noop("yes") if flag else gettext_noop("no")


def flag_label(flag: object) -> str:
    return gettext(flag_word(flag))
