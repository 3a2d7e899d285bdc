"""Serializers for samples, lots, the lab's reference lists, lab values and sheet imports."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from analysis.errors import BadInputError
from analysis.readers.text import encoding_name
from grainqc.common.api import RECORD_FIELDS, RecordSerializer, optional_id_field
from grainqc.common.exports import EXPORT_FORMATS
from grainqc.samples.imports.preview import Preview
from grainqc.samples.imports.roles import NEW_ANALYTE, ColumnRole, ReadAs
from grainqc.samples.models import (
    Analyte,
    Attribute,
    Crop,
    Cultivar,
    DefectClass,
    Lab,
    Lot,
    Sample,
    SheetImport,
    SieveSet,
    SizeFraction,
    Supplier,
)


class SampleSerializer(RecordSerializer):
    simulated = serializers.BooleanField(read_only=True)
    locked_at = serializers.DateTimeField(read_only=True, allow_null=True)
    sieve_set: Any = serializers.PrimaryKeyRelatedField(read_only=True, allow_null=True)

    class Meta(RecordSerializer.Meta):
        model = Sample
        fields = (
            "id",
            "code",
            "lot",
            "crop",
            "cultivar",
            "group",
            "attributes",
            "retest_of",
            "received_at",
            "notes",
            *RECORD_FIELDS,
            "simulated",
            "locked_at",
            "sieve_set",
        )


class DefectClassSerializer(RecordSerializer):
    is_sound = serializers.BooleanField(read_only=True)

    class Meta(RecordSerializer.Meta):
        model = DefectClass
        fields = ("id", "crop", "name", "position", "is_foreign", *RECORD_FIELDS, "is_sound")


class LotSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Lot
        fields = (
            "id",
            "code",
            "supplier",
            "crop",
            "cultivar",
            "crop_year",
            "ticket",
            "gross_tonnes",
            "tare_tonnes",
            "tonnes",
            "vehicle",
            "destination",
            "received_at",
            "notes",
            *RECORD_FIELDS,
        )


class SupplierSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Supplier
        fields = ("id", "name", "address", "email", *RECORD_FIELDS)


class CropSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Crop
        fields = ("id", "name", "sieve_set", "measures_chalk", *RECORD_FIELDS)


class CultivarSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Cultivar
        fields = ("id", "crop", "name", "type", "reference_length_mm", *RECORD_FIELDS)


class SieveSetSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = SieveSet
        fields = ("id", "name", "tolerance_percent", *RECORD_FIELDS)


class SizeFractionSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = SizeFraction
        fields = ("id", "sieve_set", "name", "aperture_mm", "counts_as", *RECORD_FIELDS)


class AnalyteSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Analyte
        fields = (
            "id",
            "name",
            "key",
            "kind",
            "unit",
            "basis",
            "minimum",
            "maximum",
            "decimals",
            "categories",
            "from_cultivar",
            "crop",
            *RECORD_FIELDS,
        )


class AttributeSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Attribute
        fields = ("id", "name", "key", *RECORD_FIELDS)


class LabSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Lab
        fields = (
            "id",
            "name",
            "address",
            "time_zone",
            "default_crop",
            "site_address",
            "may_sign_own_results",
            "technicians_may_release",
            *RECORD_FIELDS,
        )


@extend_schema_field(
    {"oneOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}], "nullable": True}
)
class ValueField(serializers.Field):
    def to_internal_value(self, data: Any) -> Any:
        return data  # parsed later, according to the analyte's kind

    def to_representation(self, value: Any) -> Any:
        return value


class EntrySerializer(serializers.Serializer):
    analyte = serializers.SlugRelatedField("key", queryset=Analyte.objects.all())
    value = ValueField(allow_null=True, help_text="null withdraws the value.")
    fraction = optional_id_field(SizeFraction)
    defect_class = optional_id_field(DefectClass)
    replicate = serializers.IntegerField(min_value=1, max_value=999, default=1)
    examined = serializers.FloatField(
        allow_null=True, default=None, help_text="Kernels or grams, for damage."
    )


class LabValueSerializer(EntrySerializer):
    id = serializers.IntegerField(read_only=True)
    sample = serializers.IntegerField(source="sample_id", read_only=True)
    entered_by = serializers.CharField(read_only=True, allow_null=True)
    entered_at = serializers.DateTimeField(read_only=True)


def _name_field(about: str) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=100, help_text=about)


class SheetColumnSerializer(serializers.Serializer):
    index = serializers.IntegerField(min_value=0)
    heading = serializers.CharField(read_only=True)
    holds = serializers.ChoiceField(
        [*ColumnRole.values, NEW_ANALYTE], default="", allow_blank=True, help_text="Blank: not imported."
    )
    attribute = _name_field("The key, for a column of an attribute. Blank: named by the heading, and added.")
    analyte = _name_field("The key, for a column of values. Blank where each row names its own.")
    fraction = _name_field("The size fraction's name.")
    defect_class = _name_field("The defect class's name.")
    read_as = serializers.ChoiceField(ReadAs.choices, default="", allow_blank=True)
    names = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        default=dict,
        help_text="For the column that names analytes: a name's key, or blank to pass its rows over.",
    )
    chosen = serializers.BooleanField(read_only=True, help_text="By a person, now or for an earlier sheet.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        keys = {attrs["analyte"], *attrs["names"].values()} - {""}
        if unknown := keys - set(Analyte.objects.values_list("key", flat=True)):
            raise serializers.ValidationError(_("No analyte has the key “%s”.") % min(unknown))
        if attrs["analyte"] and attrs["holds"] != ColumnRole.EXAMINED:
            attrs["holds"] = ColumnRole.VALUE.value
        if attrs["attribute"] and attrs["holds"] in ("", ColumnRole.ATTRIBUTE):
            attrs["holds"] = ColumnRole.ATTRIBUTE.value
        else:
            attrs["attribute"] = ""
        return attrs


class EncodingField(serializers.CharField):
    """The name of a text table's encoding."""

    def __init__(self) -> None:
        help_text = "Of a text table, such as cp1254. Blank: detected."
        super().__init__(required=False, allow_blank=True, help_text=help_text)

    def to_internal_value(self, data: Any) -> str:
        try:
            return encoding_name(super().to_internal_value(data))
        except BadInputError as error:
            raise serializers.ValidationError(str(error)) from None


