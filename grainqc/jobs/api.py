from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grainqc.common.api import ViewSet
from grainqc.common.roles import signed_in
from grainqc.jobs.models import Job
from grainqc.jobs.services import cancel_job, retry_job
from grainqc.jobs.status import current_status


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        exclude = ("claim", "heard_at")


class OfJobSerializer(serializers.ModelSerializer):
    """Includes the status and error of the job that carries this request out."""

    status = serializers.ChoiceField(Job.Status.choices, source="job.status", read_only=True)
    error = serializers.CharField(source="job.error", read_only=True)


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


class ProcessSerializer(serializers.Serializer):
    role = serializers.CharField()
    host = serializers.CharField()
    pid = serializers.IntegerField()
    heard_at = serializers.DateTimeField()


class BacklogSerializer(serializers.Serializer):
    queue = serializers.CharField()
    workers = serializers.IntegerField()
    running = serializers.IntegerField()
    waiting = serializers.IntegerField()
    waiting_since = serializers.DateTimeField(allow_null=True)


class StatusSerializer(serializers.Serializer):
    problems = serializers.ListField(child=serializers.CharField())
    database = serializers.CharField()
    broker = serializers.CharField()
    broker_answers = serializers.BooleanField()
    processes = ProcessSerializer(many=True)
    queues = BacklogSerializer(many=True)
    failed_count = serializers.IntegerField()
    failures = JobSerializer(many=True)
    disk_free_bytes = serializers.IntegerField()
    disk_total_bytes = serializers.IntegerField()
    last_backup_at = serializers.DateTimeField(allow_null=True)


class StatusView(APIView):
    @extend_schema(responses=StatusSerializer)
    def get(self, request: Request) -> Response:
        """Workers, queues, failures, disk space and the last backup. A monitor can watch `problems`."""
        return Response(StatusSerializer(current_status()).data)
