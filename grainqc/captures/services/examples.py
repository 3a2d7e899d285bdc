"""Keep labelled kernels as examples of their class."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, ExampleKernel
from grainqc.captures.selectors import measurements_of
from grainqc.common.errors import ConflictError

MAX_EXAMPLES = 4  # of one class, so that those of all classes fit in the gallery


@transaction.atomic
def keep_examples(kernels: Iterable[tuple[int, int]], by: User | None) -> None:
    """Keep all of these kernels or none. Each is given by its extraction's id and its row.

    This changes no result, so the sample may be signed.
    """
    for extraction_id, row in kernels:
        _keep_example(extraction_id, row, by)


def _keep_example(extraction_id: int, row: int, by: User | None) -> None:
    capture = Capture.objects.measured().with_labelled_objects().filter(extraction=extraction_id).first()
    if not (capture and capture.extraction):
        raise ConflictError(_("That scan was measured again or removed. Reload the page."))
    if row >= capture.extraction.object_count:
        raise BadInputError(_("This object was not measured, so it cannot be an example."))
    label = capture.labels.filter(row=row).first()
    if not (defect_class := label.defect_class if label else capture.tray_class):
        raise BadInputError(_("Only a labelled kernel can be an example. Give it a class first."))
    x, y = (label.x, label.y) if label else measurements_of(capture.extraction).positions[row].tolist()
    kept = ExampleKernel.objects.valid().filter(defect_class=defect_class)
    if kept.filter(extraction__capture=capture, x=x, y=y).exists():
        return
    if kept.count() >= MAX_EXAMPLES:
        message = _("“%(name)s” can have %(most)d examples at most. Select fewer, or remove one first.")
        raise BadInputError(message % {"name": defect_class, "most": MAX_EXAMPLES})
    fields = {"defect_class": defect_class, "x": x, "y": y, "by": by}
    ExampleKernel.objects.update_or_create(fields, extraction_id=extraction_id, row=row)
