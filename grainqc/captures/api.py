from typing import Any

from django.db.models import prefetch_related_objects
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.captures.downloads import measurements_download
from grainqc.captures.intake import take_batch, take_one
from grainqc.captures.models import Capture, CaptureFile, Extraction
from grainqc.captures.planning import narrow, parcels, sort_kinds
from grainqc.captures.requests import BatchSerializer, PathsSerializer, UploadSerializer
from grainqc.captures.revising import revise_capture
from grainqc.common.api import EXPORT, FILE, HistoryViewSet, RecordSerializer
from grainqc.common.exports import attachment
from grainqc.common.roles import signed_in
from grainqc.common.store import stored_path
from grainqc.jobs.models import Job

MAX_PX = 10**6


def _pixel_list_field(length: int, **options: Any) -> serializers.ListField:
    pixel = serializers.IntegerField(min_value=0, max_value=MAX_PX)
    return serializers.ListField(child=pixel, min_length=length, max_length=length, **options)


class CaptureFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = CaptureFile
        fields = ("id", "name", "role", "sha256", "size_bytes")


class ExtractionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Extraction
        fields = (
            "id",
            "pipeline_version",
            "mm_per_px",
            "width_px",
            "height_px",
            "excluded",
            "findings",
            "facts",
        )


class CaptureSerializer(RecordSerializer):
    status = serializers.ChoiceField(Job.Status.choices, read_only=True)
    error = serializers.CharField(source="job.error", read_only=True)
    object_count = serializers.IntegerField(read_only=True, allow_null=True)
    excluded_count = serializers.IntegerField(read_only=True)
    files = CaptureFileSerializer(many=True, read_only=True)
    extraction = ExtractionSerializer(source="measured", read_only=True, allow_null=True)
    region = _pixel_list_field(
        4, required=False, allow_null=True, help_text="x, y, width and height, in pixels."
    )
    accepted = serializers.ListField(child=_pixel_list_field(2), required=False, max_length=1000)
    dismissed = serializers.ListField(child=_pixel_list_field(2), required=False, max_length=1000)

    class Meta:
        model = Capture
        exclude = ("fingerprint",)
        read_only_fields = ("sample", "pipeline", "name", "replaces")

    def update(self, instance: Capture, validated_data: dict[str, Any]) -> Capture:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return revise_capture(instance, signed_in(self.context["request"]))


class OfferedSheetSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    url = serializers.CharField(source="get_absolute_url")


class OutcomeSerializer(serializers.Serializer):
    capture = CaptureSerializer(allow_null=True)
    created = serializers.BooleanField()
    error = serializers.CharField()
    sample_code = serializers.CharField(source="capture.sample.code", allow_null=True)
    sheet = OfferedSheetSerializer(
        allow_null=True, help_text="Lab values in a table, waiting to be imported."
    )


class PlanSerializer(serializers.Serializer):
    parcels = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="For each batch to send, the places of its files in `paths`.",
    )
    bulk = serializers.BooleanField(help_text="To be sent with each batch.")
    refusals = serializers.ListField(child=serializers.CharField())
    ignored = serializers.IntegerField(help_text="How many files are previews, manifests and the like.")


class CaptureViewSet(
    HistoryViewSet, mixins.UpdateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet
):
    queryset = Capture.objects.select_related("job", "extraction").prefetch_related("files")
    serializer_class = CaptureSerializer
    filterset_fields = ("sample", "pipeline", "fraction", "instrument", "role", "archived", "job__status")
    search_fields = ("name", "sample__code")
    ordering_fields = ("id", "name", "created_at")

    @extend_schema(
        request={"multipart/form-data": UploadSerializer},
        responses={200: CaptureSerializer, 201: CaptureSerializer},
    )
    def create(self, request: Request) -> Response:
        """Make one capture. The same file again gives 200 with that capture, or 409 on another sample."""
        outcome = take_one(UploadSerializer(data=request.data).upload(), signed_in(request))
        return Response(CaptureSerializer(outcome.capture).data, status=201 if outcome.created else 200)

    @extend_schema(request=BatchSerializer, responses=OutcomeSerializer(many=True))
    @action(
        detail=False,
        methods=["post"],
        parser_classes=[MultiPartParser],
        pagination_class=None,
        filter_backends=[],
    )
    def batch(self, request: Request) -> Response:
        """Make as many captures as the files hold. One that is refused does not stop the rest."""
        outcomes = take_batch(BatchSerializer(data=request.data).upload(), signed_in(request))
        prefetch_related_objects([outcome.capture for outcome in outcomes if outcome.capture], "files")
        return Response(OutcomeSerializer(outcomes, many=True).data)

    @extend_schema(request=PathsSerializer, responses=PlanSerializer)
    @action(detail=False, methods=["post"], filter_backends=[])
    def plan(self, request: Request) -> Response:
        """Split many files, by their names, into batches that keep each cube with its references."""
        upload = PathsSerializer(data=request.data).upload()
        plan = narrow(sort_kinds(upload), upload)
        packed = (parcel for sources in plan.sources.values() for parcel in parcels(sources))
        places = [[int(file.path.name) for file in parcel] for parcel in packed]
        summary = {"bulk": plan.is_bulk(upload), "refusals": plan.refusals, "ignored": len(plan.ignored)}
        return Response({"parcels": places, **summary})

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def measure(self, request: Request, pk: int) -> Response:
        """Measure again, with the instrument's present settings. Labels are kept."""
        capture = revise_capture(self.get_object(), signed_in(request), measure_again=True)
        return Response(CaptureSerializer(capture).data)

    @extend_schema(parameters=[EXPORT], responses=FILE)
    @action(detail=True)
    def measurements(self, request: Request, pk: int) -> FileResponse:
        """A row per kernel, seed or tile."""
        return measurements_download(self.get_object(), request.query_params.get("export", "csv"))

    @extend_schema(responses=FILE)
    @action(detail=True, url_path="files/<int:file_id>")
    def file(self, request: Request, pk: int, file_id: int) -> FileResponse:
        """A file as it was uploaded."""
        file = get_object_or_404(CaptureFile, capture_id=pk, pk=file_id)
        return attachment(stored_path(file.sha256).open("rb"), file.name)

    def perform_destroy(self, instance: Capture) -> None:
        instance.archived = True
        revise_capture(instance, signed_in(self.request))
