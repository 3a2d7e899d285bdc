from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.arrivals.api.serializers import (
    ArrivalSerializer,
    BenchSessionSerializer,
    DismissArrivalsSerializer,
    OpenAtBenchSerializer,
    PlaceArrivalSerializer,
    SampleAtBenchSerializer,
    TurnToSampleSerializer,
    WatchedFolderSerializer,
)
from grainqc.arrivals.models import Arrival, BenchSession, WatchedFolder
from grainqc.arrivals.services.benches import close_at_bench, leave_other_samples, open_at_bench
from grainqc.arrivals.services.inbox import (
    dismiss_arrivals,
    place_arrival,
    return_to_inbox,
    sample_by_typed_code,
)
from grainqc.common.api import RecordViewSet, ViewSet, validate_data
from grainqc.common.roles import Role


class WatchedFolderViewSet(RecordViewSet):
    queryset = WatchedFolder.objects.select_related("state")
    serializer_class = WatchedFolderSerializer
    filterset_fields = ("archived", "instrument")
    search_fields = ("name", "path")
    reader = editor = Role.ADMINISTRATOR


class BenchViewSet(ViewSet, mixins.ListModelMixin):
    """The samples that are open at the instruments' benches."""

    serializer_class = BenchSessionSerializer
    filterset_fields = ("instrument", "sample")

    def get_queryset(self) -> QuerySet[BenchSession]:
        return BenchSession.objects.open()

    @extend_schema(request=OpenAtBenchSerializer)
    @action(detail=False, methods=["post"])
    def open(self, request: Request) -> Response:
        """Send the instrument's files that have no code in their names to this sample."""
        session = open_at_bench(
            by=current_user(request), **validate_data(OpenAtBenchSerializer, request.data)
        )
        return Response(BenchSessionSerializer(session).data)

    @extend_schema(request=SampleAtBenchSerializer, responses={204: None})
    @action(detail=False, methods=["post"])
    def close(self, request: Request) -> Response:
        close_at_bench(**validate_data(SampleAtBenchSerializer, request.data))
        return Response(status=204)

    @extend_schema(request=TurnToSampleSerializer, responses={204: None})
    @action(detail=False, methods=["post"], url_path="leave-others")
    def leave_others(self, request: Request) -> Response:
        """Close every sample that you have open, except this one."""
        leave_other_samples(by=current_user(request), **validate_data(TurnToSampleSerializer, request.data))
        return Response(status=204)


class ArrivalViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    """The files that were found in watched folders. `status=waiting` is the inbox."""

    serializer_class = ArrivalSerializer
    filterset_fields = ("status", "folder", "sample")
    search_fields = ("name",)

    def get_queryset(self) -> QuerySet[Arrival]:
        arrivals = Arrival.objects.prefetch_related("captures")
        return arrivals.waiting() if self.request.GET.get("status") == Arrival.Status.WAITING else arrivals

    @extend_schema(request=PlaceArrivalSerializer)
    @action(detail=True, methods=["post"])
    def place(self, request: Request, pk: int) -> Response:
        """Give a waiting file to a sample. With none, the names inside a zip or table are tried again."""
        arrival, given = self.get_object(), validate_data(PlaceArrivalSerializer, request.data)
        sample = sample_by_typed_code(given["code"]) if given["code"] else given["sample"]
        place_arrival(arrival, sample, current_user(request), given["whole_sample"])
        return Response(ArrivalSerializer(arrival).data)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: int) -> Response:
        dismiss_arrivals([self.get_object().pk], current_user(request))
        return Response(status=204)

    @extend_schema(request=DismissArrivalsSerializer, responses={204: None})
    @action(detail=False, methods=["post"], url_path="dismiss-all")
    def dismiss_all(self, request: Request) -> Response:
        newest = validate_data(DismissArrivalsSerializer, request.data)["up_to"]
        dismiss_arrivals(
            Arrival.objects.filter(pk__lte=newest).values_list("pk", flat=True), current_user(request)
        )
        return Response(status=204)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="return", url_name="return")
    def bring_back(self, request: Request, pk: int) -> Response:
        """Put a dismissed file back in the inbox, or take a placed one off its sample."""
        return_to_inbox(arrival := self.get_object(), current_user(request))
        return Response(ArrivalSerializer(arrival).data)
