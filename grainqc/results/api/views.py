from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.calibrations.api.views import RECORDS_RESPONSE
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture
from grainqc.common.api import EXPORT_PARAMETER, ViewSet, validate_data
from grainqc.common.roles import Role
from grainqc.jobs.api.serializers import JobSerializer
from grainqc.results.api.serializers import (
    AlarmSerializer,
    CheckSerializer,
    ClosingSerializer,
    ContaminationSerializer,
    ExplanationSerializer,
    HealthQuerySerializer,
    ModelHealthSerializer,
    PredictionSerializer,
    ShortlistSerializer,
    SizesSerializer,
)
from grainqc.results.models import Alarm, Check, Prediction, Shortlist
from grainqc.results.selectors.contamination import contamination_download, contamination_records
from grainqc.results.selectors.monitoring import assess_model_health
from grainqc.results.selectors.predictions import prediction_explanations
from grainqc.results.selectors.seed_predictions import seed_download, seed_records
from grainqc.results.selectors.summary import SampleSummary
from grainqc.results.services.alarms import close_alarm
from grainqc.results.services.predictions import predict_again
from grainqc.results.services.shortlists import start_shortlist
from grainqc.samples.models import Sample


class PredictionViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Prediction.objects.prefetch_related("extractions")
    serializer_class = PredictionSerializer
    filterset_fields = ("sample", "model", "in_domain")
    ordering_fields = ("id",)

    @extend_schema(responses=ExplanationSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def explanation(self, request: Request, pk: int) -> Response:
        """What each band added to each predicted number, as SHAP values."""
        return Response(ExplanationSerializer(prediction_explanations(self.get_object()), many=True).data)


class SampleResultsViewSet(ViewSet):
    queryset = Sample.objects.all()
    filter_backends = ()

    @extend_schema(parameters=[EXPORT_PARAMETER], responses=ContaminationSerializer)
    @action(detail=True)
    def contamination(self, request: Request, pk: int) -> HttpResponseBase:
        """Each class's share of each fraction and of the whole sample, by mass and by count."""
        summary = SampleSummary(sample := self.get_object())
        if file_format := request.query_params.get("export"):
            return contamination_download(sample, summary.table, file_format)
        about = {name: getattr(summary, name) for name in ("sieving", "review", "warnings")}
        cells = list(contamination_records(sample, summary.table)) if summary.table else []
        return Response(ContaminationSerializer(about | {"simulated": sample.simulated, "cells": cells}).data)

    @extend_schema(responses=PredictionSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def predictions(self, request: Request, pk: int) -> Response:
        """The current predictions, as the sample's page shows them."""
        current = SampleSummary(self.get_object()).objects.all_predictions
        return Response(PredictionSerializer(sorted(current, key=lambda made: made.pk), many=True).data)

    @extend_schema(responses=SizesSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def sizes(self, request: Request, pk: int) -> Response:
        """Histograms of kernel length and width."""
        return Response(SizesSerializer(SampleSummary(self.get_object()).sizes, many=True).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def predict(self, request: Request, pk: int) -> Response:
        """Predict again, with the models that are active now."""
        return Response(
            JobSerializer(predict_again(self.get_object(), current_user(request))).data, status=202
        )


class SeedViewSet(ViewSet):
    queryset = Capture.objects.select_related("sample", "job", "extraction")
    filter_backends = ()
    pagination_class = None

    @extend_schema(parameters=[EXPORT_PARAMETER], responses=RECORDS_RESPONSE)
    @action(detail=True)
    def seeds(self, request: Request, pk: int) -> HttpResponseBase:
        """Each seed's predicted values in a cube. They are indicative: models learn from samples' means."""
        if file_format := request.query_params.get("export"):
            return seed_download(self.get_object(), file_format)
        return Response(seed_records(self.get_object()))


class AlarmViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Alarm.objects.all()
    serializer_class = AlarmSerializer
    filterset_fields = {"model": ["exact"], "suspends": ["exact"], "closed_at": ["isnull"]}
    ordering_fields = ("id",)
    editor = Role.MANAGER

    @extend_schema(request=ClosingSerializer)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, pk: int) -> Response:
        alarm, closing = self.get_object(), validate_data(ClosingSerializer, request.data)
        close_alarm(alarm, closing["conclusion"], current_user(request))
        return Response(AlarmSerializer(alarm).data)


class CheckViewSet(ViewSet, mixins.ListModelMixin):
    queryset = Check.objects.all()
    serializer_class = CheckSerializer
    filterset_fields = ("model", "sample", "target", "vouched")
    ordering_fields = ("known_at",)


class ShortlistViewSet(ViewSet, mixins.CreateModelMixin, mixins.RetrieveModelMixin):
    queryset = Shortlist.objects.select_related("job")
    serializer_class = ShortlistSerializer
    filter_backends = ()

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = start_shortlist(serializer.validated_data["model"], current_user(self.request))


class ModelHealthViewSet(ViewSet):
    queryset = ModelVersion.objects.all()
    filter_backends = ()

    @extend_schema(parameters=[HealthQuerySerializer], responses=ModelHealthSerializer)
    @action(detail=True)
    def health(self, request: Request, pk: int) -> Response:
        query = validate_data(HealthQuerySerializer, request.query_params)
        return Response(ModelHealthSerializer(assess_model_health(self.get_object(), **query)).data)
