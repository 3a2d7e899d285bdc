from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.common.api import HistoryViewSet, RecordSerializer, optional, validated
from grainqc.common.roles import Role, signed_in
from grainqc.samples.models import Analyte, DefectClass, LabValue, Sample, SizeFraction
from grainqc.samples.values import Entry, record_values, values_of


class SampleSerializer(RecordSerializer):
    simulated = serializers.BooleanField(read_only=True)
    locked_at = serializers.DateTimeField(read_only=True, allow_null=True)
    sieve_set: Any = serializers.PrimaryKeyRelatedField(read_only=True, allow_null=True)


class DefectClassSerializer(RecordSerializer):
    is_sound = serializers.BooleanField(read_only=True)


@extend_schema_field(
    {"oneOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}], "nullable": True}
)
class ValueField(serializers.Field):
    def to_internal_value(self, data: Any) -> Any:
        return data  # parsed later, according to the analyte's kind

    def to_representation(self, value: Any) -> Any:
        return value


class EntrySerializer(serializers.Serializer):
    analyte = serializers.SlugRelatedField("key", queryset=Analyte.objects.all())
    value = ValueField(allow_null=True, help_text="null withdraws the value.")
    fraction = optional(SizeFraction)
    defect_class = optional(DefectClass)
    replicate = serializers.IntegerField(min_value=1, max_value=999, default=1)
    examined = serializers.FloatField(
        allow_null=True, default=None, help_text="Kernels or grams, for damage."
    )


class LabValueSerializer(EntrySerializer):
    id = serializers.IntegerField(read_only=True)
    sample = serializers.IntegerField(source="sample_id", read_only=True)
    entered_by = serializers.CharField(read_only=True, allow_null=True)
    entered_at = serializers.DateTimeField(read_only=True)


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
        return Response(LabValueSerializer(values_of(get_object_or_404(Sample, pk=pk)), many=True).data)

    @extend_schema(request=EntrySerializer(many=True), responses=LabValueSerializer(many=True))
    def post(self, request: Request, pk: int) -> Response:
        """Store all of a list of values, or none. One already in the same place is replaced."""
        sample = get_object_or_404(Sample, pk=pk)
        entries = validated(EntrySerializer, request.data, many=True)
        record_values(sample, [Entry(**entry) for entry in entries], signed_in(request))
        return self.get(request, pk)
