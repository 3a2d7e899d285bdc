from pathlib import Path
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.common.api import FILE, ViewSet, optional, validated
from grainqc.common.exports import FORMATS, attachment
from grainqc.common.roles import signed_in
from grainqc.common.store import stored_path
from grainqc.samples.imports import services
from grainqc.samples.imports.columns import Holds, ReadAs
from grainqc.samples.imports.preview import Preview
from grainqc.samples.imports.template import template_for
from grainqc.samples.models import Analyte, Crop, Lab, SheetImport


def _name_field(about: str) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=100, help_text=about)


class SheetColumnSerializer(serializers.Serializer):
    index = serializers.IntegerField(min_value=0)
    heading = serializers.CharField(read_only=True)
    holds = serializers.ChoiceField(
        Holds.choices, default="", allow_blank=True, help_text="Blank: passed over."
    )
    analyte = _name_field("The key, for a column of values. Blank where each row names its own.")
    fraction = _name_field("The size fraction's name.")
    defect_class = _name_field("The defect class's name.")
    read_as = serializers.ChoiceField(ReadAs.choices, default="", allow_blank=True)
    names = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        default=dict,
        help_text="For the column that names analytes: a name's key, or blank to pass its rows over.",
    )
    chosen = serializers.BooleanField(read_only=True, help_text="By a person, now or for an earlier sheet.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        keys = {attrs["analyte"], *attrs["names"].values()} - {""}
        if unknown := keys - set(Analyte.objects.values_list("key", flat=True)):
            raise serializers.ValidationError(_("No analyte has the key “%s”.") % min(unknown))
        if attrs["analyte"] and attrs["holds"] != Holds.EXAMINED:
            attrs["holds"] = Holds.VALUE.value
        return attrs


class SheetCorrectionSerializer(serializers.Serializer):
    columns = SheetColumnSerializer(many=True, required=False, help_text="Only those that change.")
    crop = optional(Crop, help_text="Of new samples whose row or lot names none.")
    left_out = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Rows, as a spreadsheet numbers them."
    )


class SheetUploadSerializer(serializers.Serializer):
    file = serializers.FileField()


class SheetCommitSerializer(serializers.Serializer):
    stamp = _name_field("That of the preview you checked, to be refused if there is a later one.")


class SheetTemplateSerializer(serializers.Serializer):
    crop = optional(Crop)
    export = serializers.ChoiceField(FORMATS, default="xlsx")


class SheetListSerializer(serializers.ModelSerializer):
    class Meta:
        model = SheetImport
        exclude = ("journal", "format_version", "columns", "left_out", "preview")


class SheetSerializer(serializers.ModelSerializer):
    columns = SheetColumnSerializer(many=True, read_only=True)
    preview = serializers.SerializerMethodField(help_text="null until a large sheet's job is done.")

    class Meta:
        model = SheetImport
        exclude = ("journal", "format_version")

    def get_preview(self, sheet: SheetImport) -> Preview | None:
        return sheet.preview


class SheetViewSet(ViewSet, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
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
        file = validated(SheetUploadSerializer, request.data)["file"]
        path = Path(file.temporary_file_path())
        return _sheet_response(*services.upload_sheet(path, file.name, signed_in(request)))

    @extend_schema(request=SheetCorrectionSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Correct the columns, the crop or the rows left out, and preview afresh."""
        sheet, corrections = self.get_object(), validated(SheetCorrectionSerializer, request.data)
        services.correct_import(sheet, signed_in(request), **corrections)
        return _sheet_response(sheet)

    def perform_destroy(self, instance: SheetImport) -> None:
        services.discard_import(instance)

    @extend_schema(request=SheetCommitSerializer, responses={200: SheetSerializer, 202: SheetSerializer})
    @action(detail=True, methods=["post"])
    def commit(self, request: Request, pk: int) -> Response:
        """Import all that the preview shows, or nothing. 202 if a job does it."""
        sheet, seen = self.get_object(), validated(SheetCommitSerializer, request.data)["stamp"]
        services.commit_import(sheet, signed_in(request), seen)
        return Response(SheetSerializer(sheet).data, status=200 if sheet.imported_at else 202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: int) -> Response:
        services.undo_import(sheet := self.get_object(), signed_in(request))
        return _sheet_response(sheet)

    @extend_schema(request=None, responses={200: SheetSerializer, 201: SheetSerializer})
    @action(detail=True, methods=["post"])
    def again(self, request: Request, pk: int) -> Response:
        """A new preview of the same file, to import columns or rows that were passed over."""
        return _sheet_response(*services.preview_again(self.get_object(), signed_in(request)))

    @extend_schema(responses=FILE)
    @action(detail=True)
    def file(self, request: Request, pk: int) -> FileResponse:
        sheet = self.get_object()
        return attachment(stored_path(sheet.sha256).open("rb"), sheet.name)

    @extend_schema(parameters=[SheetTemplateSerializer], responses=FILE)
    @action(detail=False, filter_backends=[], pagination_class=None)
    def template(self, request: Request) -> FileResponse:
        wanted = validated(SheetTemplateSerializer, request.query_params)
        return template_for(wanted["crop"] or Lab.current().default_crop, wanted["export"])


def _sheet_response(sheet: SheetImport, created: bool = False) -> Response:
    return Response(SheetSerializer(sheet).data, status=201 if created else 200)
