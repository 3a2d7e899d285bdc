"""Which samples serve as the standards of a transfer, and which models a new instrument could take over."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from analysis.errors import BadInputError
from analysis.spectra.bands import match_bands
from analysis.spectra.standards import rank_standards
from grainqc.calibrations.models import (
    WANTED_STANDARDS,
    ModelVersion,
    Shift,
    TrainingRun,
    Transfer,
    lamp_changed_at,
)
from grainqc.calibrations.selectors.reference_data import instrument_captures, pool_by_sample
from grainqc.calibrations.selectors.versions import active_models, load_model, model_applies_to
from grainqc.captures.models import Capture
from grainqc.samples.models import Sample

RECENT_SAMPLES = 100  # older ones may have dried, or been thrown away
MAX_STANDARDS = 40


@dataclass(frozen=True)
class Standard:
    """A sample, and the captures of its latest upload from each instrument."""

    sample: Sample
    old: list[Capture]
    new: list[Capture]


def old_captures(transfer: Transfer) -> QuerySet[Capture]:
    """Return the scans from the instrument as it was when the model served it."""
    model = transfer.model
    captures = instrument_captures(model)
    if model.scans_from:
        captures = captures.filter(created_at__gte=model.scans_from)
    if shift := Shift.objects.filter(
        model__in=model.ancestry[1:]
    ).last():  # which the model was corrected for
        captures = captures.filter(pk__gte=shift.first_capture_id)
    for change in {transfer.changed_at, lamp_changed_at(model)} - {model.scans_from, None}:
        captures = captures.filter(created_at__lt=change)
    return captures


def new_captures(transfer: Transfer) -> QuerySet[Capture]:
    run = transfer.new_run()
    captures, since = instrument_captures(run), lamp_changed_at(run)
    return captures.filter(created_at__gte=since) if since else captures


def propose_standards(transfer: Transfer) -> list[int]:
    """Return the ids of recent samples that can take another scan, the best standards first.

    Samples that the model does not vouch for are left out.
    """
    model, captures = load_model(transfer.model), old_captures(transfer).filter(sample__locked_at=None)
    recent = list(
        dict.fromkeys(captures.order_by("-id").values_list("sample", flat=True)[: 10 * RECENT_SAMPLES])
    )
    latest = _latest_uploads(captures.filter(sample__in=recent[:RECENT_SAMPLES]))
    ids, spectra, predictions = [], [], []
    for sample, _own, features in pool_by_sample(capture for own in latest.values() for capture in own):
        with suppress(BadInputError):  # it has other wavelengths
            spectrum = match_bands(features, model.columns)
            if (predicted := model.predict(spectrum)).in_domain.all():
                ids.append(sample.pk)
                spectra.append(spectrum.values[0])
                predictions.append(predicted.values[0])
    order = rank_standards(np.array(spectra, np.float64), np.array(predictions)) if ids else []
    return [ids[place] for place in order]


def standards_of(transfer: Transfer) -> list[Standard]:
    """Return the samples that have both scans, and as many proposed ones as are still needed, by code."""
    skipped = transfer.skipped.values("pk")
    old, new = old_captures(transfer).exclude(sample__in=skipped), new_captures(transfer)
    paired = new.filter(sample__in=old.values("sample")).order_by("-id").values_list("sample", flat=True)
    ids = list(dict.fromkeys(paired[: 100 * MAX_STANDARDS]))[:MAX_STANDARDS]
    open_ids = set(
        old.filter(sample__in=transfer.proposed, sample__locked_at=None).values_list("sample", flat=True)
    )
    waiting = [pk for pk in transfer.proposed if pk in open_ids and pk not in ids]
    ids += waiting[: max(WANTED_STANDARDS - len(ids), 0)]
    on_old, on_new = (_latest_uploads(captures.filter(sample__in=ids)) for captures in (old, new))
    standards = [Standard(own[0].sample, own, on_new.get(pk, [])) for pk, own in on_old.items()]
    return sorted(standards, key=lambda standard: standard.sample.code)


def rejected_standards(run: TrainingRun, scanned: list[Standard]) -> set[Sample]:
    """Return the standards that the run left out with a note, and that have not been scanned again since."""
    if not run.dataset:
        return set()
    used = set(
        run.dataset.extractions.filter(capture__in=[one.new[0] for one in scanned]).values_list(
            "capture", flat=True
        )
    )
    return {
        one.sample
        for one in scanned
        if one.new[0].pk not in used
        and max(one.old[0].created_at, one.new[0].created_at) < run.created_at
        and any(one.sample.code in note for note in run.dataset.notes)
    }


def _latest_uploads(captures: Iterable[Capture]) -> dict[int, list[Capture]]:
    """Return each sample's latest capture, with the replicates that came in the same table."""
    by_sample = defaultdict(list)
    for capture in sorted(captures, key=lambda capture: -capture.pk):
        by_sample[capture.sample_id].append(capture)
    return {pk: [one for one in own if one.job_id == own[0].job_id] for pk, own in by_sample.items()}


@dataclass(frozen=True)
class TransferOffer:
    """An active calibration that does not suit a capture, and its transfer if one was started."""

    model: ModelVersion
    capture: Capture
    transfer: Transfer | None


def transfer_offers(sample: Sample, capture: Capture) -> list[TransferOffer]:
    """Return the calibrations for which the capture is from another instrument, or from after a new lamp."""
    active = [model for model in active_models(sample) if model.pipeline == capture.pipeline]
    started = Transfer.objects.filter(model__in=active, instrument=capture.instrument_id)
    transfers = {transfer.model_id: transfer for transfer in started}
    served = {
        key for model in active if model.instrument_id == capture.instrument_id for key in model.target_keys
    }
    offers = []
    for model in active:
        transfer = transfers.get(model.pk)
        if transfer and transfer.changed_at:
            if capture.created_at >= transfer.changed_at and model_applies_to(model, capture):
                offers.append(TransferOffer(model, capture, transfer))
        elif not served.issuperset(model.target_keys):
            offers.append(TransferOffer(model, capture, transfer))
            served.update(model.target_keys)
    return offers
