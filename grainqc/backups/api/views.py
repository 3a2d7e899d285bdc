from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from grainqc.accounts.authentication import current_user
from grainqc.backups.api.serializers import BackupRunSerializer, BackupScheduleSerializer
from grainqc.backups.models import BackupSchedule
from grainqc.backups.services.schedules import start_backup
from grainqc.common.api import RecordViewSet
from grainqc.common.roles import Role


class BackupScheduleViewSet(RecordViewSet):
    queryset = BackupSchedule.objects.all()
    serializer_class = BackupScheduleSerializer
    filterset_fields = ("archived",)
    search_fields = ("folder",)
    reader = editor = Role.ADMINISTRATOR

    @extend_schema(request=None, responses={202: BackupRunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, pk: int) -> Response:
        """Make a backup now."""
        return Response(BackupRunSerializer(start_backup(self.get_object(), current_user(request))).data, 202)

    @extend_schema(responses=BackupRunSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def runs(self, request: Request, pk: int) -> Response:
        """Its backups, newest first."""
        page = self.paginate_queryset(self.get_object().runs.select_related("job"))
        return self.get_paginated_response(BackupRunSerializer(page, many=True).data)
