from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.common.api import ViewSet
from grainqc.common.roles import signed_in
from grainqc.jobs.models import Job
from grainqc.jobs.services import cancel_job, retry_job


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        exclude = ("claim", "heard_at")


class JobViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Job.objects.all()
    serializer_class = JobSerializer
    filterset_fields = ("status", "queue", "task")
    search_fields = ("title",)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        cancel_job(job := self.get_object(), signed_in(request))
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: int) -> Response:
        retry_job(job := self.get_object())
        return Response(JobSerializer(job).data)
