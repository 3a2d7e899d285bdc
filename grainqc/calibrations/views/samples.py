"""The pages that show a calibration's samples one by one: the score plot, and measured against predicted."""

from typing import Any

import django_tables2 as tables
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from grainqc.calibrations.charts import score_chart
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.predicted_values import predicted_values
from grainqc.calibrations.selectors.scores import COMPONENTS, colourings, dataset_scores
from grainqc.calibrations.selectors.validation import dataset_rows
from grainqc.common.exports import EXPORT_FORMATS, download_table
from grainqc.common.listing import ROWS_PER_PAGE
from grainqc.common.pagination import BoundedPaginator


def model_scores(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    run, template = version.origin.run, "calibrations/scores.html"
    if not (version.report["regression"] and run and run.dataset and run.dataset.row_samples):
        return render(request, template, {"version": version})

    as_measured = request.GET.get("spectra") == "measured"
    found = dataset_scores(run.dataset, scatter_corrected=not as_measured)
    samples = list(dataset_rows(run, found.rows).values())
    offered = colourings(run.dataset, found)
    components = [str(number) for number in range(1, COMPONENTS + 1)]
    if (file_format := request.GET.get("export", "")) in EXPORT_FORMATS:
        header = [_("Sample"), *(f"PC{number}" for number in components), *(one.label for one in offered)]
        columns = [*found.scores.values.T.tolist(), *(one.values for one in offered)]
        rows = zip([sample.name for sample in samples], *columns, strict=True)
        return download_table(_("%s scores") % version, file_format, header, rows)

    colouring = next((one for one in offered if one.key == request.GET.get("colour")), offered[0])
    x, y = (
        given if (given := request.GET.get(axis, "")) in components else default
        for axis, default in (("x", "1"), ("y", "2"))
    )
    context = {
        "version": version,
        "chart": score_chart(found.scores, (int(x), int(y)), samples, colouring),
        "colourings": offered,
        "colouring": colouring,
        "components": components,
        "axes": [("x", _("X axis"), x), ("y", _("Y axis"), y)],
        "as_measured": as_measured,
        "shown": len(samples),
        "total": run.dataset.rows,
    }
    return render(request, template, context)


def model_predicted_values(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    values = predicted_values(version)
    words = request.GET.get("q", "").casefold().split()
    found = [
        record for record, row in zip(values.records, values.rows(), strict=True) if _has_words(row, words)
    ]
    columns = [(key, tables.Column(heading)) for key, heading in values.headings.items()]
    columns[0] = ("sample", tables.Column(values.headings["sample"], linkify=lambda record: record["url"]))
    table = tables.Table(found, extra_columns=columns)
    tables.RequestConfig(request, paginate=False).configure(table)
    if (file_format := request.GET.get("export", "")) in EXPORT_FORMATS:
        header, rows = list(values.headings.values()), values.rows(list(table.data))
        return download_table(_("%s measured and predicted") % version, file_format, header, rows)
    table.paginator = BoundedPaginator(table.rows, ROWS_PER_PAGE)
    table.page = table.paginator.get_page(request.GET.get("page"))
    context = {"version": version, "table": table, "complete": values.complete}
    context["listing"] = {"empty": _("This model predicts classes. Only a calibration has this table.")}
    return render(request, "calibrations/predicted_values.html", context)


def _has_words(row: list[Any], words: list[str]) -> bool:
    text = " ".join(cell for cell in row if isinstance(cell, str)).casefold()
    return all(word in text for word in words)
