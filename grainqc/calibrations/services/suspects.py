"""Withdraw the lab values that a calibration suspects, restore them, and train again."""

from collections import defaultdict
from copy import copy

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.suspects import Suspect, find_suspects
from grainqc.captures.selectors import check_instrument
from grainqc.common.errors import ConflictError
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.samples.models import Lot, Sample
from grainqc.samples.services.locking import lock_in_order, lot_ids_of
from grainqc.samples.services.values import ValueEntry, record_values

Entries = dict[Sample, list[ValueEntry]]


@transaction.atomic
def withdraw_suspect(version: ModelVersion, key: str, by: User) -> None:
    """Withdraw every replicate of the suspect values. A value that was corrected since training stays."""
    suspect = _lock_suspect(version, key)
    entries: Entries = defaultdict(list)
    for value in suspect.values:
        if value.sample and value.state == "unchanged":
            entries[value.sample] += [
                ValueEntry(v.analyte, None, replicate=v.replicate) for v in value.stored
            ]
    if not entries and not any(value.state == "withdrawn" for value in suspect.values):
        raise ConflictError(_("This lab value was changed after the training. Nothing was withdrawn."))
    _record(entries, by, _("Withdrawn as suspect in %s") % version)


@transaction.atomic
def restore_suspect(version: ModelVersion, key: str, by: User) -> None:
    """Put the withdrawn values back from the history. A value that was entered since then stays."""
    suspect = _lock_suspect(version, key)
    entries: Entries = defaultdict(list)
    for value in suspect.values:
        if value.sample and value.withdrawn:
            entries[value.sample] += [
                ValueEntry(old.analyte, old.instance.value, replicate=old.replicate)
                for old in value.withdrawn
            ]
    if not entries and not suspect.can_withdraw:
        raise ConflictError(_("A new lab value was entered. Nothing was restored."))
    _record(entries, by, _("Restored from the page of %s") % version)


def _lock_suspect(version: ModelVersion, key: str) -> Suspect:
    """Lock the suspect's samples, and return it as it is under that lock."""

    def find() -> Suspect:
        for suspect in find_suspects(version):
            if suspect.key == key and any(value.sample for value in suspect.values):
                return suspect
        raise BadInputError(_("This model has no such suspect lab value."))

    ids = [row.sample_id for row in find().rows if row.sample_id]
    lock_in_order(Sample, ids)
    lock_in_order(Lot, lot_ids_of(ids))
    return find()


def _record(entries: Entries, by: User, reason: str) -> None:
    for sample, own in entries.items():
        record_values(sample, own, by, reason=reason)


def train_again(version: ModelVersion, by: User) -> TrainingRun:
    """Queue a run with the recipe and all other settings of `version`, on today's data."""
    origin = version.origin
    if not origin.run:
        raise BadInputError(_("%s was not trained in this lab. Train a new model instead.") % version)
    check_instrument(origin.instrument, origin.pipeline)
    run = copy(origin.run)
    run.pk, run._state.adding = None, True
    run.recipes, run.job, run.dataset, run.refusals = [origin.recipe], None, None, []
    return save_and_enqueue(run, Task.TRAIN, by)
