"""An instrument's API, with the references that it keeps."""

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.captures.instruments import keep_references, retire_references
from grainqc.captures.models import ReferenceFile
from grainqc.captures.requests import file_list, received
from grainqc.common.api import FILE, RecordViewSet, validated
from grainqc.common.exports import attachment
from grainqc.common.roles import Role, signed_in


class ReferenceFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = ReferenceFile
        fields = ("id", "name", "role", "sha256", "size_bytes", "uploaded_by", "created_at", "archived")


class NewReferencesSerializer(serializers.Serializer):
    white = file_list(default=list, help_text="Its header and its data file.")
    dark = file_list(default=list, help_text="Its header and its data file.")


class InstrumentViewSet(RecordViewSet):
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
        sent = validated(NewReferencesSerializer, request.data)
        files = [file for role, parts in sent.items() for file in received(parts, role=role)]
        keep_references(self.get_object(), files, signed_in(request))
        return Response(status=204)

    @extend_schema(responses={204: None})
    @references.mapping.delete
    def withdraw_references(self, request: Request, pk: int) -> Response:
        """From now on, cubes must bring their own."""
        retire_references(self.get_object())
        return Response(status=204)

    @extend_schema(operation_id="instruments_references_download", responses=FILE)
    @action(detail=True, url_path="references/<int:file_id>")
    def reference(self, request: Request, pk: int, file_id: int) -> FileResponse:
        """A file as it was uploaded."""
        file = get_object_or_404(ReferenceFile, instrument_id=pk, pk=file_id).as_file()
        return attachment(file.path.open("rb"), file.name)
