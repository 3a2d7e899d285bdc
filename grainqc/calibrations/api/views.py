from dataclasses import asdict
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.calibrations.api.serializers import (
    ComparisonSerializer,
    CorrectionSerializer,
    ExclusionSerializer,
    ModelContentsSerializer,
    ModelImportSerializer,
    ModelVersionSerializer,
    ScheduledRunSerializer,
    ScheduleSerializer,
    TrainingCaptureSerializer,
    TrainingRunSerializer,
    TrainingSerializer,
)
from grainqc.calibrations.models import (
    Comparison,
    Correction,
    Exclusion,
    ModelVersion,
    Schedule,
    ScheduledRun,
    TrainingRun,
)
from grainqc.calibrations.selectors.holdout import training_set_captures
from grainqc.calibrations.selectors.validation import (
    ranking_download,
    ranking_records,
    recipe_comparison_download,
    recipe_comparison_records,
    wavelength_overlaps,
)
from grainqc.calibrations.services.comparisons import start_comparison
from grainqc.calibrations.services.corrections import start_correction
from grainqc.calibrations.services.import_export import (
    export_model,
    import_uploaded_model,
    model_file_contents,
)
from grainqc.calibrations.services.registry import activate_model, retire_model
from grainqc.calibrations.services.schedules import start_scheduled_run
from grainqc.calibrations.services.training import start_training
from grainqc.common.api import (
    EXPORT_PARAMETER,
    FILE_RESPONSE,
    HistoryViewSet,
    RecordViewSet,
    ViewSet,
    validate_data,
)
from grainqc.common.records import archive_record
from grainqc.common.roles import Role

RECORDS_RESPONSE = {200: {"type": "array", "items": {"type": "object"}}}


class TrainingRunViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = TrainingRun.objects.select_related("job", "dataset").prefetch_related("versions")
    serializer_class = TrainingRunSerializer
    filterset_fields = ("pipeline", "crop", "instrument")
    ordering_fields = ("id",)

    @extend_schema(request=TrainingSerializer)
    def create(self, request: Request) -> Response:
        run = start_training(current_user(request), **validate_data(TrainingSerializer, request.data))
        return Response(TrainingRunSerializer(run).data, status=201)

    @extend_schema(parameters=[EXPORT_PARAMETER], responses=RECORDS_RESPONSE)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def comparison(self, request: Request, pk: int) -> HttpResponseBase:
        """Each recipe's figures for each target and set, and which recipe is recommended."""
        run = self.get_object()
        if file_format := request.query_params.get("export"):
            return recipe_comparison_download(run, file_format)
        return Response(recipe_comparison_records(list(run.versions.order_by("id"))))

    @extend_schema(responses=RECORDS_RESPONSE)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def overlaps(self, request: Request, pk: int) -> Response:
        """The Jaccard index of the top wavelengths of each recipe's single-task and multi-task form."""
        return Response(
            [asdict(overlap) for overlap in wavelength_overlaps(self.get_object().versions.order_by("id"))]
        )


class ModelVersionViewSet(HistoryViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = ModelVersion.objects.select_related("crop", "instrument", "fraction").prefetch_related(
        "revalidations__job"
    )
    serializer_class = ModelVersionSerializer
    filterset_fields = ("pipeline", "crop", "instrument", "status", "run")
    search_fields = ("recipe", "targets")
    ordering_fields = ("id", "version", "activated_at")
    editor = Role.MANAGER

    @extend_schema(parameters=[EXPORT_PARAMETER], responses=RECORDS_RESPONSE)
    @action(detail=True, filter_backends=[], pagination_class=None)
    def wavelengths(self, request: Request, pk: int) -> HttpResponseBase:
        """A calibration's bands, ranked by mean |SHAP| for each target."""
        if file_format := request.query_params.get("export"):
            return ranking_download(self.get_object(), file_format)
        return Response(ranking_records(self.get_object()))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, pk: int) -> Response:
        activate_model(version := self.get_object(), current_user(request))
        return Response(ModelVersionSerializer(version).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retire(self, request: Request, pk: int) -> Response:
        retire_model(version := self.get_object())
        return Response(ModelVersionSerializer(version).data)


class ModelFileViewSet(ViewSet):
    queryset = ModelVersion.objects.all()
    filter_backends = ()
    reader = editor = Role.MANAGER

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True)
    def export(self, request: Request, pk: int) -> HttpResponseBase:
        """The file that `grainqc apply` reads."""
        return export_model(self.get_object())

    @extend_schema(responses=ModelContentsSerializer)
    @action(detail=True)
    def contents(self, request: Request, pk: int) -> Response:
        """What the exported file would reveal of the lab's data."""
        return Response(asdict(model_file_contents(self.get_object())))

    @extend_schema(responses=TrainingCaptureSerializer(many=True))
    @action(detail=True, url_path="training-set", reader=Role.VIEWER)
    def training_set(self, request: Request, pk: int) -> Response:
        """The captures that the model was trained on, and those that were excluded and only scored."""
        page = self.paginate_queryset(training_set_captures(self.get_object()))
        return self.get_paginated_response(TrainingCaptureSerializer(page, many=True).data)

    @extend_schema(request=ModelImportSerializer, responses={201: ModelVersionSerializer})
    @action(
        detail=False, methods=["post"], url_path="import", url_name="import", parser_classes=[MultiPartParser]
    )
    def import_file(self, request: Request) -> Response:
        """Add a file from `grainqc fit` or from another lab, as a candidate."""
        version = import_uploaded_model(**validate_data(ModelImportSerializer, request.data))
        return Response(ModelVersionSerializer(version).data, status=201)


class ComparisonViewSet(ViewSet, mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Comparison.objects.select_related("job")
    serializer_class = ComparisonSerializer
    filterset_fields = ("champion", "challenger", "verdict")
    ordering_fields = ("id",)

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = start_comparison(**serializer.validated_data, by=current_user(self.request))


class CorrectionViewSet(ViewSet, mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Correction.objects.select_related("job").prefetch_related("samples")
    serializer_class = CorrectionSerializer
    filterset_fields = ("model",)
    ordering_fields = ("id",)

    def perform_create(self, serializer: Any) -> None:
        correction = Correction(**serializer.validated_data)
        serializer.instance = start_correction(correction, current_user(self.request))


class ScheduleViewSet(RecordViewSet):
    queryset = Schedule.objects.select_related("model__crop", "model__instrument", "model__fraction").defer(
        "model__report"
    )
    serializer_class = ScheduleSerializer
    filterset_fields = ("cadence", "enabled", "id", "archived")
    search_fields = ("model__crop__name", "model__targets")
    editor = Role.MANAGER

    @extend_schema(request=None, responses={202: ScheduledRunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, pk: int) -> Response:
        """Retrain now."""
        run = start_scheduled_run(self.get_object(), current_user(request))
        return Response(ScheduledRunSerializer(run).data, status=202)


class ScheduledRunViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = ScheduledRun.objects.select_related("job")
    serializer_class = ScheduledRunSerializer
    filterset_fields = ("schedule", "candidate")
    ordering_fields = ("id",)


class ExclusionViewSet(RecordViewSet):
    queryset = Exclusion.objects.select_related("sample")
    serializer_class = ExclusionSerializer
    filterset_fields = ("sample", "reason", "archived")
    search_fields = ("reason", "sample__code")
    editor = Role.TECHNICIAN

    def perform_destroy(self, instance: Exclusion) -> None:
        archive_record(instance)  # frozen datasets refer to it, so it is never deleted
