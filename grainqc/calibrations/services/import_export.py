"""Export and import a model as one file, the same that `grainqc fit` writes and `grainqc apply` reads."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import FileResponse
from django.utils.text import slugify
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import MM_PER_INCH
from analysis.learning.chosen_test_set import without_test_set_title
from analysis.learning.domain_checks import resolution_finding
from analysis.learning.model import Model, rename_targets
from analysis.learning.report import Report
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.references import (
    references_for,
)
from grainqc.calibrations.selectors.versions import load_model
from grainqc.calibrations.services.registry import create_model_version, lock_versions
from grainqc.captures.models import Capture, Instrument
from grainqc.captures.selectors import default_instrument
from grainqc.common.errors import ConflictError
from grainqc.common.exports import attachment_response
from grainqc.common.storage import store_output, stored_path
from grainqc.samples.models import Crop, SizeFraction


@dataclass(frozen=True)
class ModelFileContents:
    """What a model's file reveals of the lab's data. It never names a sample, a lot or a supplier."""

    holds_training_rows: bool
    holds_lab_values: bool
    simulated: bool


def model_file_contents(version: ModelVersion) -> ModelFileContents:
    lab_values = bool(version.report["regression"] or version.report.get("held_out"))
    return ModelFileContents(load_model(version).holds_training_rows, lab_values, version.simulated)


def export_model(version: ModelVersion) -> FileResponse:
    sha256 = version.sha256
    if version.simulated or version.report.get("chosen_test_set"):
        model = without_test_set_title(load_model(version))
        if version.simulated:
            model = replace(model, report={**model.report, "simulated": True})
        sha256 = store_output(model.save)
    return attachment_response(
        stored_path(sha256).open("rb"), f"{slugify(str(version), allow_unicode=True)}.model"
    )


def import_uploaded_model(file: UploadedFile, **binding: Any) -> ModelVersion:
    return import_model(Path(file.temporary_file_path()), str(file.name), **binding)  # type: ignore[attr-defined]


def import_model(
    path: Path,
    name: str,
    crop: Crop,
    instrument: Instrument | None = None,
    fraction: SizeFraction | None = None,
    basis: str = "",
) -> ModelVersion:
    """Check a model file, match its targets to the lab's, and store it as a candidate.

    `basis` is the moisture basis of the lab values that it was trained on, for a file that does not say.
    """
    model = Model.load(path, name)
    if not (isinstance(model.report, dict) and Report.__required_keys__ <= model.report.keys()):
        raise BadInputError(_("%s is damaged: its validation results are missing. Export it again.") % name)
    purpose = ModelVersion(
        pipeline=model.pipeline,
        crop=crop,
        instrument=instrument or _last_used_instrument(model.pipeline, crop),
        fraction=fraction,
    )
    try:
        _check_compatible(model, purpose)
        targets, purpose.class_ids = references_for(purpose.pipeline_spec).match_targets(
            model, purpose, basis
        )
        if len({target.name for target in targets}) < len(targets):
            raise BadInputError(_("It predicts the same analyte twice."))
    except BadInputError as error:
        raise BadInputError(f"{name}: {error}") from error
    purpose.targets = ",".join(sorted(target.name for target in targets))
    model = rename_targets(model, targets)
    return _store_imported(purpose, model, store_output(model.save), name)


@transaction.atomic
def _store_imported(purpose: ModelVersion, model: Model, sha256: str, name: str) -> ModelVersion:
    if duplicate := lock_versions(purpose).filter(sha256=sha256).first():
        raise ConflictError(
            _("%(file)s is already imported, as %(model)s.") % {"file": name, "model": duplicate}
        )
    return create_model_version(
        purpose,
        model,
        sha256,
        class_ids=purpose.class_ids,
        simulated=bool(model.report.get("simulated")),
        imported_from=name[-255:],
    )


def _last_used_instrument(pipeline: str, crop: Crop) -> Instrument:
    """Return the instrument last used for this crop, or else the default one.

    A model for any other instrument would get no captures to predict.
    """
    captures = Capture.objects.filter(pipeline=pipeline, sample__crop=crop, archived=False)
    latest = captures.filter(instrument__archived=False).last()
    return latest.instrument if latest else default_instrument(pipeline)


def _check_compatible(model: Model, purpose: ModelVersion) -> None:
    """Refuse a model that does not suit the instrument, or a fraction that the crop does not have."""
    instrument, fraction = purpose.instrument, purpose.fraction
    if instrument.pipeline != model.pipeline:
        names = {"kind": purpose.pipeline_spec.title, "instrument": instrument}
        raise BadInputError(
            _(
                "This model is for “%(kind)s”, which %(instrument)s does not measure. Choose another "
                "instrument."
            )
            % names
        )
    if instrument.dpi and (other := resolution_finding(model.mm_per_px, MM_PER_INCH / instrument.dpi)):
        raise BadInputError(
            _("The model does not fit %(instrument)s. %(why)s")
            % {"instrument": instrument, "why": other.message}
        )
    if fraction and fraction.sieve_set_id != purpose.crop.sieve_set_id:
        names = {"fraction": fraction, "crop": purpose.crop}
        raise BadInputError(_("“%(fraction)s” is not a fraction of the sieves for %(crop)s.") % names)
