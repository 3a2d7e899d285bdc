"""API views for samples, lots, the lab's reference lists, lab values and sheet imports."""

from pathlib import Path

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import generics, mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.accounts.authentication import current_user
from grainqc.common.api import FILE_RESPONSE, HistoryViewSet, RecordViewSet, ViewSet, validate_data
from grainqc.common.exports import attachment_response
from grainqc.common.roles import Role
from grainqc.common.storage import stored_path
from grainqc.samples.api.serializers import (
    AnalyteSerializer,
    AttributeSerializer,
    CropSerializer,
    CultivarSerializer,
    DefectClassSerializer,
    EntrySerializer,
    LabSerializer,
    LabValueSerializer,
    LotSerializer,
    SampleSerializer,
    SheetCommitSerializer,
    SheetCorrectionSerializer,
    SheetListSerializer,
    SheetSerializer,
    SheetTemplateSerializer,
    SheetUploadSerializer,
    SieveSetSerializer,
    SizeFractionSerializer,
    SupplierSerializer,
)
from grainqc.samples.models import (
    Analyte,
    Attribute,
    Crop,
    Cultivar,
    DefectClass,
    Lab,
    LabValue,
    Lot,
    Sample,
    SheetImport,
    SieveSet,
    SizeFraction,
    Supplier,
)
from grainqc.samples.selectors import equal_text, lab_values_of, sheet_template_download
from grainqc.samples.services.imports import (
    commit_import,
    correct_import,
    discard_import,
    preview_again,
    undo_import,
    upload_sheet,
)
from grainqc.samples.services.values import ValueEntry, record_values


class SampleViewSet(RecordViewSet):
    queryset = Sample.objects.all()
    serializer_class = SampleSerializer
    filterset_fields = ("crop", "cultivar", "lot", "code", "archived")
    search_fields = ("code", "group", "lot__code")
    editor = Role.TECHNICIAN

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        """Also filter by attributes, as in site__is=North."""
        for name, text in self.request.query_params.dict().items():
            if name.endswith("__is") and text:
                if not (attribute := Attribute.objects.filter(key=name.removesuffix("__is")).first()):
                    raise BadInputError(_("There is no attribute “%s”.") % name.removesuffix("__is")[:60])
                queryset = queryset.filter(equal_text(attribute.text(), text))
        return super().filter_queryset(queryset)


class AttributeViewSet(RecordViewSet):
    queryset = Attribute.objects.all()
    serializer_class = AttributeSerializer
    filterset_fields = ("key", "archived")
    search_fields = ("key", "name")
    editor = Role.TECHNICIAN


class LotViewSet(RecordViewSet):
    queryset = Lot.objects.all()
    serializer_class = LotSerializer
    filterset_fields = ("supplier", "crop", "cultivar", "crop_year", "code", "archived")
    search_fields = ("code", "vehicle", "ticket", "supplier__name")
    editor = Role.TECHNICIAN


class SupplierViewSet(RecordViewSet):
    queryset = Supplier.objects.all()
    serializer_class = SupplierSerializer
    filterset_fields = ("name", "archived")
    search_fields = ("name", "address")
    editor = Role.TECHNICIAN


class CropViewSet(RecordViewSet):
    queryset = Crop.objects.all()
    serializer_class = CropSerializer
    filterset_fields = ("name", "archived")
    search_fields = ("name",)
    editor = Role.MANAGER


class CultivarViewSet(RecordViewSet):
    queryset = Cultivar.objects.all()
    serializer_class = CultivarSerializer
    filterset_fields = ("crop", "name", "archived")
    search_fields = ("name", "type")
    editor = Role.TECHNICIAN


class DefectClassViewSet(RecordViewSet):
    queryset = DefectClass.objects.all()
    serializer_class = DefectClassSerializer
    filterset_fields = ("crop", "name", "archived")
    search_fields = ("name",)
    editor = Role.MANAGER


class SieveSetViewSet(RecordViewSet):
    queryset = SieveSet.objects.all()
    serializer_class = SieveSetSerializer
    filterset_fields = ("name", "archived")
    search_fields = ("name",)
    editor = Role.MANAGER


class SizeFractionViewSet(RecordViewSet):
    queryset = SizeFraction.objects.all()
    serializer_class = SizeFractionSerializer
    filterset_fields = ("sieve_set", "name", "archived")
    search_fields = ("name",)
    editor = Role.MANAGER


class AnalyteViewSet(RecordViewSet):
    queryset = Analyte.objects.all()
    serializer_class = AnalyteSerializer
    filterset_fields = ("kind", "crop", "key", "archived")
    search_fields = ("key", "name")
    editor = Role.MANAGER


