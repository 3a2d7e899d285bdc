"""Transfer a calibration: propose the standards, then refit it for the new instrument as a candidate."""

from dataclasses import replace
from datetime import datetime

import numpy as np
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.pipeline import Lazy
from analysis.spectra.standards import MIN_STANDARDS, Standards
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion, TrainingRun, Transfer
from grainqc.calibrations.selectors.references.lab_values import with_current_values
from grainqc.calibrations.selectors.transfers import Standard, propose_standards, standards_of
from grainqc.calibrations.selectors.versions import load_model
from grainqc.calibrations.services.registry import lock_versions
from grainqc.calibrations.services.training import TrainedModel, TrainingResult, store_training_run
from grainqc.captures.models import Instrument
from grainqc.captures.selectors import check_instrument, model_inputs
from grainqc.common.errors import ConflictError
from grainqc.common.storage import store_output
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.samples.models import Lab, Sample

# The web process should not load scikit-learn.
prepare_transfer = Lazy("analysis.spectra.transfer:prepare_transfer")
train_transferred = Lazy("analysis.spectra.transfer:train_transferred")
copy_corrections = Lazy("analysis.spectra.transfer:copy_corrections")


def start_transfer(
    model: ModelVersion, instrument: Instrument, changed_at: datetime | None = None
) -> Transfer:
    """Propose standards for a transfer. One that was started before is continued, with this `changed_at`."""
    _check_request(model, instrument, changed_at)
    proposed = propose_standards(Transfer(model=model, instrument=instrument, changed_at=changed_at))
    with transaction.atomic():
        lock_versions(model)
        transfer, _created = Transfer.objects.get_or_create(model=model, instrument=instrument)
        if not transfer.proposed or transfer.changed_at != changed_at:
            transfer.changed_at, transfer.proposed = changed_at, proposed
            transfer.save()
    return transfer


def _check_request(model: ModelVersion, instrument: Instrument, changed_at: datetime | None) -> None:
    if not model.report["regression"]:
        raise BadInputError(_("%s is not a calibration on spectra, so it cannot be transferred.") % model)
    if not model.origin.run:
        raise BadInputError(
            _(
                "%s was imported, so its training spectra are not here. Run “grainqc fit --standards” on the "
                "table that it was trained on, and import the result."
            )
            % model
        )
    if model.simulated and not Lab.current().simulated:
        raise BadInputError(_("This model was trained on simulated data."))
    check_instrument(instrument, model.pipeline)
    if instrument.archived:
        raise BadInputError(_("%s is archived. Restore it first.") % instrument)
    if instrument != model.instrument:
        if changed_at:
            raise BadInputError(_("For another instrument, leave the time of the lamp change empty."))
    elif not changed_at:
        message = _(
            "This calibration is already for %s. "
            "Enter when its lamp was changed, or choose another instrument."
        )
        raise BadInputError(message % instrument)
    elif changed_at > timezone.now():
        raise BadInputError(_("That time is in the future. Start the transfer after the lamp is changed."))
    elif model.scans_from and changed_at <= model.scans_from:
        raise BadInputError(_("%s is already for a later lamp. Check the time.") % model)


def skip_standard(transfer: Transfer, sample: Sample) -> None:
    transfer.skipped.add(sample)


def restore_standard(transfer: Transfer, sample: Sample) -> None:
    transfer.skipped.remove(sample)


@transaction.atomic
def request_candidate(transfer: Transfer, by: User) -> TrainingRun:
    """Queue the run that makes the candidate, or return the one that is under way."""
    lock_versions(transfer.model)
    if under_way := transfer.runs.filter(job__status__in=Job.UNFINISHED).first():
        return under_way
    _scanned_standards(transfer)
    return save_and_enqueue(transfer.new_run(), Task.TRAIN, by)


def _scanned_standards(transfer: Transfer) -> list[Standard]:
    scanned = [standard for standard in standards_of(transfer) if standard.new]
    if len(scanned) < MIN_STANDARDS:
        words = {"found": len(scanned), "needed": MIN_STANDARDS, "instrument": transfer.instrument}
        raise ConflictError(
            _("%(found)d standards are scanned on %(instrument)s. A transfer needs at least %(needed)d.")
            % words
        )
    return scanned


def transfer_model(attempt: JobRun) -> None:
    """The job of a transfer's run: refit the model on its own spectra, with today's lab values."""
    run: TrainingRun = attempt.job.subject
    assert run.transfer
    source = run.transfer.model
    attempt.progress(0, "Checking the standards")
    training_set = with_current_values(source.origin)
    standards, notes = _read_standards(run, scanned := _scanned_standards(run.transfer))
    prepared = prepare_transfer(training_set.dataset, standards)
    earlier = source.report.get("transfer")
    model = train_transferred(prepared, run.recipes[0], run.options, run.seed, attempt.progress, earlier)
    if source != source.origin:
        model = copy_corrections(model, load_model(source.origin), load_model(source))

    captures = [one for standard in scanned if standard.sample.code in prepared.names for one in standard.new]
    moved = replace(
        training_set,
        dataset=prepared.dataset,
        captures=captures,
        extraction_ids=training_set.extraction_ids + [capture.extraction_id or 0 for capture in captures],
        notes=[*notes, *prepared.rejected.values()],
    )
    trained = TrainedModel(model, store_output(model.save))
    result = TrainingResult([trained], [], store_output(moved.dataset.save), model.dataset_digest)
    with attempt.commit():
        store_training_run(run, moved, result)


def _read_standards(run: TrainingRun, scanned: list[Standard]) -> tuple[Standards, list[str]]:
    """Return the standards' spectra, and a note for each whose wavelengths differ from the others'."""
    old, new = (
        run.pipeline_spec.align_features([model_inputs(captures) for captures in side])
        for side in zip(*((standard.old, standard.new) for standard in scanned), strict=True)
    )
    names = [standard.sample.code for standard in scanned]
    pairs = {name: (one, other) for name, one, other in zip(names, old, new, strict=True) if one and other}
    note = _("Standard %s was left out: it was scanned at other wavelengths than the rest.")
    notes = [note % name for name in names if name not in pairs]
    if not pairs:
        raise BadInputError(" ".join(notes))
    return Standards(np.array(list(pairs)), *map(Features.stack, zip(*pairs.values(), strict=True))), notes
