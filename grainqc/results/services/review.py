"""Store what a person finds while reviewing a sample: labels on its objects, and visual checks."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.models import Label
from grainqc.captures.services.labels import LabelEdit, set_labels
from grainqc.results.models import VisualCheck
from grainqc.results.selectors.objects import SampleObjects
from grainqc.samples.models import DefectClass, Sample
from grainqc.samples.services.locking import lock_sample


def record_review(sample: Sample, marks: Sequence[LabelEdit], by: User) -> None:
    """Store a reviewer's labels. Those on audit picks, whose predictions no page shows, are marked so."""
    picks = SampleObjects(sample).picks
    set_labels(
        sample,
        [replace(m, origin=Label.Origin.AUDIT) if (m.extraction, m.row) in picks else m for m in marks],
        by,
    )


@transaction.atomic
def record_visual_checks(sample: Sample, classes: Sequence[DefectClass], none_seen: bool, by: User) -> None:
    """Record that a person looked over the test portion and saw none of these classes, or take that back."""
    sample = lock_sample(sample.pk)
    for defect in classes:
        if defect.crop_id != sample.crop_id or defect.is_sound:
            raise BadInputError(
                _("“%(name)s” is not a defect of %(crop)s.") % {"name": defect, "crop": sample.crop}
            )
        if none_seen:
            VisualCheck.objects.get_or_create(sample=sample, defect_class=defect, defaults={"by": by})
        else:
            VisualCheck.objects.filter(sample=sample, defect_class=defect).delete()
