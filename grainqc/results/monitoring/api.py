from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.calibrations.models import ModelVersion
from grainqc.common.api import ViewSet, validated
from grainqc.common.roles import Role, signed_in
from grainqc.jobs.api import OfJobSerializer
from grainqc.results.health import health_of
from grainqc.results.models import Alarm, Check, Shortlist
from grainqc.results.monitoring.alarms import close_alarm
from grainqc.results.monitoring.shortlists import start_shortlist, still_waiting


class AlarmSerializer(serializers.ModelSerializer):
    class Meta:
        model = Alarm
        exclude = ("covers_until",)


class ClosingSerializer(serializers.Serializer):
    conclusion = serializers.CharField(max_length=2000, help_text="What was found, and what was done.")


class AlarmViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Alarm.objects.all()
    serializer_class = AlarmSerializer
    filterset_fields = {"model": ["exact"], "suspends": ["exact"], "closed_at": ["isnull"]}
    ordering_fields = ("id",)
    editor = Role.MANAGER

    @extend_schema(request=ClosingSerializer)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, pk: int) -> Response:
        alarm, closing = self.get_object(), validated(ClosingSerializer, request.data)
        close_alarm(alarm, closing["conclusion"], signed_in(request))
        return Response(AlarmSerializer(alarm).data)


class CheckSerializer(serializers.ModelSerializer):
    class Meta:
        model = Check
        exclude = ("id",)


class CheckViewSet(ViewSet, mixins.ListModelMixin):
    queryset = Check.objects.all()
    serializer_class = CheckSerializer
    filterset_fields = ("model", "sample", "target", "vouched")
    ordering_fields = ("known_at",)


class ShortlistSerializer(OfJobSerializer):
    samples = serializers.SerializerMethodField(help_text="The picks that still wait, the best first.")

    class Meta:
        model = Shortlist
        exclude = ("sample_ids",)
        read_only_fields = ("job", "considered")

    def get_samples(self, shortlist: Shortlist) -> list[int]:
        return [sample.pk for sample in still_waiting(shortlist)]


class ShortlistViewSet(ViewSet, mixins.CreateModelMixin, mixins.RetrieveModelMixin):
    queryset = Shortlist.objects.select_related("job")
    serializer_class = ShortlistSerializer
    filter_backends = ()

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = start_shortlist(serializer.validated_data["model"], signed_in(self.request))


class TestsSerializer(serializers.Serializer):
    n = serializers.IntegerField()
    bias, bias_limit, sep, sep_limit, rmsep, slope, slope_limit = (serializers.FloatField() for _ in range(7))
    failed = serializers.ListField(child=serializers.CharField())


class TargetHealthSerializer(serializers.Serializer):
    target = serializers.CharField(source="record.target")
    unit = serializers.CharField()
    n = serializers.IntegerField()
    summary = serializers.CharField()
    tests = TestsSerializer(allow_null=True)
    agreement = serializers.DictField(allow_null=True, help_text="value, low, high and n.")
    cusum = serializers.ListField(child=serializers.FloatField(), help_text="1 suspends the model.")


class ModelHealthSerializer(serializers.Serializer):
    state = serializers.CharField(help_text="healthy, alarm, suspended or unchecked.")
    outside = serializers.DictField(help_text="The share out of domain: value, low, high and n.")
    targets = TargetHealthSerializer(many=True)


class HealthQuerySerializer(serializers.Serializer):
    withheld_too = serializers.BooleanField(default=False, help_text="Count answers that the model withheld.")


class ModelHealthViewSet(ViewSet):
    queryset = ModelVersion.objects.all()
    filter_backends = ()

    @extend_schema(parameters=[HealthQuerySerializer], responses=ModelHealthSerializer)
    @action(detail=True)
    def health(self, request: Request, pk: int) -> Response:
        query = validated(HealthQuerySerializer, request.query_params)
        return Response(ModelHealthSerializer(health_of(self.get_object(), **query)).data)
