"""The API of a calibration's validation: its tables, and the lab values that it suspects."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.calibrations.api.views import RECORDS_RESPONSE
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.paper_tables import paper_workbook_download
from grainqc.calibrations.selectors.predicted_values import predicted_values
from grainqc.calibrations.selectors.suspects import find_suspects
from grainqc.calibrations.services.suspects import restore_suspect, withdraw_suspect
from grainqc.common.api import EXPORT_PARAMETER, FILE_RESPONSE, ViewSet, validate_data
from grainqc.common.exports import download_table


class SuspectKeySerializer(serializers.Serializer):
    key = serializers.CharField(max_length=100)


class SuspectValueSerializer(serializers.Serializer):
    sample = serializers.IntegerField(source="row.sample_id", allow_null=True)
    target = serializers.CharField(source="slip.target")
    measured = serializers.FloatField(source="slip.measured")
    predicted = serializers.FloatField(source="slip.predicted")
    current = serializers.FloatField(allow_null=True)
    state = serializers.CharField(help_text="unchanged, withdrawn or corrected; unknown if imported.")


class SuspectSerializer(SuspectKeySerializer):
    kind = serializers.CharField(help_text="swap, decimal, value or scan.")
    values: Any = SuspectValueSerializer(many=True)
    captures: Any = serializers.PrimaryKeyRelatedField(
        many=True, read_only=True, pk_field=serializers.IntegerField()
    )


class ModelValidationViewSet(ViewSet):
    queryset = ModelVersion.objects.all()
    filter_backends = ()
    pagination_class = None

    @extend_schema(parameters=[EXPORT_PARAMETER], responses=RECORDS_RESPONSE)
    @action(detail=True, url_path="predicted-values")
    def predicted_values(self, request: Request, pk: int) -> HttpResponseBase:
        """A calibration's measured and predicted value of each sample and target."""
        table = predicted_values(version := self.get_object())
        if file_format := request.query_params.get("export"):
            return download_table(f"{version} predicted", file_format, list(table.headings), table.rows())
        return Response([dict(zip(table.headings, row, strict=True)) for row in table.rows()])

    @extend_schema(responses=SuspectSerializer(many=True))
    @action(detail=True)
    def suspects(self, request: Request, pk: int) -> Response:
        """The lab values and scans that got no weight in training."""
        return Response(SuspectSerializer(find_suspects(self.get_object()), many=True).data)

    @extend_schema(request=SuspectKeySerializer, responses={204: None})
    @action(detail=True, methods=["post"], url_path="suspects/withdraw")
    def withdraw(self, request: Request, pk: int) -> Response:
        """Withdraw a suspect's lab values. They stay in their sample's history."""
        version, given = self.get_object(), validate_data(SuspectKeySerializer, request.data)
        withdraw_suspect(version, given["key"], current_user(request))
        return Response(status=204)

    @extend_schema(request=SuspectKeySerializer, responses={204: None})
    @action(detail=True, methods=["post"], url_path="suspects/restore")
    def restore(self, request: Request, pk: int) -> Response:
        """Put a suspect's withdrawn lab values back."""
        version, given = self.get_object(), validate_data(SuspectKeySerializer, request.data)
        restore_suspect(version, given["key"], current_user(request))
        return Response(status=204)


class RunWorkbookViewSet(ViewSet):
    queryset = TrainingRun.objects.all()
    filter_backends = ()

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True)
    def workbook(self, request: Request, pk: int) -> HttpResponseBase:
        """The tables for a paper, as one XLSX file."""
        return paper_workbook_download(self.get_object())
