"""Group rows and add them up, with NumPy. Every figure of a report is made from these sums."""

from collections import defaultdict, namedtuple
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MEAN_DIGITS = 9  # later ones depend on the order in which the lots were added


class Coded(NamedTuple):
    """A column of few distinct values. Row i holds `labels[codes[i]]`."""

    codes: NDArray[np.intp]
    labels: Sequence[Any]

    @classmethod
    def of(cls, values: Iterable[Hashable]) -> "Coded":
        values = list(values)
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
        return cls(np.fromiter(map(codes.__getitem__, values), np.intp, len(values)), list(codes))

    @classmethod
    def of_ids(cls, ids: NDArray[np.integer]) -> "Coded":
        """Code records' ids. An id of 0 is labelled None."""
        distinct, codes = np.unique(ids, return_inverse=True)
        return cls(codes, [pk or None for pk in distinct.tolist()])

    def take(self, rows: NDArray[Any]) -> "Coded":
        return Coded(self.codes[rows], self.labels)

    def relabel(self, label_of: Callable[[Any], Hashable]) -> "Coded":
        """Return the column with new labels. Rows whose new labels are equal get one code."""
        return Coded.of(map(label_of, self.labels)).take(self.codes)

    def where(self, test: Callable[[Any], object]) -> NDArray[np.bool_]:
        """Return whether each row's label passes the test."""
        return np.array([bool(test(label)) for label in self.labels], bool)[self.codes]


class Sums(NamedTuple):
    """Counts and sums over a group of lots, each of which has one value."""

    lots: int = 0
    with_tonnage: int = 0
    tonnes: float = 0
    weighted: float = 0  # Σ value × tonnes
    unweighted: float = 0  # Σ value

    @property
    def mean(self) -> float | None:
        """The mean weighted by tonnage, or the plain mean if no lot has a tonnage."""
        if not self.lots:
            return None
        return round(self.weighted / self.tonnes if self.tonnes else self.unweighted / self.lots, MEAN_DIGITS)


SumRow = tuple[Any, Sums]  # a named tuple of the group's labels, and the group's sums


@dataclass(frozen=True)
class Values:
    """Values of lots, such as their results. Each has a label of its own, and those of its lot."""

    values: NDArray[np.float64]
    lot_rows: NDArray[np.intp]  # for each value, its lot's row in `lot_columns` and `lot_tonnes`
    lot_columns: Mapping[str, Coded]
    lot_tonnes: NDArray[np.float64]  # NaN for a lot without a weight

    def sums(self, *lot_labels: str, only: NDArray[np.bool_] | None = None, **own: Coded) -> list[SumRow]:
        """Return the sums for each combination of labels that occurs. `only` selects among the values."""
        chosen: Any = slice(None) if only is None else np.flatnonzero(only)
        values, rows = self.values[chosen], self.lot_rows[chosen]
        if not len(values):
            return []
        columns = {name: self.lot_columns[name].take(rows) for name in lot_labels}
        columns |= {name: column.take(chosen) for name, column in own.items()}
        shape = [len(column.labels) for column in columns.values()]
        cells = np.ravel_multi_index([column.codes for column in columns.values()], shape)
        # Numbering the cells in use through a table is several times faster than sorting them.
        table = np.bincount(cells)
        in_use = np.flatnonzero(table)
        counts = table[in_use]
        table[in_use] = np.arange(len(in_use))
        groups, tonnes = table[cells], np.nan_to_num(self.lot_tonnes)[rows]
        weighed = np.bincount(groups, ~np.isnan(self.lot_tonnes)[rows]).astype(int)
        totals = [counts, weighed, *(np.bincount(groups, term) for term in (tonnes, values * tonnes, values))]
        labels = [
            [column.labels[code] for code in codes.tolist()]
            for column, codes in zip(columns.values(), np.unravel_index(in_use, shape), strict=True)
        ]
        keys = map(_key_type(*columns), *labels)
        return list(zip(keys, map(Sums, *(total.tolist() for total in totals)), strict=True))


@cache
def _key_type(*names: str) -> Any:
    return namedtuple("Key", names)


def sum_rows(rows: Iterable[SumRow]) -> Sums:
    return Sums(*map(sum, zip(*[sums for _key, sums in rows], strict=True)))


def group_rows(rows: Iterable[SumRow], *names: str) -> dict[Any, list[SumRow]]:
    """Group rows by one field of their keys, or by a tuple of several."""
    part, groups = attrgetter(*names), defaultdict(list)
    for row in rows:
        groups[part(row[0])].append(row)
    return groups


def sum_rows_by(rows: Iterable[SumRow], *names: str) -> dict[Any, Sums]:
    return {key: sum_rows(group) for key, group in group_rows(rows, *names).items()}
