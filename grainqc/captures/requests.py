"""What the API reads from a request that brings files, or their names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile
from django.utils.translation import gettext as _
from rest_framework import serializers

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.pipeline import pipelines
from grainqc.captures.models import MAX_DPI, MIN_DPI, Capture, Instrument
from grainqc.captures.uploads import Upload
from grainqc.common.api import optional
from grainqc.samples.models import Crop, DefectClass, Sample, SizeFraction

MAX_PLANNED_FILES = 100_000


def file_list(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.FileField(allow_empty_file=True), **options)


def path_list(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=1000, trim_whitespace=False), **options
    )


def received(files: Sequence[TemporaryUploadedFile], paths: Sequence[str] = (), role: str = "") -> list[File]:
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
    files = file_list(min_length=1)
    paths = path_list(default=list, help_text="Each file's name with its folders, which multipart drops.")
    fraction = optional(SizeFraction)
    instrument = optional(Instrument, help_text="Left out, the one that the files name, or the default.")
    dpi = serializers.FloatField(min_value=MIN_DPI, max_value=MAX_DPI, allow_null=True, default=None)
    role = serializers.ChoiceField(Capture.Role.choices, allow_blank=True, default="")
    tray_class = optional(DefectClass)
    replaces = optional(Capture)

    def upload(self) -> Upload:
        self.is_valid(raise_exception=True)
        fields = dict(self.validated_data)
        sent = fields.pop("files")
        sha256s = {Path(file.temporary_file_path()): file.sha256 for file in sent}
        return Upload(files=received(sent, fields.pop("paths")), sha256s=sha256s, **fields)


class DestinationSerializer(serializers.Serializer):
    sample = optional(Sample, help_text="Left out, each capture goes to the sample that it is named after.")
    pipeline = serializers.ChoiceField(
        list(pipelines()),
        allow_blank=True,
        default="",
        help_text="Left out, it is worked out from the files.",
    )
    create_in = optional(Crop, help_text="Create the samples that are missing, with this crop.")
    numbered_replicates = serializers.BooleanField(
        default=False, help_text="Call the new sample for S12_1 and S12_2 S12."
    )


class BatchSerializer(DestinationSerializer, UploadSerializer):
    bulk = serializers.BooleanField(default=False, help_text="Part of a large load: measure it aside.")


class PathsSerializer(DestinationSerializer):
    paths = path_list(min_length=1, max_length=MAX_PLANNED_FILES)
    instrument = optional(Instrument)

    def upload(self) -> Upload:
        """Return an upload of names only. No file was sent, so each `path` is its index in the list."""
        self.is_valid(raise_exception=True)
        fields = dict(self.validated_data)
        files = [File(name, Path(str(place))) for place, name in enumerate(fields.pop("paths"))]
        return Upload(files=files, **fields)
