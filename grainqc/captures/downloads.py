from pathlib import PurePath

from django.http import FileResponse
from django.utils.translation import gettext as _

from grainqc.captures.labels import STRUCK, labels_of
from grainqc.captures.measurements import measurements_of
from grainqc.captures.models import Capture
from grainqc.common.exports import download


def measurements_download(capture: Capture, file_format: str) -> FileResponse:
    """Return a file with a row per object of the capture: its position, label and features."""
    features, positions = measurements_of(capture.measured)
    names = {STRUCK: _("struck out"), **dict(capture.sample.crop.defect_classes.values_list("id", "name"))}
    labels = labels_of([capture])[capture.pk].tolist()
    header = ["file", "row", "x_px", "y_px", "label", *(column.heading for column in features.columns)]
    rows = (
        [capture.name, row, *positions[row].tolist(), names.get(labels[row], ""), *values]
        for row, values in enumerate(features.values)
    )
    return download(PurePath(capture.name).stem, file_format, header, rows)
