"""Compute samples' cells, with the same functions as the sample's page."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from django.db import DatabaseError
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from analysis.pipeline import pipelines
from grainqc.calibrations.models import DAMAGED, ModelVersion
from grainqc.captures.models import Capture
from grainqc.common.models import flag_word
from grainqc.results.models import Prediction
from grainqc.results.selectors.contamination import contamination_rows
from grainqc.results.selectors.predictions import current_predictions, measured_captures, predictions_of
from grainqc.results.selectors.summary import SampleSummary
from grainqc.results_table.models import Part
from grainqc.samples.lab_methods import MASS_OF_RATE, sieve_result
from grainqc.samples.models import Analyte, LabValue, Sample, SizeFraction
from grainqc.samples.selectors import reference_value

CELLS_VERSION = 1  # raise it when a result is computed differently, so that all are computed again
MEASURED, PREDICTED = "measured", "predicted"
UNREADABLE = "unreadable"  # the key of a cell that stands for a failure; its number is the time

logger = logging.getLogger(__name__)


class CellValue(NamedTuple):
    """The fields of a `Cell` that hold its result."""

    key: str
    number: float | None
    text: str = ""
    low: float | None = None
    high: float | None = None
    source: str = MEASURED
    note: str = ""


# A sample's id and cells. Samples come in the order of their ids; one that is left out has no cells.
SampleCells = Iterator[tuple[int, list[CellValue]]]


def cell_key(kind: str, subject: object, predicted: bool = False) -> str:
    """Return the key of a column's cells, such as "analyte:protein". Renaming a record does not change it."""
    return f"{kind}:{subject}:{PREDICTED}" if predicted else f"{kind}:{subject}"


def compute_cells(part: Part, sample_ids: Sequence[int]) -> SampleCells:
    if part == Part.LAB:
        return _lab_cells(sample_ids)
    if part == Part.PREDICTED:
        has_any = Q(Exists(Prediction.objects.filter(sample=OuterRef("pk"), calls_sha256="")))
        return _one_by_one(sample_ids, has_any, _predicted_cells)
    keys = [key for key, pipeline in pipelines().items() if pipeline.traits or pipeline.labels_objects]
    scans = Capture.objects.filter(sample=OuterRef("pk"), pipeline__in=keys)
    sorted_by_hand = LabValue.objects.filter(sample=OuterRef("pk"), defect_class__isnull=False)
    return _one_by_one(sample_ids, Q(Exists(scans)) | Q(Exists(sorted_by_hand)), _kernel_cells)


def _lab_cells(sample_ids: Sequence[int]) -> SampleCells:
    """Yield reference values and sieve results. The number of queries does not depend on the samples."""
    analytes, fractions = Analyte.objects.in_bulk(), SizeFraction.objects.in_bulk()
    stored = LabValue.objects.filter(sample__in=sample_ids, defect_class=None)
    values_of = defaultdict(list)
    for value in stored.defer("created_at", "entered_at"):
        value.analyte = analytes[value.analyte_id]
        if value.fraction_id:
            value.fraction = fractions[value.fraction_id]
        values_of[value.sample_id].append(value)
    whole = [analyte for analyte in analytes.values() if analyte.scope == Analyte.Scope.SAMPLE]
    for sample in Sample.objects.filter(pk__in=values_of).order_by("pk").only("sieve_set"):
        values = values_of[sample.pk]
        entered = {value.analyte.key for value in values if value.fraction_id is None}
        measured = (one for one in whole if one.key in entered or MASS_OF_RATE.get(one.key) in entered)
        cells = [
            _cell(cell_key("analyte", analyte.key), result)
            for analyte in measured
            if (result := reference_value(sample, analyte, values)) is not None
        ]
        sieves = [f for f in fractions.values() if f.sieve_set_id == sample.sieve_set_id and not f.archived]
        if any(value.fraction_id for value in values) and (sieving := sieve_result(sieves, values)):
            percents = {"full": sieving.full_percent, "screenings": sieving.screenings_percent}
            percents |= {str(fraction.pk): percent for fraction, percent in sieving.percents.items()}
            cells += (_cell(cell_key("sieve", key), one) for key, one in percents.items() if one is not None)
        yield sample.pk, cells


def _cell(key: str, value: Decimal | float | str | bool) -> CellValue:
    if isinstance(value, bool):
        value = flag_word(value)
    return CellValue(key, None, value) if isinstance(value, str) else CellValue(key, float(value))


def _one_by_one(
    sample_ids: Sequence[int], has_any: Q, cells_of: Callable[[Sample], Iterator[CellValue]]
) -> SampleCells:
    samples = Sample.objects.filter(has_any, pk__in=sample_ids).select_related("crop", "cultivar")
    for sample in samples.order_by("pk"):
        try:
            cells = list(cells_of(sample))
        except DatabaseError:
            raise
        except Exception:  # one sample with a lost file must not hide all the others
            logger.exception("The results of sample %s could not be computed.", sample.pk)
            note = _("Some results could not be read. Open the sample to see why.")
            cells = [CellValue(UNREADABLE, time.time(), note=note)]
        yield sample.pk, cells


def _predicted_cells(sample: Sample) -> Iterator[CellValue]:
    """Yield each analyte's latest prediction, except withheld ones and those of a suspended model."""
    current = [
        made
        for made in current_predictions(sample, measured_captures(sample))
        if not (made.model.pipeline_spec.labels_objects or made.model.fraction_id)
    ]
    for key in dict.fromkeys(key for made in current for key in made.model.target_keys):
        answers = (
            answer
            for made in predictions_of(key, current)
            if made.model.status != ModelVersion.Status.SUSPENDED
            for answer in made.answers
            if answer["target"] == key and not answer["flag"] and answer["value"] not in (None, "")
        )
        if answer := next(answers, None):
            yield _cell(cell_key("analyte", key, predicted=True), answer["value"])._replace(
                low=answer.get("low"),
                high=answer.get("high"),
                source=PREDICTED,
                note=_("Only for comparing samples.") if answer.get("grade") == "ranking" else "",
            )


def _kernel_cells(sample: Sample) -> Iterator[CellValue]:
    """Yield the traits, and each defect class's share of the whole sample, in percent by mass."""
    summary = SampleSummary(sample)
    for key, result in summary.traits.results.items():
        if (value := result.measured.value) is not None:
            yield CellValue(cell_key("trait", key), float(value), note=result.measured.missing_reason)
    if not (table := summary.table):
        return
    cautions = {
        _("Only the examined kernels count, because a sieve mass is missing."): any(table.fractions)
        and not table.sieving,
        _("The model is suspended."): any(
            model.status == ModelVersion.Status.SUSPENDED for model in summary.models_used
        ),
    }
    rows = contamination_rows(sample, table, "mass")
    unassessed = any(row.whole_share is None for row in rows)
    for row in rows:
        if row.is_sound or not (share := row.whole_share):
            continue
        notes = cautions | {
            _("Provisional: the review is not finished."): share.provisional,
            _("By count, not by mass."): share.basis == "count",
            _("Part of the sample was not examined."): round(share.covered, 9) < 1,
            _("Some defect classes were not checked."): row.is_total and unassessed,
        }
        yield CellValue(
            cell_key("defect", "all" if row.class_id == DAMAGED else row.class_id, share.source == PREDICTED),
            100 * float(share.value),
            low=100 * float(share.low),
            high=100 * float(share.high),
            source=share.source,
            note=" ".join(note for note, applies in notes.items() if applies),
        )
