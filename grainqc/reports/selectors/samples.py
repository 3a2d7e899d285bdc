"""The figures of samples that belong to no lot, such as a breeder's plots or a flour lab's checks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from grainqc.captures.models import Capture
from grainqc.common.models import flag_word
from grainqc.reports.figure_types import SampleFigures, SampleList, SampleMean, SampleResult, SampleTotals
from grainqc.reports.periods import Period
from grainqc.reports.selectors.grouping import Coded, Sums, Values, group_rows, sum_rows
from grainqc.reports.selectors.lots import positions_in, step_column
from grainqc.reports.selectors.selection import ReportSelection
from grainqc.results.models import Prediction
from grainqc.results_table.models import Cell, Part
from grainqc.results_table.selectors.cells import cell_key
from grainqc.results_table.selectors.columns import Column, all_columns
from grainqc.results_table.services import refresh_cells
from grainqc.samples.models import Analyte, Cultivar, LabValue, Sample

REFRESH_S = 1  # a worker keeps the results up to date; a report waits only so long for the rest
SAMPLES_NAMED = 3


def sample_figures(
    selection: ReportSelection, previous: Period, last_year: Period, crops: dict[int, str]
) -> SampleFigures | None:
    """Return None if the period has no such sample."""
    samples = selection.samples_without_lot()
    if not (rows := list(samples.values_list("pk", "crop", "cultivar", "received_at"))):
        return None
    updating = refresh_cells(Part, samples, REFRESH_S)
    columns = [column for column in all_columns().values() if column.is_result and column.main]
    own_cells = Cell.objects.filter(sample=OuterRef("pk"))
    withheld = Prediction.objects.filter(sample=OuterRef("pk"), in_domain=False)
    cells = list(
        Cell.objects.filter(sample__in=samples, key__in=[column.cell_key for column in columns]).values_list(
            "sample", "key", "number", "text"
        )
    )
    return SampleFigures(
        **_totals(selection),
        previous=_totals(replace(selection, period=previous)),
        last_year=_totals(replace(selection, period=last_year)),
        updating=updating,
        without_results=_listed(
            samples.none() if updating else samples.filter(~Exists(own_cells), ~Exists(withheld))
        ),
        not_predicted=_listed(
            samples.filter(Exists(withheld), ~Exists(own_cells.filter(source="predicted")))
        ),
        predicted_otherwise=_listed(samples.filter(pk__in=_predicted_otherwise(rows, cells))),
        results=list(_results(selection.period, rows, cells, columns, crops)),
    )


def _totals(selection: ReportSelection) -> SampleTotals:
    counts = selection.samples_without_lot().aggregate(
        samples=Count("pk"),
        with_lab_values=Count("pk", filter=Q(Exists(LabValue.objects.filter(sample=OuterRef("pk"))))),
        with_scans=Count(
            "pk", filter=Q(Exists(Capture.objects.filter(sample=OuterRef("pk"), archived=False)))
        ),
        cultivars=Count("cultivar", distinct=True),
    )
    return SampleTotals(**counts)  # type: ignore[typeddict-item]


def _listed(samples: QuerySet[Sample]) -> SampleList:
    found = list(samples.order_by("received_at", "pk").values_list("pk", "code"))
    return SampleList(
        samples=len(found), oldest=[{"id": pk, "code": code} for pk, code in found[:SAMPLES_NAMED]]
    )


def _predicted_otherwise(rows: list[Any], cells: list[Any]) -> list[int]:
    """Return the samples whose predicted category, such as a flour's type, is not the stated one."""
    texts = {(sample, key): text.casefold() for sample, key, _number, text in cells if text}
    types = {pk: kind.strip().casefold() for pk, kind in Cultivar.objects.values_list("id", "type")}
    found = []
    for analyte in Analyte.objects.filter(kind=Analyte.Kind.CATEGORY):
        entered_key, predicted_key = (
            cell_key("analyte", analyte.key, predicted) for predicted in (False, True)
        )
        for sample, _crop, cultivar, _received in rows:
            stated = texts.get((sample, entered_key)) or (analyte.from_cultivar and types.get(cultivar))
            if stated and texts.get((sample, predicted_key), stated) != stated:
                found.append(sample)
    return found


def _results(
    period: Period, rows: list[Any], cells: list[Any], columns: list[Column], crops: dict[int, str]
) -> Iterator[SampleResult]:
    """Yield each result's means for each crop. A category's is the percent of samples that have it."""
    ids, crop_ids, cultivar_ids, received = zip(*rows, strict=True)
    steps = step_column(period, np.array([moment.timestamp() for moment in received]))
    labels = {"step": steps, "crop": Coded.of(crop_ids), "cultivar": Coded.of(cultivar_ids)}
    names = dict(Cultivar.objects.values_list("id", "name"))
    by_key = defaultdict(list)
    for cell in cells:
        by_key[cell[1]].append(cell)
    for column in (column for column in columns if column.cell_key in by_key):
        owners, _keys, numbers, texts = zip(*by_key[column.cell_key], strict=True)
        places = positions_in(np.array(ids), np.array(owners))
        categories = [""] if column.is_number else sorted(set(texts) - {flag_word(False)})
        for category in categories:
            found = 100.0 * (np.array(texts) == category) if category else np.array(numbers, float)
            values = Values(found, places, labels, np.full(len(ids), np.nan))
            known = (places >= 0) & ~np.isnan(found)
            by_cultivar = group_rows(values.sums("crop", "cultivar", only=known), "crop")
            for crop, own in group_rows(values.sums("crop", "step", only=known), "crop").items():
                by_step = {key.step: sums for key, sums in own}
                yield SampleResult(
                    crop_id=crop,
                    crop=crops[crop],
                    key=column.key,
                    name=column.label,
                    category=category or None,
                    unit="%" if category else column.unit,
                    predicted=column.predicted,
                    **_mean(sum_rows(own)),
                    steps=[_mean(by_step.get(step, Sums())) for step in steps.labels],
                    cultivars=[
                        {"cultivar_id": key.cultivar, "cultivar": names.get(key.cultivar), **_mean(sums)}
                        for key, sums in by_cultivar[crop]
                    ],
                )


def _mean(sums: Sums) -> SampleMean:
    return SampleMean(mean=sums.mean, samples=sums.lots)
