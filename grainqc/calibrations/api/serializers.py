from typing import Any

from rest_framework import serializers

from analysis.pipeline import pipelines
from grainqc.calibrations.models import (
    Comparison,
    Correction,
    Exclusion,
    ModelVersion,
    Revalidation,
    Schedule,
    ScheduledRun,
    TrainingRun,
)
from grainqc.calibrations.services.schedules import count_new_references
from grainqc.captures.models import Capture, Instrument
from grainqc.common.api import RECORD_FIELDS, RecordSerializer, optional_id_field
from grainqc.jobs.api.serializers import JobStatusSerializer
from grainqc.samples.models import Analyte, Crop, SizeFraction


class TrainingSerializer(serializers.Serializer):
    pipeline = serializers.ChoiceField(list(pipelines()))
    crop = optional_id_field(Crop)
    instrument = optional_id_field(Instrument)
    fraction = optional_id_field(SizeFraction, help_text="Left out, all fractions are pooled.")
    analytes = serializers.SlugRelatedField("key", queryset=Analyte.objects.all(), many=True, required=False)
    recipes = serializers.ListField(child=serializers.CharField(), required=False, max_length=50)
    compare_all = serializers.BooleanField(default=False, help_text="Train every recipe.")
    options = serializers.DictField(required=False)
    sound_or_damaged = serializers.BooleanField(default=False)
    grouping = serializers.CharField(
        required=False, help_text="lot, cultivar, sample, capture or attribute:KEY."
    )
    test = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=200,
        help_text="Samples to test on only, as KEY=VALUE: an attribute, crop_year or cultivar.",
    )
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)


class TrainingRunSerializer(JobStatusSerializer):
    notes = serializers.JSONField(source="dataset.notes", read_only=True, default=list)
    row_samples = serializers.JSONField(source="dataset.row_samples", read_only=True, default=list)
    exclusions = serializers.JSONField(source="dataset.exclusions", read_only=True, default=list)
    models: Any = serializers.PrimaryKeyRelatedField(source="versions", many=True, read_only=True)

    class Meta:
        model = TrainingRun
        exclude = ("dataset",)


class RevalidationSerializer(JobStatusSerializer):
    class Meta:
        model = Revalidation
        exclude = ("id", "model", "scores_sha256")


class ModelVersionSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="__str__", read_only=True)
    revalidation = RevalidationSerializer(read_only=True, allow_null=True)

    class Meta:
        model = ModelVersion
        exclude = ("revision",)


class ModelImportSerializer(serializers.Serializer):
    file = serializers.FileField()
    crop = serializers.PrimaryKeyRelatedField(queryset=Crop.objects.all())
    instrument = optional_id_field(Instrument)
    fraction = optional_id_field(SizeFraction)
    basis = serializers.ChoiceField(
        Analyte.Basis.choices,
        allow_blank=True,
        default="",
        help_text="Of the lab values that it was trained on, if the file does not say.",
    )


class ModelContentsSerializer(serializers.Serializer):
    holds_training_rows = serializers.BooleanField()
    holds_lab_values = serializers.BooleanField()
    simulated = serializers.BooleanField()


class TrainingCaptureSerializer(serializers.ModelSerializer):
    excluded = serializers.BooleanField(read_only=True)

    class Meta:
        model = Capture
        fields = ("id", "name", "sample", "excluded")


class ComparisonSerializer(JobStatusSerializer):
    class Meta:
        model = Comparison
        fields = "__all__"


class CorrectionSerializer(JobStatusSerializer):
    class Meta:
        model = Correction
        fields = "__all__"


class ScheduleSerializer(RecordSerializer):
    next_run = serializers.DateTimeField(read_only=True, allow_null=True)
    new_references = serializers.SerializerMethodField()

    class Meta(RecordSerializer.Meta):
        model = Schedule
        fields = (
            "id",
            "model",
            "cadence",
            "at",
            "weekday",
            "day_of_month",
            "after_values",
            "enabled",
            *RECORD_FIELDS,
            "next_run",
            "new_references",
        )

    def get_new_references(self, schedule: Schedule) -> int:
        return count_new_references(schedule)


class ScheduledRunSerializer(JobStatusSerializer):
    outcome = serializers.CharField(read_only=True)

    class Meta:
        model = ScheduledRun
        exclude = ("failure_told",)


class ExclusionSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Exclusion
        fields = ("id", "sample", "pipeline", "reason", *RECORD_FIELDS)
