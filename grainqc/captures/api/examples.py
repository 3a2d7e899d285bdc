"""The API of example kernels."""

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.captures.models import ExampleKernel
from grainqc.captures.services.examples import keep_examples
from grainqc.common.api import ViewSet, validate_data


class ExampleKernelSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    extraction = serializers.IntegerField(source="extraction_id", min_value=1)
    row = serializers.IntegerField(min_value=0)
    defect_class = serializers.IntegerField(source="defect_class_id", read_only=True)


class ExampleKernelViewSet(ViewSet, mixins.ListModelMixin, mixins.DestroyModelMixin):
    queryset = ExampleKernel.objects.valid()
    serializer_class = ExampleKernelSerializer
    filterset_fields = ("defect_class",)
    ordering_fields = ("id",)

    @extend_schema(request=ExampleKernelSerializer(many=True), responses={204: None})
    def create(self, request: Request) -> Response:
        """Keep labelled kernels as examples of their classes: all of the list, or none."""
        given = validate_data(ExampleKernelSerializer, request.data, many=True)
        keep_examples([(one["extraction_id"], one["row"]) for one in given], current_user(request))
        return Response(status=204)
