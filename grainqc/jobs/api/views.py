from pathlib import Path

from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grainqc.accounts.authentication import current_user
from grainqc.common.api import ViewSet, validate_data
from grainqc.common.roles import Role
from grainqc.jobs.api.serializers import JobSerializer, RepairSerializer, StatusSerializer
from grainqc.jobs.models import Job
from grainqc.jobs.selectors import current_status
from grainqc.jobs.services.queueing import cancel_job, retry_job
from grainqc.jobs.services.repair import repair_from_copies


class JobViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Job.objects.all()
    serializer_class = JobSerializer
    filterset_fields = ("status", "queue", "task")
    search_fields = ("title",)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        cancel_job(job := self.get_object(), current_user(request))
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: int) -> Response:
        retry_job(job := self.get_object())
        return Response(JobSerializer(job).data)


class RepairView(APIView):
    parser_classes = [MultiPartParser]
    editor = Role.TECHNICIAN

    @extend_schema(request=RepairSerializer, responses=RepairSerializer)
    def post(self, request: Request) -> Response:
        """Repair damaged stored files from good copies of them, or from a backup."""
        files = validate_data(RepairSerializer, request.data)["files"]
        return Response({"repaired": repair_from_copies(Path(file.temporary_file_path()) for file in files)})


class StatusView(APIView):
    @extend_schema(responses=StatusSerializer)
    def get(self, request: Request) -> Response:
        """Workers, queues, failures, disk space and the last backup. A monitor can watch `problems`."""
        return Response(StatusSerializer(current_status()).data)
