from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.common.api import EXPORT, ViewSet, validated
from grainqc.common.roles import signed_in
from grainqc.jobs.api import JobSerializer
from grainqc.results import serializers
from grainqc.results.explanations import explanations_of
from grainqc.results.models import Prediction
from grainqc.results.review import record_review, selected
from grainqc.results.services import predict_again
from grainqc.results.summary import Summary
from grainqc.results.table import records_of, table_download
from grainqc.samples.models import Sample

MAX_MARKS = 20_000


class PredictionViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Prediction.objects.prefetch_related("extractions")
    serializer_class = serializers.PredictionSerializer
    filterset_fields = ("sample", "model", "in_domain")
    ordering_fields = ("id",)

    @extend_schema(responses=serializers.ExplanationSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def explanation(self, request: Request, pk: int) -> Response:
        """What each band added to each predicted number, as SHAP values."""
        return Response(serializers.ExplanationSerializer(explanations_of(self.get_object()), many=True).data)


class SampleResultsViewSet(ViewSet):
    queryset = Sample.objects.all()
    filter_backends = ()

    @extend_schema(parameters=[EXPORT], responses=serializers.ContaminationSerializer)
    @action(detail=True)
    def contamination(self, request: Request, pk: int) -> HttpResponseBase:
        """Each class's share of each fraction and of the whole sample, by mass and by count."""
        summary = Summary(sample := self.get_object())
        if file_format := request.query_params.get("export"):
            return table_download(sample, summary.table, file_format)
        about = {name: getattr(summary, name) for name in ("sieving", "review", "warnings")}
        cells = list(records_of(sample, summary.table)) if summary.table else []
        return Response(
            serializers.ContaminationSerializer(about | {"simulated": sample.simulated, "cells": cells}).data
        )

    @extend_schema(responses=serializers.PredictionSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def predictions(self, request: Request, pk: int) -> Response:
        """The current predictions, as the sample's page shows them."""
        current = Summary(self.get_object()).objects.all_predictions
        return Response(serializers.PredictionSerializer(current, many=True).data)

    @extend_schema(responses=serializers.SizesSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def sizes(self, request: Request, pk: int) -> Response:
        """Histograms of kernel length and width."""
        return Response(serializers.SizesSerializer(Summary(self.get_object()).sizes, many=True).data)

    @extend_schema(
        parameters=[serializers.SelectionSerializer], responses=serializers.ObjectSerializer(many=True)
    )
    @action(detail=True)
    def kernels(self, request: Request, pk: int) -> Response:
        """The scanned objects with their labels and predicted classes, as the gallery shows them."""
        selection = serializers.SelectionSerializer(data=request.query_params).selection()
        page = self.paginate_queryset(selected(Summary(self.get_object()).objects, selection))
        return self.get_paginated_response(page)

    @extend_schema(request=serializers.MarkSerializer(many=True), responses=serializers.ProgressSerializer)
    @action(detail=True, methods=["post"])
    def labels(self, request: Request, pk: int) -> Response:
        """Label, strike out or clear objects: all of the list, or none."""
        sample = self.get_object()
        marks = validated(serializers.MarkSerializer, request.data, many=True, max_length=MAX_MARKS)
        record_review(sample, marks, signed_in(request))
        return Response(serializers.ProgressSerializer(Summary(sample).review).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def predict(self, request: Request, pk: int) -> Response:
        """Predict again, with the models that are active now."""
        return Response(JobSerializer(predict_again(self.get_object(), signed_in(request))).data, status=202)
