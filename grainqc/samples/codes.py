"""Finding lots and samples by their codes, whatever the case."""

import string
from collections.abc import Iterable, Iterator

from django.db.models import Func, QuerySet, Value
from django.db.models.functions import Lower, Replace

from grainqc.common.bulk import batches

ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def with_codes(records: QuerySet, codes: Iterable[str], ignoring: str = "") -> Iterator[QuerySet]:
    """Yield querysets, one per batch of codes, of the records with these codes in any letter case.

    The characters in `ignoring` are removed from the stored codes first, which costs a full table scan.
    """
    folded: Func = Lower("code")
    for character in ignoring:
        folded = Replace(folded, Value(character))
    # SQLite's LOWER handles only ASCII, so try other letters as given, in lower case and in upper case.
    spellings = {one.translate(ASCII_LOWER) for code in codes for one in (code, code.lower(), code.upper())}
    for batch in batches(sorted(spellings)):
        yield records.alias(folded=folded).filter(folded__in=batch).order_by()
