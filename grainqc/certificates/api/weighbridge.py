"""The API for importing a weighbridge's sheet."""

from pathlib import Path
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.certificates.models import WeighbridgeSheet
from grainqc.certificates.services.weighbridge import (
    correct_weighbridge_sheet,
    import_weighbridge_sheet,
    upload_weighbridge_sheet,
)
from grainqc.certificates.weighbridge.columns import Holds
from grainqc.certificates.weighbridge.planning import sheet_preview
from grainqc.common.api import ViewSet, validate_data
from grainqc.samples.api.serializers import EncodingField
from grainqc.samples.imports.roles import DATE_ORDERS


class WeighbridgeUploadSerializer(serializers.Serializer):
    file = serializers.FileField()


class WeighbridgeChoicesSerializer(serializers.ModelSerializer):
    columns = serializers.ListField(child=serializers.ChoiceField(Holds.choices, allow_blank=True))
    encoding = EncodingField()
    date_order = serializers.ChoiceField([order.value for order in DATE_ORDERS], allow_blank=True)

    class Meta:
        model = WeighbridgeSheet
        fields: tuple[str, ...] = ("columns", "unit", "date_order", "encoding", "new_suppliers")


class WeighbridgeCommitSerializer(serializers.Serializer):
    stamp = serializers.CharField(default="", help_text="That of the preview you checked.")
    skip_faults = serializers.BooleanField(default=False, help_text="Leave out the rows with errors.")


class WeighbridgeListSerializer(serializers.ModelSerializer):
    class Meta:
        model = WeighbridgeSheet
        fields = ("id", "name", "created_at", "imported_at")


class WeighbridgeSheetSerializer(WeighbridgeChoicesSerializer):
    preview = serializers.SerializerMethodField()

    class Meta(WeighbridgeChoicesSerializer.Meta):
        fields = (
            *WeighbridgeListSerializer.Meta.fields,
            "headings",
            *WeighbridgeChoicesSerializer.Meta.fields,
            "preview",
        )

    def get_preview(self, sheet: WeighbridgeSheet) -> dict[str, Any]:
        return sheet_preview(sheet)


class WeighbridgeSheetViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    """Sheets of deliveries and weights. Upload one, check its `preview`, and commit it."""

    queryset = WeighbridgeSheet.objects.all()
    search_fields = ("name",)
    ordering_fields = ("id",)

    def get_serializer_class(self) -> Any:
        return WeighbridgeListSerializer if self.action == "list" else WeighbridgeSheetSerializer

    @extend_schema(request={"multipart/form-data": WeighbridgeUploadSerializer})
    def create(self, request: Request) -> Response:
        """Store a sheet and preview it. No lot changes yet."""
        file = validate_data(WeighbridgeUploadSerializer, request.data)["file"]
        sheet = upload_weighbridge_sheet(Path(file.temporary_file_path()), file.name)
        return Response(self.get_serializer(sheet).data, 201)

    @extend_schema(request=WeighbridgeChoicesSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Correct how the sheet is read, and preview it again."""
        sheet = self.get_object()
        choices = validate_data(WeighbridgeChoicesSerializer, request.data, partial=True)
        correct_weighbridge_sheet(sheet, **choices)
        return Response(self.get_serializer(sheet).data)

    @extend_schema(request=WeighbridgeCommitSerializer)
    @action(detail=True, methods=["post"])
    def commit(self, request: Request, pk: int) -> Response:
        """Add and change the lots as previewed."""
        sheet, given = self.get_object(), validate_data(WeighbridgeCommitSerializer, request.data)
        import_weighbridge_sheet(sheet, current_user(request), given["stamp"], given["skip_faults"])
        return Response(self.get_serializer(sheet).data)
