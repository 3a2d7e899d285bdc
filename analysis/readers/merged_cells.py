"""Give merged cells their meaning: a heading covers its columns, and a value covers its rows."""

import re
from collections import Counter
from collections.abc import Sequence

from analysis.readers.cells import Cell, cell_text
from analysis.readers.number_parsing import is_number
from analysis.readers.workbooks.markup import Merge

REPLICATE = re.compile(r"(?:rep|replicate|run|r|no|#)?[. ]*(\d\d?|[a-d]|i{1,3}|iv)", re.IGNORECASE)
REPLICATE_NUMBERS = {"a": 1, "b": 2, "c": 3, "d": 4, "i": 1, "ii": 2, "iii": 3, "iv": 4}
UNIT_OR_BASIS = re.compile(
    r"\(.*\)|\[.*\]|%.*|[mk]?g(?:/.+)?|ppm|as[- ]is|[dw]\.?[bm]\.?|(?:dry|wet)(?: basis| matter)?",
    re.IGNORECASE,
)


def fill_down(rows: list[list[Cell]], merges: Sequence[Merge], first_row: int) -> None:
    """From `first_row` on, repeat each merged value in its rows. One merged across columns counts once."""
    for top, left, bottom, right in merges:
        if top >= first_row:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] + [""] * (len(row[left : right + 1]) - 1)


def spread_across(row: list[Cell], index: int, merges: Sequence[Merge]) -> list[Cell]:
    """Return the row with each merged cell repeated in its columns, unless the row is only a title."""
    if sum(bool(cell_text(cell)) for cell in row) == 1 and cell_text(row[0]):
        return row
    spread = list(row)
    for top, left, _, right in merges:
        if top == index:
            spread[left : right + 1] = [row[left]] * len(row[left : right + 1])
    return spread


def has_subheadings(rows: list[list[Cell]], index: int, merges: Sequence[Merge]) -> bool:
    """Whether the merged cells of row `index` show that it and the next row are the headings together."""
    own = [merge for merge in merges if merge.top == index and cell_text(rows[index][merge.left])]
    if not own or index + 2 >= len(rows):
        return False
    upper, lower = (list(map(cell_text, row)) for row in rows[index : index + 2])
    first = next(column for column, texts in enumerate(zip(upper, lower, strict=True)) if any(texts))
    if upper[first] and sum(map(bool, upper)) == 1:  # a title
        return False
    if any(merge.bottom > index for merge in own):
        return True
    if not all(all(lower[merge.left : merge.right + 1]) for merge in own):
        return False
    numbers = [text for text in lower if is_number(text)]
    if upper[first] and lower[first]:
        return any(merge.left == first for merge in own) and not numbers
    counts_replicates = all(lower[merge.left] == "1" for merge in own if is_number(lower[merge.left]))
    return counts_replicates and all(map(REPLICATE.fullmatch, numbers))


def join_headings(upper: list[Cell], lower: list[Cell]) -> list[Cell]:
    """Make one row of headings from two. `upper` has been spread across its merged cells."""
    pairs = list(zip(map(cell_text, upper), map(cell_text, lower), strict=True))
    widths = Counter(above for above, _ in pairs)
    groups = Counter(below for _, below in set(pairs))
    not_replicated = {above for above, below in pairs if not REPLICATE.fullmatch(below)}
    lower_is_whole = all(below for above, below in pairs if above)
    headings: list[Cell] = []
    for above, below in pairs:
        if not above or not below or above == below:
            headings.append(above or below)
        elif above not in not_replicated and (found := REPLICATE.fullmatch(below)):
            headings.append(f"{above} {REPLICATE_NUMBERS.get(found[1].lower(), found[1].lstrip('0'))}")
        elif is_number(below):  # a wavelength
            headings.append(below)
        elif (widths[above] == 1 and not lower_is_whole) or UNIT_OR_BASIS.fullmatch(below):
            headings.append(f"{above} ({below.strip('()[]')})")
        elif groups[below] > 1 or UNIT_OR_BASIS.fullmatch(above):
            headings.append(f"{below} ({above.strip('()[]')})")
        else:  # “Milling” over “BRR” and “HRR”
            headings.append(below)
    return headings
