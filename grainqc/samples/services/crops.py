"""Choose the crops that the lab tests."""

from collections.abc import Sequence

from django.db import transaction

from grainqc.common.records import archive_record, save_record
from grainqc.samples.models import Crop, Lab


@transaction.atomic
def choose_crops(chosen: Sequence[Crop]) -> None:
    """Archive every other crop, which hides its classes, analytes and specifications, and restore these.

    The first becomes the lab's default crop, unless the present default is among them.
    """
    lab = Lab.objects.select_for_update().get()
    for crop in chosen:
        if crop.archived:
            crop.archived = False
            save_record(crop)
    if lab.default_crop not in chosen:
        lab.default_crop = chosen[0]
        save_record(lab)
    for crop in Crop.objects.filter(archived=False).exclude(pk__in=[crop.pk for crop in chosen]):
        archive_record(crop)
