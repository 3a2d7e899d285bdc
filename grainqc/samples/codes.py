"""Finding lots and samples by their codes, whatever the case."""

import string
from collections.abc import Iterable, Iterator

from django.db.models import Func, QuerySet, Value
from django.db.models.functions import Lower, Replace

from grainqc.common.bulk import batches

ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def with_codes(records: QuerySet, codes: Iterable[str], ignoring: str = "") -> Iterator[QuerySet]:
    """In batches. To drop the signs in `ignoring` from the stored codes costs a pass over the table."""
    folded: Func = Lower("code")
    for sign in ignoring:
        folded = Replace(folded, Value(sign))
    # SQLite lowers only ASCII, so other letters are tried three ways.
    spellings = {one.translate(ASCII_LOWER) for code in codes for one in (code, code.lower(), code.upper())}
    for batch in batches(sorted(spellings)):
        yield records.alias(folded=folded).filter(folded__in=batch).order_by()
