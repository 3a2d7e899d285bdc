"""Test sets that a user chooses by a property of samples, written as "site=North"."""

from dataclasses import replace

import numpy as np
from django.db.models import Count, Exists, F, OuterRef, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.chosen_test_set import ChosenTestSet
from grainqc.calibrations.models import TrainingRun
from grainqc.calibrations.selectors.references import TrainingSet
from grainqc.captures.models import Capture
from grainqc.common.caseless import fold
from grainqc.samples.models import Sample
from grainqc.samples.selectors import active_attributes, group_names

MAX_VALUES_OFFERED = 50  # a property with more, such as a line's number, is not offered in the form


def offered_test_sets(pipeline: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Return the form's choices: each property's name, with its values among the scanned samples."""
    scanned = Exists(Capture.objects.filter(sample=OuterRef("pk"), pipeline=pipeline, archived=False))
    samples = Sample.objects.filter(scanned, archived=False)
    choices = []
    for key, (name, text) in _properties().items():
        counted = samples.annotate(text=text).exclude(text=None).values_list("text").annotate(Count("pk"))
        counts = list(counted.order_by("text")[: MAX_VALUES_OFFERED + 1])
        if 0 < len(counts) <= MAX_VALUES_OFFERED:
            values, places = group_names([value for value, _n in counts])
            totals = zip(values, np.bincount(places, [n for _value, n in counts]), strict=True)
            choices.append((name, [(f"{key}={value}", f"{name} {value} ({n:,.0f})") for value, n in totals]))
    return choices


def check_test_set(run: TrainingRun) -> None:
    """Raise `BadInputError` if the run names a test set that holds no sample of its crop."""
    if run.test:
        _find_test_samples(run, Sample.objects.filter(crop=run.crop_id, archived=False))


def with_test_set(run: TrainingRun, training_set: TrainingSet) -> TrainingSet:
    """Mark the run's test rows. Captures that are withheld from training no longer count as trained on."""
    if not run.test:
        return training_set
    title, codes = _find_test_samples(run, Sample.objects.filter(crop=run.crop_id))
    dataset = training_set.dataset
    test = ChosenTestSet(title, np.isin(dataset.names, codes))
    trained = set(dataset.names[~np.isnan(test.withhold(dataset).values).all(axis=1)])
    owners = zip(training_set.captures, training_set.extraction_ids, strict=True)
    extraction_ids = [pk for capture, pk in owners if capture.sample.code in trained]
    return replace(training_set, test=test, extraction_ids=extraction_ids)


def _properties() -> dict[str, tuple[str, Cast | F]]:
    """Return the name of each property that can choose a test set, and a sample's text of it, by key."""
    return {attribute.key: (attribute.name, attribute.text()) for attribute in active_attributes()} | {
        "crop_year": (_("Crop year"), Cast("lot__crop_year", TextField())),
        "cultivar": (_("Variety"), F("cultivar__name")),
    }


def _find_test_samples(run: TrainingRun, samples: QuerySet[Sample]) -> tuple[str, list[str]]:
    """Return the test set's title, and the codes of its samples. Letter case is ignored."""
    key, _equals, value = (part.strip() for part in run.test.partition("="))
    properties = _properties()
    if not (found := next((one for own, one in properties.items() if fold(own) == fold(key)), None)):
        message = _("Give the test set as KEY=VALUE, where KEY is one of %s.")
        raise BadInputError(message % ", ".join(properties))
    name, text = found
    rows = samples.annotate(text=text).exclude(text=None).order_by().values_list("code", "text")
    if not (codes := [code for code, own in rows if fold(own) == fold(value)]):
        words = {"crop": run.crop, "name": name, "value": value}
        raise BadInputError(_("No sample of %(crop)s has %(name)s “%(value)s”.") % words)
    return f"{name} = {value}", codes
