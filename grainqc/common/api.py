"""Base serializers, base viewsets and helpers that every app's API uses."""

from typing import Any

from django.db.models import Model
from django.urls import URLPattern
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from grainqc.common.exports import EXPORT_FORMATS
from grainqc.common.records import last_version_or_404, list_changes, remove_record, save_record
from grainqc.common.roles import Role

EXPORT_PARAMETER = OpenApiParameter(
    "export", enum=EXPORT_FORMATS, description="Answer with a file in this format."
)
FILE_RESPONSE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}
RECORD_FIELDS = ("archived", "revision", "created_at")


def optional_id_field(model: type[Model], **options: Any) -> serializers.PrimaryKeyRelatedField:
    """Return a field for the id of a `model` record, which may be null or left out."""
    queryset = model._default_manager.all()
    return serializers.PrimaryKeyRelatedField(queryset=queryset, allow_null=True, default=None, **options)


def validate_data(serializer: type[serializers.Serializer], data: Any, **options: Any) -> Any:
    """Return the validated data, or raise a 400 error that names each invalid field."""
    given = serializer(data=data, **options)
    given.is_valid(raise_exception=True)
    return given.validated_data


def viewset_routes(
    slug: str, viewset: type[viewsets.ViewSetMixin], name: str | None = None
) -> list[URLPattern]:
    """Return the URL patterns of a viewset under `slug`."""
    router = SimpleRouter(use_regex_path=False)
    router.register(slug, viewset, name)
    return list(router.urls)  # type: ignore[arg-type]


class DifferenceSerializer(serializers.Serializer):
    field = serializers.CharField()
    before = serializers.CharField()
    after = serializers.CharField()


class ChangeSerializer(serializers.Serializer):
    at = serializers.DateTimeField()
    by = serializers.CharField()
    record = serializers.CharField()
    action = serializers.CharField()
    reason = serializers.CharField()
    differences = DifferenceSerializer(many=True)


class RecordSerializer(serializers.ModelSerializer):
    """Saves through `save_record`, so that the model validates a record for pages and the API alike."""

    revision = serializers.IntegerField(
        required=False, min_value=1, help_text="Send the one you read, to be refused if it has changed since."
    )

    class Meta:
        model: Any
        validators: list[Any] = []

    def get_unique_together_constraints(self, model: Any) -> Any:
        return []  # DRF would make their optional fields required

    def create(self, validated_data: dict[str, Any]) -> Any:
        return self.update(self.Meta.model(), validated_data | {"revision": 1})

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return save_record(instance)


# `HasRole` requires the `reader` role for safe methods, and the `editor` role for the others.
class ViewSet(viewsets.GenericViewSet):
    lookup_value_converter = "int"
    reader = Role.VIEWER
    editor = Role.TECHNICIAN


class HistoryViewSet(ViewSet):
    @extend_schema(responses=ChangeSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def history(self, request: Request, pk: int) -> Response:
        records = self.get_queryset()
        record = records.filter(pk=pk).first() or last_version_or_404(records.model, pk)
        page = self.paginate_queryset(list_changes(record))
        return self.get_paginated_response(ChangeSerializer(page, many=True).data)


class RecordViewSet(HistoryViewSet, viewsets.ModelViewSet):
    def perform_destroy(self, instance: Any) -> None:
        remove_record(instance)
