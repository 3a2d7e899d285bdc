"""Serializers for comparing the spectra of cultivars."""

from rest_framework import serializers

from grainqc.captures.models import Instrument
from grainqc.captures.selectors import SampleCurve, all_curves, cultivar_curves, scanned_cultivars
from grainqc.samples.models import Crop, Cultivar


class CurveQuerySerializer(serializers.Serializer):
    instrument = serializers.PrimaryKeyRelatedField(queryset=Instrument.objects.all())
    crop = serializers.PrimaryKeyRelatedField(queryset=Crop.objects.all())
    cultivar = serializers.PrimaryKeyRelatedField(queryset=Cultivar.objects.all(), many=True, required=False)

    def curves(self) -> list[SampleCurve]:
        instrument, crop = self.validated_data["instrument"], self.validated_data["crop"]
        cultivars = self.validated_data.get("cultivar") or scanned_cultivars(instrument, crop)
        return cultivar_curves(instrument, crop, cultivars)

    def all_curves(self) -> list[SampleCurve]:
        given = self.validated_data
        return all_curves(given["instrument"], given["crop"], given.get("cultivar", []))


class CurveSerializer(serializers.Serializer):
    sample = serializers.IntegerField(source="sample.pk")
    code = serializers.CharField(source="sample.code")
    cultivar = serializers.CharField(source="sample.cultivar", allow_null=True)
    simulated = serializers.BooleanField(source="sample.simulated")
    wavelengths_nm = serializers.ListField(child=serializers.FloatField(), source="x")
    values = serializers.ListField(child=serializers.FloatField(), source="y")
