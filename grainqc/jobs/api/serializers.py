from rest_framework import serializers

from grainqc.jobs.models import Job


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        exclude = ("claim", "heard_at")


class JobStatusSerializer(serializers.ModelSerializer):
    """Includes the status and error of the job that carries this request out."""

    status = serializers.ChoiceField(Job.Status.choices, source="job.status", read_only=True)
    error = serializers.CharField(source="job.error", read_only=True)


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


class DamagedFileSerializer(serializers.Serializer):
    sha256 = serializers.CharField()
    message = serializers.CharField()
    url = serializers.CharField(help_text="The page of the record that it belongs to, or blank.")


class RepairSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), min_length=1, write_only=True)
    repaired = serializers.IntegerField(read_only=True)


class StatusSerializer(serializers.Serializer):
    problems = serializers.ListField(child=serializers.CharField())
    database = serializers.CharField()
    broker = serializers.CharField()
    broker_answers = serializers.BooleanField()
    processes = ProcessSerializer(many=True)
    queues = BacklogSerializer(many=True)
    damaged_files = DamagedFileSerializer(many=True)
    failed_count = serializers.IntegerField()
    failures = JobSerializer(many=True)
    disk_free_bytes = serializers.IntegerField(source="disk.free_bytes")
    disk_total_bytes = serializers.IntegerField(source="disk.total_bytes")
    disk_bytes_per_day = serializers.IntegerField(source="disk.bytes_per_day")
    disk_days_left = serializers.IntegerField(source="disk.days_left", allow_null=True)
    last_backup_at = serializers.DateTimeField(allow_null=True)
