"""Serializers for specifications, deliveries, verdicts and certificates."""

from decimal import Decimal
from typing import Any

from rest_framework import serializers

from grainqc.certificates.models import (
    Certificate,
    Contamination,
    Limit,
    Outcome,
    Result,
    Specification,
    SpecificationVersion,
    Standing,
    UsualSpecification,
    Zone,
)
from grainqc.certificates.services.lots import DELIVERY_LOT_FIELDS
from grainqc.common.api import RECORD_FIELDS, RecordSerializer, optional_id_field
from grainqc.samples.models import Analyte, DefectClass, Lot, Sample

MAX_REASON_LENGTH = 2000
MAX_LIMITS = 200
MAX_BANDS = 50
MAX_LOTS_SIGNED_AT_ONCE = 50


def _optional_related(model: Any, **options: Any) -> Any:
    """A primary key field that, unlike one with a default, tells an omitted value from null."""
    return serializers.PrimaryKeyRelatedField(queryset=model.objects.all(), required=False, **options)


class BandSerializer(serializers.Serializer):
    to = serializers.DecimalField(15, 6, help_text="The band's end, away from the accepted range.")
    deduction_percent = serializers.DecimalField(5, 2, min_value=Decimal(0), max_value=Decimal(100))


class LimitSerializer(serializers.ModelSerializer):
    analyte = serializers.SlugRelatedField(
        "key", queryset=Analyte.objects.all(), allow_null=True, default=None
    )
    classes = _optional_related(DefectClass, many=True)
    decimals = serializers.IntegerField(min_value=0, max_value=6, required=False)
    bands = BandSerializer(many=True, required=False, max_length=MAX_BANDS)  # type: ignore[call-arg]

    class Meta:
        model = Limit
        exclude = ("version", "band_table")


class VersionSerializer(serializers.ModelSerializer):
    limits = LimitSerializer(many=True, max_length=MAX_LIMITS)  # type: ignore[call-arg]
    effective_from = serializers.DateField(
        required=False, help_text="By default today. A first version also covers the unsigned lots."
    )
    based_on = serializers.IntegerField(
        write_only=True,
        required=False,
        help_text="The number of the version you read, to be refused if stale.",
    )
    created_by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = SpecificationVersion
        fields = (
            *(
                "id",
                "specification",
                "number",
                "effective_from",
                "rounding",
                "least_kernels",
                "least_grams",
                "notes",
                "limits",
            ),
            *("price_per_tonne", "based_on", "created_by", "created_at"),
        )
        validators: list[Any] = []


class ResultSerializer(serializers.ModelSerializer):
    class Meta:
        model = Result
        exclude = ("id", "certificate")


class SampleResultSerializer(serializers.ModelSerializer):
    key = serializers.CharField(source="factor", help_text="As `factor` on certificates.")
    complete = serializers.SerializerMethodField(help_text="If false, `note` says why no limit may use it.")

    class Meta:
        model = Result
        fields = (
            *("key", "name", "unit", "basis", "value", "text", "low", "high", "n"),
            *("source", "complete", "note", "evidence"),
        )

    def get_complete(self, result: Result) -> bool:
        return result.zone != Zone.INCOMPLETE


class CertifiedShareSerializer(serializers.ModelSerializer):
    class Meta:
        model = Contamination
        exclude = ("id", "certificate")


class CertificateSerializer(serializers.ModelSerializer):
    pdf: Any = serializers.HyperlinkedIdentityField("api:certificate-pdf")
    signed_by = serializers.CharField(source="statement.signer")
    withdrawn_by = serializers.CharField(allow_null=True)
    results = ResultSerializer(many=True)

    class Meta:
        model = Certificate
        exclude = ("statement",)


class TracedCertificateSerializer(CertificateSerializer):
    contamination = CertifiedShareSerializer(many=True)

    class Meta:
        model = Certificate
        exclude = ()


