"""Each seed's predicted values in a cube. They are indicative: a calibration learns from samples' means."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.http import FileResponse
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.versions import load_model, model_applies_to
from grainqc.captures.models import Capture
from grainqc.captures.selectors import measurements_of
from grainqc.common.damage import DamagedFileError
from grainqc.common.errors import ConflictError
from grainqc.common.exports import download_records
from grainqc.common.storage import stored_path
from grainqc.results.selectors.predictions import (
    PredictedValue,
    current_predictions,
    measured_captures,
    predicted_values,
)


@dataclass(frozen=True)
class SeedPredictions:
    result: PredictedValue  # of the whole sample
    values: list[float]  # for each seed


def seed_predictions(capture: Capture) -> list[SeedPredictions]:
    """Return each seed's value for every number that the sample's page shows from this cube.

    A prediction that is withheld for the sample, or whose model is suspended, is left out here too.
    """
    extraction = capture.measured
    if not (extraction and extraction.has_picture and capture.pipeline_spec.predicts == "numbers"):
        return []
    if capture.archived or capture.role != Capture.Role.PORTION:
        return []
    shown = [
        prediction
        for prediction in current_predictions(capture.sample, measured_captures(capture.sample))
        if model_applies_to(prediction.model, capture)
        and prediction.model.status != ModelVersion.Status.SUSPENDED
    ]
    features, found = measurements_of(extraction).features, []
    for result in predicted_values(shown):
        if result.answer and not result.answer["flag"]:
            with suppress(BadInputError, DamagedFileError):  # the scan's page must still open
                model = load_model(result.prediction.model)
                column = [target.name for target in model.targets].index(result.analyte.key)
                values = model.predict(features, np.arange(len(features))).values[:, column]
                found.append(SeedPredictions(result, values.round(result.analyte.decimals + 1).tolist()))
    return found


def seed_outlines(capture: Capture) -> list[list[float]]:
    """Return each seed's outline as x, y, x, y and so on, in pixels."""
    assert capture.extraction
    return json.loads(stored_path(capture.extraction.outlines_sha256).read_bytes())["objects"]


def seed_records(capture: Capture) -> list[dict[str, Any]]:
    """Return a record for each target and seed. Seeds are numbered from 1."""
    return [
        {
            "seed": seed,
            "x_px": x,
            "y_px": y,
            "target": one.result.analyte.key,
            "unit": one.result.analyte.unit,
        }
        | {"indicative_value": value, "model": one.result.prediction.model_id}
        | {"simulated": capture.sample.simulated}
        for one in seed_predictions(capture)
        for seed, (value, (x, y)) in enumerate(
            zip(one.values, measurements_of(capture.extraction).positions.tolist(), strict=True), start=1
        )
    ]


def seed_download(capture: Capture, file_format: str) -> FileResponse:
    if not (records := seed_records(capture)):
        raise ConflictError(_("This scan has no predictions for single seeds."))
    return download_records(_("%s seeds") % capture, file_format, records)
