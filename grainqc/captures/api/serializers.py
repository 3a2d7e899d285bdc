"""Serializers for uploads, captures and instruments' references."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile
from django.utils.translation import gettext as _
from rest_framework import serializers

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.pipeline import pipelines
from grainqc.accounts.authentication import current_user
from grainqc.captures.models import (
    MAX_DPI,
    MIN_DPI,
    Batch,
    Capture,
    CaptureFile,
    Extraction,
    Instrument,
    ReferenceFile,
)
from grainqc.captures.services.captures import update_capture
from grainqc.captures.services.upload_planning import Upload
from grainqc.common.api import RECORD_FIELDS, RecordSerializer, optional_id_field
from grainqc.jobs.models import Job
from grainqc.samples.api.serializers import EncodingField
from grainqc.samples.models import Crop, DefectClass, Sample, SizeFraction

MAX_PLANNED_FILES = 100_000

MAX_PX = 10**6
MAX_EDIT_POINTS = 2000


def _file_list_field(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.FileField(allow_empty_file=True), **options)


def _path_list_field(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=1000, trim_whitespace=False), **options
    )


def uploaded_files(
    files: Sequence[TemporaryUploadedFile], paths: Sequence[str] = (), role: str = ""
) -> list[File]:
    """Return uploaded files as `File`s, named by `paths` if they are given."""
    names = paths or [str(file.name) for file in files]
    if len(names) != len(files):
        raise BadInputError(_("Give a path for each file, or for none."))
    return [
        File(name, Path(file.temporary_file_path()), role) for name, file in zip(names, files, strict=True)
    ]


class UploadSerializer(serializers.Serializer):
    sample = serializers.PrimaryKeyRelatedField(queryset=Sample.objects.all())
    pipeline = serializers.ChoiceField(list(pipelines()))
    files = _file_list_field(min_length=1)
    paths = _path_list_field(
        default=list, help_text="Each file's name with its folders, which multipart drops."
    )
    fraction = optional_id_field(SizeFraction)
    instrument = optional_id_field(
        Instrument, help_text="Left out, the one that the files name, or the default."
    )
    dpi = serializers.FloatField(min_value=MIN_DPI, max_value=MAX_DPI, allow_null=True, default=None)
    encoding = EncodingField()
    role = serializers.ChoiceField(Capture.Role.choices, allow_blank=True, default="")
    tray_class = optional_id_field(DefectClass)
    replaces = optional_id_field(Capture)

    def upload(self) -> Upload:
        self.is_valid(raise_exception=True)
        fields = dict(self.validated_data)
        for name in ("preview", "batch"):  # of a batch, but not a part of the upload
            fields.pop(name, None)
        sent = fields.pop("files")
        sha256s = {Path(file.temporary_file_path()): file.sha256 for file in sent}
        return Upload(files=uploaded_files(sent, fields.pop("paths")), sha256s=sha256s, **fields)


class DestinationSerializer(serializers.Serializer):
    sample = optional_id_field(
        Sample, help_text="Left out, each capture goes to the sample that it is named after."
    )
    pipeline = serializers.ChoiceField(
        list(pipelines()),
        allow_blank=True,
        default="",
        help_text="Left out, it is worked out from the files.",
    )
    create_in = optional_id_field(Crop, help_text="Create the samples that are missing, with this crop.")
    numbered_replicates = serializers.BooleanField(
        default=False, help_text="Call the new sample for S12_1 and S12_2 S12."
    )


class BatchSerializer(DestinationSerializer, UploadSerializer):
    bulk = serializers.BooleanField(default=False, help_text="Part of a large load: measure it aside.")
    batch = optional_id_field(Batch, help_text="From an earlier outcome, to be undone together with it.")
    preview = serializers.BooleanField(
        default=False, help_text="Store a table of several spectra only when its `sheet` is imported."
    )


class PathsSerializer(DestinationSerializer):
    paths = _path_list_field(min_length=1, max_length=MAX_PLANNED_FILES)
    instrument = optional_id_field(Instrument)

    def upload(self) -> Upload:
        """Return an upload of names only. No file was sent, so each `path` is its index in the list."""
        self.is_valid(raise_exception=True)
        fields = dict(self.validated_data)
        files = [File(name, Path(str(place))) for place, name in enumerate(fields.pop("paths"))]
        return Upload(files=files, **fields)


def _pixel_list_field(length: int, **options: Any) -> serializers.ListField:
    pixel = serializers.IntegerField(min_value=0, max_value=MAX_PX)
    return serializers.ListField(child=pixel, min_length=length, max_length=length, **options)


class OutlineEditSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(["split", "join", "add"])
    points = serializers.ListField(
        child=_pixel_list_field(2),
        min_length=2,
        max_length=MAX_EDIT_POINTS,
        help_text="Each as x, y: a line across an object, a point on each of two, or an outline around one.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() != self.fields.keys():  # a PATCH makes nested fields optional too
            raise serializers.ValidationError(_("An edit needs its kind and its points."))
        if attrs["kind"] == "join" and len(attrs["points"]) != 2:
            raise serializers.ValidationError(_("A join needs two points, one on each object."))
        if attrs["kind"] == "add" and len(attrs["points"]) < 3:
            raise serializers.ValidationError(_("An outline needs at least three points."))
        return attrs


class CaptureFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = CaptureFile
        fields = ("id", "name", "role", "sha256", "size_bytes")


class ExtractionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Extraction
        fields = (
            "id",
            "pipeline_version",
            "outline_method",
            "mm_per_px",
            "width_px",
            "height_px",
            "excluded",
            "findings",
            "facts",
        )


class CaptureSerializer(RecordSerializer):
    status = serializers.ChoiceField(Job.Status.choices, read_only=True)
    error = serializers.CharField(source="job.error", read_only=True)
    object_count = serializers.IntegerField(read_only=True, allow_null=True)
    excluded_count = serializers.IntegerField(read_only=True)
    files = CaptureFileSerializer(many=True, read_only=True)
    extraction = ExtractionSerializer(source="measured", read_only=True, allow_null=True)
    region = _pixel_list_field(
        4, required=False, allow_null=True, help_text="x, y, width and height, in pixels."
    )
    accepted = serializers.ListField(child=_pixel_list_field(2), required=False, max_length=1000)
    dismissed = serializers.ListField(child=_pixel_list_field(2), required=False, max_length=1000)
    edits = serializers.ListField(
        child=OutlineEditSerializer(),
        required=False,
        max_length=1000,
        help_text="Applied in order whenever it is measured. Leave one out to undo it.",
    )

    class Meta:
        model = Capture
        exclude = ("fingerprint",)
        read_only_fields = ("sample", "pipeline", "name", "replaces")

    def update(self, instance: Capture, validated_data: dict[str, Any]) -> Capture:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return update_capture(instance, current_user(self.context["request"]))


class OfferedSheetSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    url = serializers.CharField(source="get_absolute_url")


class OutcomeSerializer(serializers.Serializer):
    capture = CaptureSerializer(allow_null=True)
    name = serializers.CharField(help_text="As it was sent. The capture that it repeats may have another.")
    batch = serializers.IntegerField(source="batch.pk", allow_null=True)
    created = serializers.BooleanField()
    error = serializers.CharField()
    sample_code = serializers.CharField(source="capture.sample.code", allow_null=True)
    sheet = OfferedSheetSerializer(
        allow_null=True, help_text="A table's lab values or spectra, waiting to be imported."
    )


class PlanSerializer(serializers.Serializer):
    parcels = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="For each batch to send, the places of its files in `paths`.",
    )
    bulk = serializers.BooleanField(help_text="To be sent with each batch.")
    refusals = serializers.ListField(child=serializers.CharField())
    ignored = serializers.IntegerField(help_text="How many files are previews, manifests and the like.")


class ReferenceFileSerializer(serializers.ModelSerializer):
    class Meta:
        model = ReferenceFile
        fields = ("id", "name", "role", "sha256", "size_bytes", "uploaded_by", "created_at", "archived")


class NewReferencesSerializer(serializers.Serializer):
    white = _file_list_field(default=list, help_text="Its header and its data file.")
    dark = _file_list_field(default=list, help_text="Its header and its data file.")


class InstrumentSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Instrument
        fields = (
            "id",
            "name",
            "pipeline",
            "is_default",
            "dpi",
            "sensor",
            "lowest_nm",
            "highest_nm",
            "chalk_threshold",
            "reference_sample",
            *RECORD_FIELDS,
        )
