"""Find a supplier by a typed name, and the suppliers whose names nearly match it."""

import re
import unicodedata
from difflib import SequenceMatcher

from django.utils.translation import gettext as _

from grainqc.common.caseless import CaselessIndex
from grainqc.common.errors import ConflictError
from grainqc.samples.models import Supplier

FILLER_WORDS = {"and", "co", "company", "gmbh", "inc", "limited", "llc", "ltd", "plc", "the"}
MIN_SIMILARITY = 0.85  # about one slip in seven letters
MAX_SUGGESTIONS = 3


class SimilarSupplierError(ConflictError):
    """A new supplier's name nearly matches that of the known `suppliers`."""

    def __init__(self, name: str, suppliers: list[Supplier]) -> None:
        self.suppliers = suppliers
        names = {"name": name, "known": ", ".join(f"“{supplier}”" for supplier in suppliers)}
        super().__init__(
            _("“%(name)s” is nearly the same as %(known)s. Use that name, or confirm the new supplier.")
            % names
        )


class SupplierNames:
    """The lab's suppliers by name, read once."""

    def __init__(self) -> None:
        suppliers = Supplier.objects.all()
        self._by_name = CaselessIndex("name", suppliers)
        self._words = {s: _significant_words(s.name) for s in suppliers if not s.archived}

    def find(self, name: str) -> Supplier | None:
        """Return the supplier with this name, in any letter case and spacing."""
        return self._by_name.get(" ".join(name.split()))

    def similar(self, name: str) -> list[Supplier]:
        """Return the suppliers that a name may be a misspelling of, closest first. A known name has none."""
        if self.find(name) or not (words := _significant_words(name)):
            return []
        scores = {supplier: _similarity(words, known) for supplier, known in self._words.items()}
        close = [supplier for supplier, score in scores.items() if score >= MIN_SIMILARITY]
        return sorted(close, key=lambda supplier: -scores[supplier])[:MAX_SUGGESTIONS]

    def refuse_similar(self, name: str) -> None:
        """Raise `SimilarSupplierError` if the name is new, and nearly that of a known supplier."""
        if similar := self.similar(name):
            raise SimilarSupplierError(name, similar)


def _significant_words(name: str) -> list[str]:
    """Return a name's words without accents, punctuation and words such as “Ltd”."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return [word for word in re.findall(r"\d+|[^\W\d_]+", plain) if word not in FILLER_WORDS]


def _similarity(one: list[str], other: list[str]) -> float:
    """Return 0 to 1, whatever the order of the words. Names with different numbers are unalike."""
    if [word for word in one if word.isdigit()] != [word for word in other if word.isdigit()]:
        return 0
    matchers = (SequenceMatcher(None, "".join(order(one)), "".join(order(other))) for order in (list, sorted))
    return max(
        (matcher.ratio() for matcher in matchers if matcher.quick_ratio() >= MIN_SIMILARITY), default=0
    )
