"""Serializers for a report's lots, report schedules and sent reports."""

from django.urls import reverse
from rest_framework import serializers

from grainqc.common.api import RECORD_FIELDS, RecordSerializer
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.services.sending import next_report_due_at
from grainqc.samples.models import Lot


class ReportedLotSerializer(serializers.ModelSerializer):
    """A lot as the report counts it: as its certificate states it, if it has one."""

    supplier = serializers.IntegerField(source="stated_supplier", allow_null=True)
    crop = serializers.IntegerField(source="stated_crop")
    cultivar = serializers.IntegerField(source="stated_cultivar", allow_null=True)
    crop_year = serializers.IntegerField(source="stated_crop_year", allow_null=True)
    received_at = serializers.DateTimeField(source="stated_received_at")
    outcome = serializers.CharField()
    decided_by = serializers.CharField(allow_null=True)
    tonnes = serializers.FloatField(source="counted_tonnes", allow_null=True)
    payable_tonnes = serializers.FloatField(source="settled_tonnes", allow_null=True)
    certificate = serializers.IntegerField(allow_null=True)

    class Meta:
        model = Lot
        fields: tuple[str, ...] = (
            *("id", "code", "supplier", "crop", "cultivar", "crop_year", "received_at"),
            *("outcome", "decided_by", "tonnes", "payable_tonnes", "certificate"),
            *("ticket", "gross_tonnes", "tare_tonnes", "destination"),
        )


class SettledLotSerializer(ReportedLotSerializer):
    certificate_number = serializers.CharField(allow_null=True)
    deduction_percent = serializers.FloatField(allow_null=True)
    price_per_tonne = serializers.FloatField(allow_null=True)
    amount = serializers.FloatField(allow_null=True)

    class Meta(ReportedLotSerializer.Meta):
        fields = (
            *ReportedLotSerializer.Meta.fields,
            *("vehicle", "certificate_number", "deduction_percent", "price_per_tonne", "amount"),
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
