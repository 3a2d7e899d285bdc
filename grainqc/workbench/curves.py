"""Charts of spectra, and the page that sets cultivars side by side."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from django.core.exceptions import BadRequest
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from numpy.typing import NDArray
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analysis.errors import BadInputError
from analysis.learning.splits import evenly
from grainqc.captures.curves import (
    MOST_CULTIVARS,
    SampleCurve,
    cultivar_curves,
    cultivars_on,
    pooled,
    positions_of,
)
from grainqc.captures.measurements import features_of
from grainqc.captures.models import Capture, Instrument
from grainqc.common.api import EXPORT
from grainqc.common.charts import COLOURS, INK, Figure, figure, text
from grainqc.common.exports import download
from grainqc.samples.models import Crop, Cultivar

MOST_ROWS = 120
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def rows_chart(captures: Sequence[Capture]) -> Figure | None:
    """Chart a thin curve for each spectrum of each capture, and a thick one for the sample's mean."""
    measured = [capture for capture in captures if capture.measured]
    rows = [
        (capture, x, number, row)
        for capture, features in zip(measured, features_of(measured), strict=True)
        if (x := positions_of(features))
        for number, row in enumerate(features.values, start=1)
    ]
    if not rows:
        return None
    colours = dict(zip(measured, cycle(COLOURS)))
    traces = [
        _thin(x, row, f"{capture}: {number}" if capture.object_count != 1 else str(capture), colours[capture])
        for capture, x, number, row in (rows[place] for place in evenly(len(rows), MOST_ROWS))
    ]
    if len(traces) == 1:
        traces[0] |= {"opacity": 1, "line": {"width": 2.5, "color": INK}}
    elif whole := pooled([capture for capture in measured if capture.role == Capture.Role.PORTION]):
        name = _("Mean; thin lines are single seeds or scans")
        traces.append(_thick(positions_of(whole), whole.values.mean(axis=0), name, {"color": INK}))
    quantity = measured[-1].extraction and measured[-1].extraction.facts.get("quantity")
    y_title = {"reflectance": _("Reflectance"), "absorbance": _("Absorbance")}.get(str(quantity), "")
    return figure(traces, x=_("Wavelength (nm)"), y=y_title, height=260, showlegend=True)


def references_chart(instrument: Instrument) -> Figure | None:
    """Chart the median and spread of an instrument's white and dark references, or return None."""
    files = [file.as_file() for file in instrument.present_references]
    if not (files and instrument.method.profile_references):
        return None
    try:
        profiles = instrument.method.profile_references(files)
    except (BadInputError, OSError):  # the page must still open: references are replaced there
        return None
    in_nm = all(profile.wavelengths_nm is not None for profile in profiles)
    styles = {"white": (_("White"), COLOURS[4]), "dark": (_("Dark"), INK)}
    traces = []
    for profile in profiles:
        name, colour = styles[profile.role]
        x = np.asarray(profile.wavelengths_nm if in_nm else range(1, len(profile.median) + 1)).tolist()
        spread = _thin(x + x[::-1], np.r_[profile.low, profile.high[::-1]], name, colour)
        traces += [
            spread | {"fill": "toself", "opacity": 0.35, "hoverinfo": "skip", "hovertemplate": None},
            _thick(x, profile.median, name, {"color": colour}) | {"hovertemplate": "%{x}: %{y:.4g}"},
        ]
    x_title = _("Wavelength (nm)") if in_nm else _("Band")
    return figure(traces, x=x_title, y=_("Counts"), height=260, yaxis={"rangemode": "tozero"})


