from rest_framework import serializers

from grainqc.backups.models import BackupRun, BackupSchedule
from grainqc.common.api import RECORD_FIELDS, RecordSerializer
from grainqc.jobs.api.serializers import JobStatusSerializer


class BackupScheduleSerializer(RecordSerializer):
    problem = serializers.CharField(read_only=True, help_text="Blank unless the last backup failed.")

    class Meta(RecordSerializer.Meta):
        model = BackupSchedule
        fields = ("id", "folder", "at", "problem", *RECORD_FIELDS)


class BackupRunSerializer(JobStatusSerializer):
    class Meta:
        model = BackupRun
        exclude = ("waits_for_folder", "failure_told")
