"""Charts of spectra: a sample's, each cultivar's, and an instrument's white and dark references."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.learning.splits import evenly_spaced_indices
from grainqc.captures.models import Capture, Instrument
from grainqc.captures.selectors import SampleCurve, band_positions, features_of, pooled_features_or_none
from grainqc.common.charts import COLOURS, INK, Figure, escape_label, make_figure
from grainqc.common.damage import DamagedFileError

MAX_CURVES = 120
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def capture_spectra_chart(captures: Sequence[Capture]) -> Figure | None:
    """Chart a thin curve for each spectrum of each capture, and a thick one for the sample's mean."""
    measured = [capture for capture in captures if capture.measured]
    rows = [
        (capture, x, number, row)
        for capture, features in zip(measured, features_of(measured), strict=True)
        if (x := band_positions(features))
        for number, row in enumerate(features.values, start=1)
    ]
    if not rows:
        return None
    colours = dict(zip(measured, cycle(COLOURS)))
    traces = [
        _thin_trace(
            x, row, f"{capture}: {number}" if capture.object_count != 1 else str(capture), colours[capture]
        )
        for capture, x, number, row in (rows[place] for place in evenly_spaced_indices(len(rows), MAX_CURVES))
    ]
    if len(traces) == 1:
        traces[0] |= {"opacity": 1, "line": {"width": 2.5, "color": INK}}
    elif whole := pooled_features_or_none(
        [capture for capture in measured if capture.role == Capture.Role.PORTION]
    ):
        name = _("Mean; thin lines are single seeds or scans")
        traces.append(_thick_trace(band_positions(whole), whole.values.mean(axis=0), name, {"color": INK}))
    quantity = measured[-1].extraction and measured[-1].extraction.facts.get("quantity")
    y_title = {"reflectance": _("Reflectance"), "absorbance": _("Absorbance")}.get(str(quantity), "")
    return make_figure(traces, x=_("Wavelength (nm)"), y=y_title, height=260, showlegend=True)


def references_chart(instrument: Instrument) -> Figure | None:
    """Chart the median and spread of an instrument's white and dark references, or return None."""
    if not (instrument.present_references and instrument.pipeline_spec.profile_references):
        return None
    try:
        files = [file.as_file() for file in instrument.present_references]
        profiles = instrument.pipeline_spec.profile_references(files)
    except (BadInputError, DamagedFileError):  # the page must still open: references are replaced there
        return None
    in_nm = all(profile.wavelengths_nm is not None for profile in profiles)
    styles = {"white": (_("White"), COLOURS[4]), "dark": (_("Dark"), INK)}
    traces = []
    for profile in profiles:
        name, colour = styles[profile.role]
        x = np.asarray(profile.wavelengths_nm if in_nm else range(1, len(profile.median) + 1)).tolist()
        spread = _thin_trace(x + x[::-1], np.r_[profile.low, profile.high[::-1]], name, colour)
        traces += [
            spread | {"fill": "toself", "opacity": 0.35, "hoverinfo": "skip", "hovertemplate": None},
            _thick_trace(x, profile.median, name, {"color": colour}) | {"hovertemplate": "%{x}: %{y:.4g}"},
        ]
    x_title = _("Wavelength (nm)") if in_nm else _("Band")
    return make_figure(traces, x=x_title, y=_("Counts"), height=260, yaxis={"rangemode": "tozero"})


def cultivar_spectra_chart(curves: Sequence[SampleCurve], centred: bool) -> Figure:
    """Chart a thin curve for each sample and a thick one for each cultivar's mean.

    If `centred`, the mean of all the curves is subtracted.
    """
    centre = np.mean([curve.y for curve in curves], axis=0) if centred else 0
    thin, thick = [], []
    cultivars = sorted({curve.sample.cultivar for curve in curves}, key=str)
    for cultivar, colour, dash in zip(cultivars, cycle(COLOURS), cycle(DASHES)):
        own = [curve for curve in curves if curve.sample.cultivar == cultivar]
        thin += [
            _thin_trace(curve.x, curve.y - centre, curve.sample.code, colour)
            | {"opacity": 0.25, "meta": curve.sample.get_absolute_url()}
            for curve in own
        ]
        name = f"{cultivar or _('No variety')}, n = {len(own)}"
        mean = np.mean([curve.y for curve in own], axis=0)
        thick.append(_thick_trace(own[0].x, mean - centre, name, {"color": colour, "dash": dash}))
    y_title = _("Difference from the mean spectrum") if centred else _("Spectrum")
    return make_figure(thin + thick, x=_("Wavelength (nm)"), y=y_title, height=520, showlegend=True)


def _thin_trace(x: list[float], y: NDArray[Any], name: str, colour: str) -> dict[str, Any]:
    return _thick_trace(x, y, name, {"color": colour, "width": 1}) | {"opacity": 0.45, "showlegend": False}


def _thick_trace(x: list[float], y: NDArray[Any], name: str, line: dict[str, Any]) -> dict[str, Any]:
    return {
        "mode": "lines",
        "name": escape_label(name),
        "x": x,
        "y": y.astype(float).round(5).tolist(),
        "line": {"width": 2.5} | line,
        "hovertemplate": f"{escape_label(name)}<br>%{{x}} nm: %{{y:.4g}}<extra></extra>",
    }
