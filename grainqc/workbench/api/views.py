"""The API view that returns or exports the spectra of each cultivar."""

from collections.abc import Sequence

from django.http import FileResponse, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grainqc.captures.selectors import SampleCurve
from grainqc.common.api import EXPORT_PARAMETER
from grainqc.common.exports import download_table
from grainqc.samples.selectors import active_attributes
from grainqc.workbench.api.serializers import CurveQuerySerializer, CurveSerializer


class CurvesView(APIView):
    @extend_schema(parameters=[CurveQuerySerializer, EXPORT_PARAMETER], responses=CurveSerializer(many=True))
    def get(self, request: Request) -> HttpResponseBase:
        """The spectra of the newest samples of each cultivar. An export has those of all samples."""
        (query := CurveQuerySerializer(data=request.query_params)).is_valid(raise_exception=True)
        if file_format := request.query_params.get("export"):
            return _export_spectra(query.all_curves(), file_format)
        return Response(CurveSerializer(query.curves(), many=True).data)


def _export_spectra(curves: Sequence[SampleCurve], file_format: str) -> FileResponse:
    keys = [attribute.key for attribute in active_attributes()]
    bands = sorted({nm for curve in curves for nm in curve.x})
    header = ["sample", "cultivar", "simulated", *keys, *(f"{nm:.10g}" for nm in bands)]
    rows = (
        [
            c.sample.code,
            str(c.sample.cultivar or ""),
            c.sample.simulated,
            *map(c.sample.attributes.get, keys),
            *map(dict(zip(c.x, c.y, strict=True)).get, bands),
        ]
        for c in curves
    )
    return download_table("spectra", file_format, header, rows)
