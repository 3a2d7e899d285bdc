"""The rows of the results table and its means as HTML. A template takes too long for a thousand cells."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from grainqc.common.rounding import interval_text
from grainqc.common.templatetags.formatting import EMPTY_VALUE
from grainqc.results_table.selectors.columns import Column
from grainqc.results_table.selectors.means import GroupMeans, Mean
from grainqc.results_table.selectors.rows import Row


def sample_rows(rows: Iterable[Row], columns: Sequence[Column]) -> dict[str, Any]:
    """Return the `rows` as HTML, and the `footnotes` that their small numbers refer to."""
    footnotes: dict[str, int] = {}

    def mark(note: str) -> str:
        number = note and footnotes.setdefault(note, len(footnotes) + 1)
        return format_html('<sup title="{}">{}</sup>', note, number) if note else ""

    def html(row: Row, column: Column) -> str:
        value = row.value(column)
        if column.key == "sample":
            url = reverse("sample-detail", args=[row.id])
            return format_html('<th scope="row"><a href="{}">{}</a>{}</th>', url, value, mark(row.failure))
        if value is None:
            return f'<td class="{_style(column)}">{EMPTY_VALUE}</td>'
        if column.key == "lot":
            return format_html(
                '<td class="{}"><a href="{}">{}</a></td>',
                _style(column),
                reverse("lot-detail", args=[row.lot_id]),
                value,
            )
        if not (cell := row.cells.get(column.cell_key)):
            return f'<td class="{_style(column)}">{escape(value)}</td>'
        text = escape(cell.text) if cell.number is None else column.format(cell.number)
        title = ""
        if cell.low is not None and cell.high is not None:
            interval = _("95%% interval: %s") % interval_text(cell.low, cell.high, column.decimals or 0)
            title = f' title="{escape(interval)}"'
        return f'<td class="{_style(column)}"{title}>{text}{mark(cell.note)}</td>'

    return {
        "rows": [mark_safe("".join(html(row, column) for column in columns)) for row in rows],
        "footnotes": list(footnotes),
    }


def means_rows(means: GroupMeans, groups: Iterable[str]) -> list[SafeString]:
    def html(column: Column, mean: Mean | None) -> str:
        if not mean:
            return f'<td class="figure">{EMPTY_VALUE}</td>'
        spread = "" if mean.sd is None else f"± {column.format(mean.sd, 1)}, "
        text = f"{column.format(mean.mean, 1)} <small>{spread}n = {mean.n}</small>"
        return f'<td class="{_style(column)}">{text}</td>'

    return [
        format_html(
            '<th scope="row">{}</th><td class="figure">{}</td>{}',
            group or _("Not given"),
            means.samples[group],
            mark_safe("".join(map(html, (column for column, _other in means.columns), means.row(group)))),
        )
        for group in groups
    ]


def _style(column: Column) -> str:
    styles = {
        "figure": column.is_number,
        "predicted-value": column.predicted,
        "about-sample": not column.is_result,
    }
    return " ".join(style for style, applies in styles.items() if applies)