class SpectraOptionsSerializer(serializers.Serializer):
    skip = serializers.BooleanField(required=False, help_text="Import only the lab values.")
    instrument = serializers.IntegerField(required=False, allow_null=True, help_text="null: the default one.")
    numbered_replicates = serializers.BooleanField(
        required=False, help_text="Call the new sample for S12_1 and S12_2 S12."
    )


class SheetCorrectionSerializer(serializers.Serializer):
    spectra = SpectraOptionsSerializer(required=False, help_text="Only the options that change.")
    encoding = EncodingField()
    columns = SheetColumnSerializer(many=True, required=False, help_text="Only those that change.")
    crop = optional_id_field(Crop, help_text="Of new samples whose row or lot names none.")
    left_out = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Rows, as a spreadsheet numbers them."
    )


class SheetUploadSerializer(serializers.Serializer):
    file = serializers.FileField()
    encoding = EncodingField()


class SheetCommitSerializer(serializers.Serializer):
    stamp = _name_field("That of the preview you checked, to be refused if there is a later one.")


class SheetTemplateSerializer(serializers.Serializer):
    crop = optional_id_field(Crop)
    export = serializers.ChoiceField(EXPORT_FORMATS, default="xlsx")


class SheetListSerializer(serializers.ModelSerializer):
    class Meta:
        model = SheetImport
        exclude = ("journal", "format_version", "columns", "left_out", "spectra", "preview")


class SheetSerializer(serializers.ModelSerializer):
    columns = SheetColumnSerializer(many=True, read_only=True)
    preview = serializers.SerializerMethodField(help_text="null until a large sheet's job is done.")

    class Meta:
        model = SheetImport
        exclude = ("journal", "format_version")

    def get_preview(self, sheet: SheetImport) -> Preview | None:
        return sheet.preview
