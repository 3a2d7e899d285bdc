"""Means of result columns, by one or two details of the samples, such as cultivar and site."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.results_table.selectors.columns import Column
from grainqc.results_table.selectors.rows import column_numbers, detail_values
from grainqc.samples.models import Sample
from grainqc.samples.selectors import group_names

MAX_GROUPS_ACROSS = 100


class Mean(NamedTuple):
    n: int  # samples with a value
    mean: float
    sd: float | None  # between samples; None for a single one


@dataclass(frozen=True)
class GroupMeans:
    """A table with a row for each group of `by`, and a column for each result and group of `across`.

    A group's name is blank for the samples that lack the detail.
    """

    by: Column
    across: Column | None
    samples: dict[str, int]  # how many each row has
    columns: list[tuple[Column, str]]  # those with any value
    means: dict[tuple[str, str, str], Mean]  # by the row's group, the column's key and the group across
    simulated: set[str]  # the rows that have a simulated sample

    def row(self, group: str) -> list[Mean | None]:
        return [self.means.get((group, column.key, other)) for column, other in self.columns]


def group_means(
    samples: QuerySet[Sample], columns: Sequence[Column], by: Column, across: Column | None = None
) -> GroupMeans:
    """Return the means of the numeric `columns`. Each sample counts once, whatever its replicates."""
    for column in filter(None, (by, across)):
        if column.is_result:
            raise BadInputError(_("Samples cannot be grouped by “%s”, which is a result.") % column.label)
    details = list(detail_values(samples, [by, across or by], "simulated"))
    down, down_index = group_names([row[2] for row in details])
    others, other_index = group_names([row[3] if across else None for row in details])
    if len(others) > MAX_GROUPS_ACROSS:
        raise BadInputError(
            _("“%(name)s” has %(count)d values, which is too many for columns. Use it for the rows.")
            % {"name": across and across.name, "count": len(others)}
        )
    place_of = {
        row[0]: d * len(others) + o for row, d, o in zip(details, down_index, other_index, strict=True)
    }
    means, filled = {}, []
    for column in (column for column in columns if column.is_number):
        numbers = {pk: number for pk, number in column_numbers(samples, column).items() if pk in place_of}
        places, index = np.unique_inverse(np.array([place_of[pk] for pk in numbers], np.intp))
        values, counts = np.fromiter(numbers.values(), float), np.bincount(index)
        averages = np.bincount(index, values) / counts
        squares = np.bincount(index, (values - averages[index]) ** 2)
        for place, n, mean, square in zip(
            *(a.tolist() for a in (places, counts, averages, squares)), strict=True
        ):
            row, other = divmod(place, len(others))
            sd = (square / (n - 1)) ** 0.5 if n > 1 else None
            means[down[row], column.key, others[other]] = Mean(n, mean, sd)
        filled += [(column, others[other]) for other in np.unique(places % max(len(others), 1))]
    sizes = np.bincount(np.array(down_index, np.intp)).tolist()
    simulated = {down[place] for row, place in zip(details, down_index, strict=True) if row[1]}
    return GroupMeans(by, across, dict(zip(down, sizes, strict=True)), filled, means, simulated)
