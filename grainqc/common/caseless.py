"""Codes and names that are the same in any letter case, in any script and on either database.

SQLite folds only ASCII, and PostgreSQL only what its locale knows, so the folding is done here.
Records that were stored before this rule may differ only in case. Such twins are kept.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from django.db import connection, models
from django.utils.translation import gettext as _

from analysis.errors import BadInputError

Named = TypeVar("Named", bound=models.Model)


def fold(text: str) -> str:
    """Return the form in which codes are compared. Turkish pairs I with ı, and İ with i, so all are i."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFD", text).casefold()
    return unicodedata.normalize("NFC", folded.replace("ı", "i").replace("i\u0307", "i"))


class FoldedField(models.TextField):
    """A unique, folded copy of the field `source`. It is null in a record that has an older twin."""

    def __init__(self, source: str) -> None:
        self.source = source
        super().__init__(unique=True, null=True, blank=True, editable=False)

    def deconstruct(self) -> Any:
        name, path, _args, _options = super().deconstruct()
        return name, path, [self.source], {}

    def pre_save(self, model_instance: models.Model, add: bool) -> str | None:
        folded = fold(getattr(model_instance, self.source))
        may_be_twin = not add and getattr(model_instance, self.attname) is None
        if not (may_be_twin and self.model._base_manager.filter(**{self.attname: folded}).exists()):
            setattr(model_instance, self.attname, folded)
        return getattr(model_instance, self.attname)


def candidates(field: str, texts: Iterable[str]) -> models.Q:
    """Return a filter for the records whose `field` may be one of `texts`: those that are, and all twins."""
    return models.Q(**{f"folded_{field}__in": set(map(fold, texts))}) | models.Q(**{f"folded_{field}": None})


class CaselessIndex(Generic[Named]):
    """Finds records by a field in any letter case. Of twins, only the exact spelling finds one."""

    def __init__(self, field: str, records: Iterable[Named] = ()) -> None:
        self._field = field
        self._spellings: dict[str, dict[str, Named]] = defaultdict(dict)
        for record in records:
            self.add(record)

    def add(self, record: Named) -> None:
        text = getattr(record, self._field)
        self._spellings[fold(text)].setdefault(text, record)

    def matches(self, text: str) -> list[Named]:
        """Return the record that is spelt exactly so, or else all those in another case."""
        spellings = self._spellings.get(fold(text), {})
        return [spellings[text]] if text in spellings else list(spellings.values())

    def get(self, text: str) -> Named | None:
        """Return the one match, or None. Raise `BadInputError` if there are several."""
        found = self.matches(text)
        if len(found) > 1:
            names = {"text": text, "twins": ", ".join(sorted(self._spellings[fold(text)]))}
            raise BadInputError(_("“%(text)s” matches several records (%(twins)s). Type it exactly.") % names)
        return found[0] if found else None

    def __iter__(self) -> Iterator[Named]:
        return (record for spellings in self._spellings.values() for record in spellings.values())

    def key(self, text: str) -> str:
        """Return a key that all the spellings of one record share, whether or not it is stored."""
        folded = fold(text)
        return text if len(self._spellings.get(folded, ())) > 1 else folded


def find_caseless(records: models.QuerySet[Named], field: str, text: str) -> list[Named]:
    """Return the record whose `field` is exactly `text`, or else all those that have it in another case."""
    return CaselessIndex(field, records.filter(candidates(field, [text]))).matches(text)


def is_taken(record: models.Model, field: str, within: Iterable[str] = ()) -> bool:
    """Whether the record would newly share `field`, in any case, with one that has the same `within`."""
    text = getattr(record, field)
    peers = type(record)._base_manager.filter(**{name: record.serializable_value(name) for name in within})
    if hasattr(record, f"folded_{field}"):
        peers = peers.filter(candidates(field, [text]))
    same = {pk: other for pk, other in peers.order_by().values_list("pk", field) if fold(other) == fold(text)}
    stored = same.pop(record.pk, None)
    return bool(same) and stored != text


def fill_folded_field(model: type[models.Model], field: str) -> None:
    """Give stored rows their folded copies, in a migration. Of twins, the oldest gets it."""
    oldest = {fold(text): pk for pk, text in model._base_manager.order_by("-pk").values_list("pk", field)}
    sql = f"UPDATE {model._meta.db_table} SET folded_{field} = %s WHERE id = %s"
    with connection.cursor() as cursor:
        cursor.executemany(sql, list(oldest.items()))
