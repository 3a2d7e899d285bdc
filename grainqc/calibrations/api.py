from dataclasses import asdict
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.pipeline import pipelines
from grainqc.calibrations.comparison import comparison_download, comparison_records
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.rankings import overlaps, ranking_download, ranking_records
from grainqc.calibrations.registry import activate_model, retire_model
from grainqc.calibrations.runs import start_training
from grainqc.captures.models import Instrument
from grainqc.common.api import EXPORT, HistoryViewSet, ViewSet, optional, validated
from grainqc.common.roles import Role, signed_in
from grainqc.jobs.api import OfJobSerializer
from grainqc.samples.models import Analyte, Crop, SizeFraction

RECORDS = {200: {"type": "array", "items": {"type": "object"}}}


class TrainingSerializer(serializers.Serializer):
    pipeline = serializers.ChoiceField(list(pipelines()))
    crop = optional(Crop)
    instrument = optional(Instrument)
    fraction = optional(SizeFraction, help_text="Left out, all fractions are pooled.")
    analytes = serializers.SlugRelatedField("key", queryset=Analyte.objects.all(), many=True, required=False)
    recipes = serializers.ListField(child=serializers.CharField(), required=False, max_length=50)
    compare_all = serializers.BooleanField(default=False, help_text="Train every recipe.")
    options = serializers.DictField(required=False)
    sound_or_damaged = serializers.BooleanField(default=False)
    grouping = serializers.ChoiceField(TrainingRun.Grouping.choices, required=False)
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)


class TrainingRunSerializer(OfJobSerializer):
    notes = serializers.JSONField(source="dataset.notes", read_only=True, default=list)
    row_samples = serializers.JSONField(source="dataset.row_samples", read_only=True, default=list)
    exclusions = serializers.JSONField(source="dataset.exclusions", read_only=True, default=list)
    models: Any = serializers.PrimaryKeyRelatedField(source="versions", many=True, read_only=True)

    class Meta:
        model = TrainingRun
        exclude = ("dataset",)


class TrainingRunViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = TrainingRun.objects.select_related("job", "dataset").prefetch_related("versions")
    serializer_class = TrainingRunSerializer
    filterset_fields = ("pipeline", "crop", "instrument")
    ordering_fields = ("id",)

    @extend_schema(request=TrainingSerializer)
    def create(self, request: Request) -> Response:
        run = start_training(signed_in(request), **validated(TrainingSerializer, request.data))
        return Response(TrainingRunSerializer(run).data, status=201)

    @extend_schema(parameters=[EXPORT], responses=RECORDS)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def comparison(self, request: Request, pk: int) -> HttpResponseBase:
        """Each recipe's figures for each target and set, and which recipe is recommended."""
        run = self.get_object()
        if file_format := request.query_params.get("export"):
            return comparison_download(run, file_format)
        return Response(comparison_records(list(run.versions.order_by("id"))))

    @extend_schema(responses=RECORDS)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def overlaps(self, request: Request, pk: int) -> Response:
        """The Jaccard index of the top wavelengths of each recipe's single-task and multi-task form."""
        return Response([asdict(overlap) for overlap in overlaps(self.get_object().versions.order_by("id"))])


class ModelVersionSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="__str__", read_only=True)

    class Meta:
        model = ModelVersion
        exclude = ("revision",)


class ModelVersionViewSet(HistoryViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = ModelVersion.objects.select_related("crop", "fraction")
    serializer_class = ModelVersionSerializer
    filterset_fields = ("pipeline", "crop", "instrument", "status", "run")
    search_fields = ("recipe", "targets")
    ordering_fields = ("id", "version", "activated_at")
    editor = Role.MANAGER

    @extend_schema(parameters=[EXPORT], responses=RECORDS)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def wavelengths(self, request: Request, pk: int) -> HttpResponseBase:
        """A calibration's bands, ranked by mean |SHAP| for each target."""
        if file_format := request.query_params.get("export"):
            return ranking_download(self.get_object(), file_format)
        return Response(ranking_records(self.get_object()))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, pk: int) -> Response:
        activate_model(version := self.get_object(), signed_in(request))
        return Response(ModelVersionSerializer(version).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retire(self, request: Request, pk: int) -> Response:
        retire_model(version := self.get_object())
        return Response(ModelVersionSerializer(version).data)
