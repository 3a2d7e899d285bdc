from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.calibrations.api import ModelVersionSerializer
from grainqc.calibrations.models import Comparison, Correction, ModelVersion, Schedule, ScheduledRun
from grainqc.calibrations.upkeep.comparing import start_comparison
from grainqc.calibrations.upkeep.correcting import start_correction
from grainqc.calibrations.upkeep.schedules import new_references, start_run
from grainqc.calibrations.upkeep.transfer import contents_of, export_model, import_model
from grainqc.calibrations.upkeep.unseen import learned_from
from grainqc.captures.models import Capture, Instrument
from grainqc.common.api import FILE, RecordSerializer, RecordViewSet, ViewSet, optional, validated
from grainqc.common.roles import Role, signed_in
from grainqc.jobs.api import OfJobSerializer
from grainqc.samples.models import Analyte, Crop, SizeFraction


class ComparisonSerializer(OfJobSerializer):
    class Meta:
        model = Comparison
        fields = "__all__"


class ComparisonViewSet(ViewSet, mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Comparison.objects.select_related("job")
    serializer_class = ComparisonSerializer
    filterset_fields = ("champion", "challenger", "verdict")
    ordering_fields = ("id",)

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = start_comparison(**serializer.validated_data, by=signed_in(self.request))


class CorrectionSerializer(OfJobSerializer):
    class Meta:
        model = Correction
        fields = "__all__"


class CorrectionViewSet(ViewSet, mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Correction.objects.select_related("job").prefetch_related("samples")
    serializer_class = CorrectionSerializer
    filterset_fields = ("model",)
    ordering_fields = ("id",)

    def perform_create(self, serializer: Any) -> None:
        correction = Correction(**serializer.validated_data)
        serializer.instance = start_correction(correction, signed_in(self.request))


class ScheduledRunSerializer(OfJobSerializer):
    outcome = serializers.CharField(read_only=True)

    class Meta:
        model = ScheduledRun
        exclude = ("failure_told",)


class ScheduledRunViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = ScheduledRun.objects.select_related("job")
    serializer_class = ScheduledRunSerializer
    filterset_fields = ("schedule", "candidate")
    ordering_fields = ("id",)


class ScheduleSerializer(RecordSerializer):
    next_run = serializers.DateTimeField(read_only=True, allow_null=True)
    new_references = serializers.SerializerMethodField()

    def get_new_references(self, schedule: Schedule) -> int:
        return new_references(schedule)


class ScheduleViewSet(RecordViewSet):
    @extend_schema(request=None, responses={202: ScheduledRunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, pk: int) -> Response:
        """Retrain now."""
        run = start_run(self.get_object(), signed_in(request))
        return Response(ScheduledRunSerializer(run).data, status=202)


class ModelImportSerializer(serializers.Serializer):
    file = serializers.FileField()
    crop = serializers.PrimaryKeyRelatedField(queryset=Crop.objects.all())
    instrument = optional(Instrument)
    fraction = optional(SizeFraction)
    basis = serializers.ChoiceField(
        Analyte.Basis.choices,
        allow_blank=True,
        default="",
        help_text="Of the lab values that it was trained on, if the file does not say.",
    )


class ModelContentsSerializer(serializers.Serializer):
    holds_training_rows = serializers.BooleanField()
    holds_lab_values = serializers.BooleanField()
    simulated = serializers.BooleanField()


class TrainingCaptureSerializer(serializers.ModelSerializer):
    class Meta:
        model = Capture
        fields = ("id", "name", "sample")


class ModelFileViewSet(ViewSet):
    queryset = ModelVersion.objects.all()
    filter_backends = ()
    reader = editor = Role.MANAGER

    @extend_schema(responses=FILE)
    @action(detail=True)
    def export(self, request: Request, pk: int) -> HttpResponseBase:
        """The file that `grainqc apply` reads."""
        return export_model(self.get_object())

    @extend_schema(responses=ModelContentsSerializer)
    @action(detail=True)
    def contents(self, request: Request, pk: int) -> Response:
        """What the exported file would reveal of the lab's data."""
        return Response(asdict(contents_of(self.get_object())))

    @extend_schema(responses=TrainingCaptureSerializer(many=True))
    @action(detail=True, url_path="training-set", reader=Role.VIEWER)
    def training_set(self, request: Request, pk: int) -> Response:
        """The captures that the model was trained on."""
        page = self.paginate_queryset(learned_from(self.get_object()))
        return self.get_paginated_response(TrainingCaptureSerializer(page, many=True).data)

    @extend_schema(request=ModelImportSerializer, responses={201: ModelVersionSerializer})
    @action(
        detail=False, methods=["post"], url_path="import", url_name="import", parser_classes=[MultiPartParser]
    )
    def import_file(self, request: Request) -> Response:
        """Add a file from `grainqc fit` or from another lab, as a candidate."""
        version = import_upload(**validated(ModelImportSerializer, request.data))
        return Response(ModelVersionSerializer(version).data, status=201)


def import_upload(file: UploadedFile, **binding: Any) -> ModelVersion:
    return import_model(Path(file.temporary_file_path()), str(file.name), **binding)  # type: ignore[attr-defined]