class VerdictSerializer(serializers.Serializer):
    """An unsigned lot's verdict, or a signed lot's certificate. Fields that do not apply are null."""

    verdict = serializers.ChoiceField(Zone.choices)
    outcome = serializers.ChoiceField(Outcome.choices, allow_null=True, help_text="Once signed.")
    number = serializers.CharField(allow_null=True, help_text="Of the certificate, once signed.")
    deciding_name = serializers.CharField()
    unlimited_defects = serializers.ListField(
        child=serializers.CharField(), help_text="The classes that were found, but are in no limit."
    )
    obstacle = serializers.CharField(allow_null=True, help_text="Why nothing can be judged.")
    deduction_percent = serializers.DecimalField(5, 2)
    payable_tonnes = serializers.DecimalField(10, 3, allow_null=True)
    sample = serializers.IntegerField(source="sample.pk", allow_null=True)
    results = ResultSerializer(many=True)
    revision = serializers.IntegerField(
        source="standing.revision", allow_null=True, help_text="Of the terms."
    )
    stamp = serializers.CharField(allow_null=True, help_text="Signing takes this as `seen`.")


class SampleVerdictSerializer(serializers.Serializer):
    zone = serializers.CharField(help_text="The verdict or, once signed, the outcome.")
    sentences = serializers.ListField(child=serializers.CharField())
    results = ResultSerializer(many=True)


class SignSerializer(serializers.Serializer):
    seen = serializers.CharField(help_text="The `stamp` of the verdict that was read.")
    concession_reason = serializers.CharField(required=False, max_length=MAX_REASON_LENGTH)
    concession_deduction_percent = serializers.DecimalField(
        5, 2, min_value=Decimal(0), max_value=Decimal(100), required=False
    )
    end_concession = serializers.BooleanField(
        default=False, help_text="Sign the computed verdict of a lot that was accepted by concession."
    )


class SeenLotSerializer(serializers.Serializer):
    lot = serializers.PrimaryKeyRelatedField(queryset=Lot.objects.all())
    seen = serializers.CharField(help_text="The `stamp` of the verdict that was read.")


class SignManySerializer(serializers.Serializer):
    lots = SeenLotSerializer(many=True, allow_empty=False, max_length=MAX_LOTS_SIGNED_AT_ONCE)  # type: ignore[call-arg]


class RefusedLotSerializer(serializers.Serializer):
    lot = serializers.IntegerField()
    detail = serializers.CharField()


class SignedManySerializer(serializers.Serializer):
    signed = CertificateSerializer(many=True)
    refused = RefusedLotSerializer(many=True)


class ReopenSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)
    retest = serializers.BooleanField(default=False, help_text="Draw a new sample, and keep the signed one.")


class WithdrawSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=MAX_REASON_LENGTH)
    archive_lot = serializers.BooleanField(default=False, help_text="For a lot that should not exist.")


class PdfSerializer(serializers.Serializer):
    as_signed = serializers.BooleanField(default=False, help_text="The stored file, even if it is void.")


class TermsSerializer(serializers.Serializer):
    sample = _optional_related(Sample, allow_null=True)
    specification = _optional_related(Specification, allow_null=True)
    revision = serializers.IntegerField(required=False, min_value=1)


class DeliverySerializer(serializers.ModelSerializer):
    supplier = serializers.CharField(max_length=200, help_text="A name. A new one is added.")
    code = serializers.CharField(max_length=100, required=False, allow_blank=True)
    specification = optional_id_field(Specification)
    new_supplier = serializers.BooleanField(
        default=True, help_text="Send false to be refused if a new name is nearly a known supplier's."
    )

    class Meta:
        model = Lot
        fields = ("supplier", *DELIVERY_LOT_FIELDS, "received_at", "specification", "new_supplier")


class DrawnSerializer(serializers.Serializer):
    sample = serializers.IntegerField(source="pk")
    code = serializers.CharField()
    lot = serializers.IntegerField(source="lot_id")


class DeliveredSerializer(DrawnSerializer):
    similar_suppliers = serializers.ListField(
        child=serializers.CharField(), help_text="Known names that are nearly that of a supplier just added."
    )


class WaitingSerializer(serializers.ModelSerializer):
    code = serializers.CharField(source="lot.code")

    class Meta:
        model = Standing
        fields = ("lot", "code", "stage", "verdict", "deciding_name", "reopened_because", "received_at")


class SpecificationSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = Specification
        fields = ("id", "name", "crop", "is_default", *RECORD_FIELDS)


class UsualSpecificationSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = UsualSpecification
        fields = ("id", "supplier", "specification", *RECORD_FIELDS)
