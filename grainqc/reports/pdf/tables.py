"""A report's tables in a PDF."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reportlab import platypus

from grainqc.common import pdf
from grainqc.reports.layout import ReportColumn, ReportTable

CELL_PT, GAP_PT = 7.5, 5


def table_flowables(table: ReportTable) -> Iterator[platypus.Flowable]:
    """Yield the table, split into several if it is wider than the page. Each repeats the leading names."""
    columns = [
        _typeset_column(column, values, bool(table.total))
        for column, *values in zip(table.columns, *table.values(), strict=True)
    ]
    names = next(at for at, column in enumerate(table.columns) if column.decimals is not None)
    parts = [columns[:names]]
    for column in columns[names:]:
        if sum(other.min_width for other in parts[-1]) + column.min_width > pdf.WIDTH:
            parts.append(columns[:names])
        parts[-1].append(column)
    for part in parts:
        spare, total_stretch = pdf.WIDTH - sum(c.min_width for c in part), sum(c.stretch for c in part)
        widths = [column.min_width + spare * column.stretch / total_stretch for column in part]
        drawn: Any = pdf.pdf_table([], zip(*(column.cells for column in part), strict=True), widths)
        drawn.repeatRows, drawn.spaceAfter = 1, 6
        drawn.setStyle(
            [
                ("LEFTPADDING", (1, 0), (-1, -1), GAP_PT),
                ("RIGHTPADDING", (0, 0), (-1, -1), 0),
                ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            ]
        )
        yield drawn


class _TypesetColumn(NamedTuple):
    cells: list[platypus.Paragraph]
    min_width: float  # in points; wide enough to break no ordinary word
    stretch: float  # its weight when spare width is shared out


def _typeset_column(column: ReportColumn, values: list[Any], has_total: bool) -> _TypesetColumn:
    right, texts = column.decimals is not None, [column.format_value(value) for value in values]
    if has_total and values[-1] is None:
        texts[-1] = ""
    # A paragraph would not break a heading at its hyphen.
    cells = [
        pdf.pdf_text(column.heading.replace("-", "-\n"), CELL_PT - 0.5, bold=True, muted=True, right=right)
    ]
    cells += [
        pdf.pdf_text(text, CELL_PT, bold=has_total and row == len(texts), right=right)
        for row, text in enumerate(texts, 1)
    ]
    widest_word = min(max(cell.minWidth() for cell in cells), 90)
    unwrapped = 0.55 * CELL_PT * min(max(map(len, texts), default=0), 70)
    min_width = widest_word if right else max(widest_word, min(unwrapped, 50))
    return _TypesetColumn(cells, min_width + GAP_PT + 0.5, max(0, unwrapped - min_width) + 2)


def shortened(text: str, length: int) -> str:
    """Cut a long name. The workbook and the detailed tables give names in full."""
    return text if len(text) <= length else f"{text[: length - 1]}…"
