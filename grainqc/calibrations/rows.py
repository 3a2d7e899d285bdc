"""A report numbers its rows; the frozen dataset says which sample each was."""

from collections.abc import Iterable
from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _

from grainqc.calibrations.models import TrainingRun
from grainqc.samples.models import Sample


class Row(NamedTuple):
    """The sample behind one row of a frozen dataset."""

    name: str
    url: str = ""
    sample_id: int | None = None


def named_rows(run: TrainingRun | None, rows: Iterable[int]) -> dict[int, Row]:
    """Look up the sample of each row number in a report.

    An imported model has no run, so its rows are named by their numbers.
    """
    if not (run and run.dataset and run.dataset.row_samples):
        return {row: Row(_("Row %d") % (row + 1)) for row in rows}
    ids = {row: run.dataset.row_samples[row] for row in rows}
    codes = dict(Sample.objects.filter(pk__in=ids.values()).values_list("pk", "code"))
    samples = reverse("sample-list")  # once: reversing a thousand URLs would take 40 ms
    return {row: Row(codes[pk], f"{samples}{pk}/", pk) for row, pk in ids.items()}
