"""The API of a sample's review. It is in this app because the specification decides what to review."""

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.captures.services.labels import LabelsChangedError
from grainqc.certificates.selectors.review import sample_review
from grainqc.common.api import ViewSet, validate_data
from grainqc.results.api.serializers import (
    LabelsChangedSerializer,
    MarkSerializer,
    ObjectSerializer,
    ReviewSerializer,
    SelectionSerializer,
    VisualCheckSerializer,
)
from grainqc.results.selectors.review import label_fields
from grainqc.results.services.review import record_review, record_visual_checks
from grainqc.samples.models import Sample

MAX_MARKS = 20_000


class SampleReviewViewSet(ViewSet):
    queryset = Sample.objects.all()
    filter_backends = ()

    @extend_schema(responses=ReviewSerializer)
    @action(detail=True)
    def review(self, request: Request, pk: int) -> Response:
        """How far the review has come, and how much is left."""
        review = sample_review(self.get_object())
        return Response(ReviewSerializer(vars(review.progress) | {"left": review.left}).data)

    @extend_schema(parameters=[SelectionSerializer], responses=ObjectSerializer(many=True))
    @action(detail=True)
    def kernels(self, request: Request, pk: int) -> Response:
        """The scanned objects with their labels and predicted classes, as the gallery shows them."""
        selection = SelectionSerializer(data=request.query_params).selection()
        objects = sample_review(self.get_object(), selection.settle).select(selection)
        return self.get_paginated_response(self.paginate_queryset(objects))

    @extend_schema(
        request=MarkSerializer(many=True), responses={200: ReviewSerializer, 409: LabelsChangedSerializer}
    )
    @action(detail=True, methods=["post"])
    def labels(self, request: Request, pk: int) -> Response:
        """Label, strike out or clear objects: all of the list, or none."""
        marks = validate_data(MarkSerializer, request.data, many=True, max_length=MAX_MARKS)
        try:
            record_review(self.get_object(), marks, current_user(request))
        except LabelsChangedError as error:
            current = [label_fields(one.extraction, one.row, one.label) for one in error.current]
            return Response({"detail": str(error), "current": current}, status=409)
        return self.review(request, pk)

    @extend_schema(request=VisualCheckSerializer, responses=ReviewSerializer)
    @action(detail=True, methods=["post"], url_path="visual-check")
    def visual_check(self, request: Request, pk: int) -> Response:
        """Record that none of these classes was seen in the whole test portion, or take that back."""
        given = validate_data(VisualCheckSerializer, request.data)
        record_visual_checks(self.get_object(), **given, by=current_user(request))
        return self.review(request, pk)
