"""Serializers for a report's lots, report schedules and sent reports."""

from django.urls import reverse
from rest_framework import serializers

from grainqc.common.api import RECORD_FIELDS, RecordSerializer
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.services import next_report_due_at
from grainqc.samples.models import Lot


class ReportedLotSerializer(serializers.ModelSerializer):
    outcome = serializers.CharField()
    decided_by = serializers.CharField(allow_null=True)
    tonnes = serializers.FloatField(source="counted_tonnes", allow_null=True)
    payable_tonnes = serializers.FloatField(allow_null=True)
    certificate = serializers.IntegerField(allow_null=True)

    class Meta:
        model = Lot
        fields = (
            *("id", "code", "supplier", "crop", "cultivar", "crop_year", "received_at"),
            *("outcome", "decided_by", "tonnes", "payable_tonnes", "certificate"),
        )


class SentReportSerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField(["waiting", "failed", "sent", "unsent"])
    files = serializers.SerializerMethodField()

    class Meta:
        model = SentReport
        exclude = ("mailed",)

    def get_files(self, sent: SentReport) -> list[str]:
        return [reverse("api:sentreport-file", args=[sent.pk, name]) for name in sent.files]


class ReportScheduleSerializer(RecordSerializer):
    next_due = serializers.SerializerMethodField()

    class Meta(RecordSerializer.Meta):
        model = ReportSchedule
        fields = (
            "id",
            "name",
            "frequency",
            "recipients",
            "crop",
            "cultivar",
            "supplier",
            "crop_year",
            *RECORD_FIELDS,
            "next_due",
        )

    def get_next_due(self, schedule: ReportSchedule) -> str | None:
        return due.isoformat() if (due := next_report_due_at(schedule)) else None