def _cultivar_chart(curves: Sequence[SampleCurve], centred: bool) -> Figure:
    """Chart a thin curve for each sample and a thick one for each cultivar's mean.

    If `centred`, the mean of all the curves is subtracted.
    """
    centre = np.mean([curve.y for curve in curves], axis=0) if centred else 0
    thin, thick = [], []
    cultivars = sorted({curve.sample.cultivar for curve in curves}, key=str)
    for cultivar, colour, dash in zip(cultivars, cycle(COLOURS), cycle(DASHES)):
        own = [curve for curve in curves if curve.sample.cultivar == cultivar]
        thin += [
            _thin(curve.x, curve.y - centre, curve.sample.code, colour)
            | {"opacity": 0.25, "meta": curve.sample.get_absolute_url()}
            for curve in own
        ]
        name = f"{cultivar or _('No cultivar')}, n = {len(own)}"
        mean = np.mean([curve.y for curve in own], axis=0)
        thick.append(_thick(own[0].x, mean - centre, name, {"color": colour, "dash": dash}))
    y_title = _("Spectrum less the mean of all") if centred else _("Spectrum")
    return figure(thin + thick, x=_("Wavelength (nm)"), y=y_title, height=520, showlegend=True)


def _thin(x: list[float], y: NDArray[Any], name: str, colour: str) -> dict[str, Any]:
    return _thick(x, y, name, {"color": colour, "width": 1}) | {"opacity": 0.45, "showlegend": False}


def _thick(x: list[float], y: NDArray[Any], name: str, line: dict[str, Any]) -> dict[str, Any]:
    return {
        "mode": "lines",
        "name": text(name),
        "x": x,
        "y": y.astype(float).round(5).tolist(),
        "line": {"width": 2.5} | line,
        "hovertemplate": f"{text(name)}<br>%{{x}} nm: %{{y:.4g}}<extra></extra>",
    }


class CurveQuerySerializer(serializers.Serializer):
    instrument = serializers.PrimaryKeyRelatedField(queryset=Instrument.objects.all())
    crop = serializers.PrimaryKeyRelatedField(queryset=Crop.objects.all())
    cultivar = serializers.PrimaryKeyRelatedField(queryset=Cultivar.objects.all(), many=True, required=False)

    def curves(self) -> list[SampleCurve]:
        instrument, crop = self.validated_data["instrument"], self.validated_data["crop"]
        cultivars = self.validated_data.get("cultivar") or cultivars_on(instrument, crop)
        return cultivar_curves(instrument, crop, cultivars)


class CurveSerializer(serializers.Serializer):
    sample = serializers.IntegerField(source="sample.pk")
    code = serializers.CharField(source="sample.code")
    cultivar = serializers.CharField(source="sample.cultivar", allow_null=True)
    simulated = serializers.BooleanField(source="sample.simulated")
    wavelengths_nm = serializers.ListField(child=serializers.FloatField(), source="x")
    values = serializers.ListField(child=serializers.FloatField(), source="y")


class CurvesView(APIView):
    @extend_schema(parameters=[CurveQuerySerializer, EXPORT], responses=CurveSerializer(many=True))
    def get(self, request: Request) -> HttpResponseBase:
        """The spectra of the newest samples of each cultivar."""
        (query := CurveQuerySerializer(data=request.query_params)).is_valid(raise_exception=True)
        if file_format := request.query_params.get("export"):
            return _download(query.curves(), file_format)
        return Response(CurveSerializer(query.curves(), many=True).data)


def _download(curves: Sequence[SampleCurve], file_format: str) -> FileResponse:
    header = ["sample", "cultivar", "simulated", *(f"{nm:.10g}" for curve in curves[:1] for nm in curve.x)]
    rows = ([c.sample.code, str(c.sample.cultivar or ""), c.sample.simulated, *c.y] for c in curves)
    return download("spectra", file_format, header, rows)


def curves_page(request: HttpRequest) -> HttpResponse:
    if not (query := CurveQuerySerializer(data=request.GET)).is_valid():
        raise BadRequest(str(query.errors))
    wanted, curves = query.validated_data, query.curves()
    context = {
        **wanted,
        "cultivars": cultivars_on(wanted["instrument"], wanted["crop"]),
        "most_cultivars": MOST_CULTIVARS,
        "drawn": {curve.sample.cultivar for curve in curves},
        "chart": _cultivar_chart(curves, bool(request.GET.get("centred"))) if curves else None,
    }
    return render(request, "workbench/curves.html", context)