class LabViewSet(RecordViewSet):
    queryset = Lab.objects.all()
    serializer_class = LabSerializer
    filterset_fields = ("name", "archived")
    search_fields = ("name",)
    editor = Role.ADMINISTRATOR


class LabValueViewSet(HistoryViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = LabValue.objects.select_related("analyte", "entered_by")
    serializer_class = LabValueSerializer
    filterset_fields = ("sample", "analyte__key", "fraction", "defect_class")
    ordering_fields = ("id", "entered_at")


class SampleValuesView(generics.GenericAPIView):
    serializer_class = LabValueSerializer
    pagination_class = None
    filter_backends = ()
    editor = Role.TECHNICIAN

    @extend_schema(responses=LabValueSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        return Response(LabValueSerializer(lab_values_of(get_object_or_404(Sample, pk=pk)), many=True).data)

    @extend_schema(request=EntrySerializer(many=True), responses=LabValueSerializer(many=True))
    def post(self, request: Request, pk: int) -> Response:
        """Store all of a list of values, or none. One already in the same place is replaced."""
        sample = get_object_or_404(Sample, pk=pk)
        entries = validate_data(EntrySerializer, request.data, many=True)
        record_values(sample, [ValueEntry(**entry) for entry in entries], current_user(request))
        return self.get(request, pk)


class SheetImportViewSet(ViewSet, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = SheetImport.objects.defer("journal")
    filterset_fields = ("status", "sha256")
    search_fields = ("name",)
    ordering_fields = ("id", "name", "imported_at")

    def get_serializer_class(self) -> type[serializers.BaseSerializer]:
        return SheetListSerializer if self.action == "list" else SheetSerializer

    @extend_schema(
        request={"multipart/form-data": SheetUploadSerializer},
        responses={200: SheetSerializer, 201: SheetSerializer},
    )
    def create(self, request: Request) -> Response:
        """Preview a sheet; nothing is imported yet. A file that is known gives 200 with its import."""
        given = validate_data(SheetUploadSerializer, request.data)
        file, encoding = given["file"], given.get("encoding", "")
        path = Path(file.temporary_file_path())
        return _sheet_response(*upload_sheet(path, file.name, current_user(request), encoding=encoding))

    @extend_schema(request=SheetCorrectionSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Correct the columns, the crop, the encoding or the rows left out, and preview afresh."""
        sheet, corrections = self.get_object(), validate_data(SheetCorrectionSerializer, request.data)
        correct_import(sheet, current_user(request), **corrections)
        return _sheet_response(sheet)

    def perform_destroy(self, instance: SheetImport) -> None:
        discard_import(instance)

    @extend_schema(request=SheetCommitSerializer, responses={200: SheetSerializer, 202: SheetSerializer})
    @action(detail=True, methods=["post"])
    def commit(self, request: Request, pk: int) -> Response:
        """Import all that the preview shows, or nothing. 202 if a job does it."""
        sheet, seen = self.get_object(), validate_data(SheetCommitSerializer, request.data)["stamp"]
        commit_import(sheet, current_user(request), seen)
        return Response(SheetSerializer(sheet).data, status=200 if sheet.imported_at else 202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: int) -> Response:
        undo_import(sheet := self.get_object(), current_user(request))
        return _sheet_response(sheet)

    @extend_schema(request=None, responses={200: SheetSerializer, 201: SheetSerializer})
    @action(detail=True, methods=["post"])
    def again(self, request: Request, pk: int) -> Response:
        """A new preview of the same file, to import columns or rows that were passed over."""
        return _sheet_response(*preview_again(self.get_object(), current_user(request)))

    @extend_schema(responses=FILE_RESPONSE)
    @action(detail=True)
    def file(self, request: Request, pk: int) -> FileResponse:
        sheet = self.get_object()
        return attachment_response(stored_path(sheet.sha256).open("rb"), sheet.name)

    @extend_schema(parameters=[SheetTemplateSerializer], responses=FILE_RESPONSE)
    @action(detail=False, filter_backends=[], pagination_class=None)
    def template(self, request: Request) -> FileResponse:
        wanted = validate_data(SheetTemplateSerializer, request.query_params)
        return sheet_template_download(wanted["crop"] or Lab.current().default_crop, wanted["export"])


def _sheet_response(sheet: SheetImport, created: bool = False) -> Response:
    return Response(SheetSerializer(sheet).data, status=201 if created else 200)
