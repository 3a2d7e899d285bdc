"""API views for captures, and for instruments with their white and dark references."""

from django.db.models import prefetch_related_objects
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.captures.api.serializers import (
    BatchSerializer,
    CaptureSerializer,
    InstrumentSerializer,
    NewReferencesSerializer,
    OutcomeSerializer,
    PathsSerializer,
    PlanSerializer,
    ReferenceFileSerializer,
    UploadSerializer,
    uploaded_files,
)
from grainqc.captures.models import Batch, Capture, CaptureFile, Instrument, ReferenceFile
from grainqc.captures.selectors import measurements_download
from grainqc.captures.services.batches import add_to_batch, undo_batch
from grainqc.captures.services.captures import update_capture
from grainqc.captures.services.instruments import archive_references, store_references
from grainqc.captures.services.upload_planning import (
    assign_pipelines,
    drop_unmatched_sources,
    split_into_requests,
)
from grainqc.captures.services.uploads import upload_batch, upload_capture
from grainqc.common.api import (
    EXPORT_PARAMETER,
    FILE_RESPONSE,
    HistoryViewSet,
    RecordViewSet,
    ViewSet,
    validate_data,
)
from grainqc.common.exports import attachment_response
from grainqc.common.roles import Role
from grainqc.common.storage import stored_path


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
        outcome = upload_capture(UploadSerializer(data=request.data).upload(), current_user(request))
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
        sent, by, started_at = BatchSerializer(data=request.data), current_user(request), timezone.now()
        outcomes = upload_batch(upload := sent.upload(), by, sent.validated_data["preview"])
        if not upload.sample:
            outcomes = add_to_batch(sent.validated_data["batch"], outcomes, by, started_at)
        prefetch_related_objects([outcome.capture for outcome in outcomes if outcome.capture], "files")
        return Response(OutcomeSerializer(outcomes, many=True).data)

    @extend_schema(request=PathsSerializer, responses=PlanSerializer)
    @action(detail=False, methods=["post"], filter_backends=[])
    def plan(self, request: Request) -> Response:
        """Split many files, by their names, into batches that keep each cube with its references."""
        upload = PathsSerializer(data=request.data).upload()
        plan = drop_unmatched_sources(assign_pipelines(upload), upload)
        packed = (parcel for sources in plan.sources.values() for parcel in split_into_requests(sources))
        places = [[int(file.path.name) for file in parcel] for parcel in packed]
        summary = {"bulk": plan.is_bulk(upload), "refusals": plan.refusals, "ignored": len(plan.ignored)}
        return Response({"parcels": places, **summary})

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def measure(self, request: Request, pk: int) -> Response:
        """Measure again, with the instrument's present settings. Labels are kept."""
        capture = update_capture(self.get_object(), current_user(request), measure_again=True)
        return Response(CaptureSerializer(capture).data)

    @extend_schema(parameters=[EXPORT_PARAMETER], responses=FILE_RESPONSE)
    @action(detail=True)
    def measurements(self, request: Request, pk: int) -> FileResponse:
        """A row per kernel, seed or tile."""
        return measurements_download(self.get_object(), request.query_params.get("export", "csv"))

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True, url_path="files/<int:file_id>")
    def file(self, request: Request, pk: int, file_id: int) -> FileResponse:
        """A file as it was uploaded."""
        file = get_object_or_404(CaptureFile, capture_id=pk, pk=file_id)
        return attachment_response(stored_path(file.sha256).open("rb"), file.name)

    def perform_destroy(self, instance: Capture) -> None:
        instance.archived = True
        update_capture(instance, current_user(self.request))


class BatchViewSet(ViewSet):
    queryset = Batch.objects.all()

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: int) -> Response:
        """Remove its captures. The samples that it created are archived, and their codes come free."""
        undo_batch(self.get_object(), current_user(request))
        return Response(status=204)


class InstrumentViewSet(RecordViewSet):
    queryset = Instrument.objects.all()
    serializer_class = InstrumentSerializer
    filterset_fields = ("pipeline", "name", "archived")
    search_fields = ("name",)
    editor = Role.MANAGER

    @extend_schema(responses=ReferenceFileSerializer(many=True))
    # Whoever scans also records the day's references.
    @action(detail=True, filter_backends=[], editor=Role.TECHNICIAN)
    def references(self, request: Request, pk: int) -> Response:
        """Newest first. Those that have been replaced are archived."""
        page = self.paginate_queryset(self.get_object().references.order_by("-id"))
        return self.get_paginated_response(ReferenceFileSerializer(page, many=True).data)

    @extend_schema(request={"multipart/form-data": NewReferencesSerializer}, responses={204: None})
    @references.mapping.post
    def replace_references(self, request: Request, pk: int) -> Response:
        """Keep a white reference, a dark one or both, for cubes that bring none."""
        sent = validate_data(NewReferencesSerializer, request.data)
        files = [file for role, parts in sent.items() for file in uploaded_files(parts, role=role)]
        store_references(self.get_object(), files, current_user(request))
        return Response(status=204)

    @extend_schema(responses={204: None})
    @references.mapping.delete
    def withdraw_references(self, request: Request, pk: int) -> Response:
        """From now on, cubes must bring their own."""
        archive_references(self.get_object())
        return Response(status=204)

    @extend_schema(operation_id="instruments_references_download", responses=FILE_RESPONSE)
    @action(detail=True, url_path="references/<int:file_id>")
    def reference(self, request: Request, pk: int, file_id: int) -> FileResponse:
        """A file as it was uploaded."""
        file = get_object_or_404(ReferenceFile, instrument_id=pk, pk=file_id).as_file()
        return attachment_response(file.path.open("rb"), file.name)
