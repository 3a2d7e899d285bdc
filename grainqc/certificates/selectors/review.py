"""The review of a sample's kernels, as far as its verdict needs it."""

from collections.abc import Sequence

from grainqc.certificates.models import Zone
from grainqc.certificates.selectors.judging import Judgement, review_question
from grainqc.certificates.selectors.verdicts import sample_judgement
from grainqc.results.selectors.objects import SampleObjects
from grainqc.results.selectors.review import SampleReview
from grainqc.samples.models import Sample


def sample_review(sample: Sample, settle: Sequence[int] = ()) -> SampleReview:
    """Return the sample's review. With `settle`, only limits on those classes set its order."""
    judgement = None if sample.locked_at else sample_judgement(sample)
    return judgement_review(judgement, settle) if judgement else SampleReview(SampleObjects(sample))


def judgement_review(judgement: Judgement, settle: Sequence[int] = ()) -> SampleReview:
    """Return the review for a judgement's limits. Nothing is left once any limit rejects the sample."""
    objects, rounding = judgement.readings.objects, judgement.version.rounding
    lines = [
        line
        for line in judgement.lines
        if line.limit.sums_classes and (not settle or set(settle) & set(line.limit.class_ids))
    ]
    if lines and judgement.zone == Zone.REJECT:
        return SampleReview(objects, [])
    questions = [
        review_question(line, rounding)
        for line in lines
        if line.result.zone and (line.reading.scanned or line.reading.awaits_look)
    ]
    is_judged = questions or (lines and all(line.result.zone != Zone.INCOMPLETE for line in lines))
    return SampleReview(objects, questions if is_judged else None)
