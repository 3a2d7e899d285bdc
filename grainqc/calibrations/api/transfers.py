"""The API of transfers."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.calibrations.api.serializers import TrainingRunSerializer
from grainqc.calibrations.models import Transfer
from grainqc.calibrations.selectors.transfers import Standard, standards_of
from grainqc.calibrations.services.transfers import (
    request_candidate,
    restore_standard,
    skip_standard,
    start_transfer,
)
from grainqc.common.api import ViewSet, validate_data
from grainqc.samples.models import Sample


class TransferSerializer(serializers.ModelSerializer):
    runs: Any = serializers.PrimaryKeyRelatedField(many=True, read_only=True)

    class Meta:
        model = Transfer
        fields = ("id", "model", "instrument", "changed_at", "skipped", "runs", "created_at")


class StandardSerializer(serializers.Serializer):
    sample = serializers.IntegerField(source="sample.pk")
    code = serializers.CharField(source="sample.code")
    old = serializers.SerializerMethodField(help_text="Its captures from the model's instrument.")
    new = serializers.SerializerMethodField(help_text="Those from the new one; none if it is still to scan.")

    def get_old(self, standard: Standard) -> list[int]:
        return [capture.pk for capture in standard.old]

    def get_new(self, standard: Standard) -> list[int]:
        return [capture.pk for capture in standard.new]


class StandardChoiceSerializer(serializers.Serializer):
    sample = serializers.PrimaryKeyRelatedField(queryset=Sample.objects.all())


class TransferViewSet(ViewSet, mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Transfer.objects.prefetch_related("skipped", "runs")
    serializer_class = TransferSerializer
    filterset_fields = ("model", "instrument")
    ordering_fields = ("id",)

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = start_transfer(**serializer.validated_data)

    @extend_schema(responses=StandardSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def standards(self, request: Request, pk: int) -> Response:
        """The samples that have been scanned on both instruments, and those that are still to scan."""
        return Response(StandardSerializer(standards_of(self.get_object()), many=True).data)

    @extend_schema(request=StandardChoiceSerializer, responses=StandardSerializer(many=True))
    @action(detail=True, methods=["post"], filter_backends=[], pagination_class=None)
    def skip(self, request: Request, pk: int) -> Response:
        """Do without a standard. The next best sample takes its place."""
        skip_standard(self.get_object(), **validate_data(StandardChoiceSerializer, request.data))
        return self.standards(request, pk)

    @extend_schema(request=StandardChoiceSerializer, responses=StandardSerializer(many=True))
    @action(detail=True, methods=["post"], filter_backends=[], pagination_class=None)
    def restore(self, request: Request, pk: int) -> Response:
        """Use a skipped standard again."""
        restore_standard(self.get_object(), **validate_data(StandardChoiceSerializer, request.data))
        return self.standards(request, pk)

    @extend_schema(request=None, responses={202: TrainingRunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, pk: int) -> Response:
        """Make a candidate from the standards that have been scanned."""
        run = request_candidate(self.get_object(), current_user(request))
        return Response(TrainingRunSerializer(run).data, status=202)
