"""Store the labels that a person gives while reviewing a sample's objects."""

from collections.abc import Sequence
from dataclasses import replace

from grainqc.accounts.models import User
from grainqc.captures.models import Label
from grainqc.captures.services.labels import LabelEdit, set_labels
from grainqc.results.selectors.objects import ObjectFilter, ObjectSelection, SampleObjects, select_objects
from grainqc.samples.models import Sample


def record_review(sample: Sample, marks: Sequence[LabelEdit], by: User) -> None:
    """Store a reviewer's labels.

    A label is stored as an audit only if the client says that it was given blind, and the object really is an
    audit pick.
    """
    picked = set()
    if any(mark.origin == Label.Origin.AUDIT for mark in marks):
        offered = select_objects(SampleObjects(sample), ObjectSelection(ObjectFilter.REVIEW))
        picked = {(found["extraction"], found["row"]) for found in offered if found["audit"]}
    targeted = Label.Origin.REVIEW
    set_labels(
        sample, [m if (m.extraction, m.row) in picked else replace(m, origin=targeted) for m in marks], by
    )
