from rest_framework import serializers

from grainqc.arrivals.models import Arrival, BenchSession, WatchedFolder
from grainqc.captures.models import Instrument
from grainqc.common.api import RECORD_FIELDS, RecordSerializer, optional_id_field
from grainqc.samples.models import Sample


class WatchedFolderSerializer(RecordSerializer):
    problem = serializers.CharField(read_only=True, help_text="Blank while its files arrive.")

    class Meta(RecordSerializer.Meta):
        model = WatchedFolder
        fields = ("id", "name", "path", "instrument", "problem", *RECORD_FIELDS)


class BenchSessionSerializer(serializers.ModelSerializer):
    class Meta:
        model = BenchSession
        fields = ("id", "instrument", "sample", "opened_by", "opened_at", "closes_at")


class TurnToSampleSerializer(serializers.Serializer):
    sample = serializers.PrimaryKeyRelatedField(queryset=Sample.objects.all())


class SampleAtBenchSerializer(TurnToSampleSerializer):
    instrument = serializers.PrimaryKeyRelatedField(queryset=Instrument.objects.all())


class OpenAtBenchSerializer(SampleAtBenchSerializer):
    take_over = serializers.BooleanField(default=False, help_text="Close other people's samples there.")


class ArrivalSerializer(serializers.ModelSerializer):
    class Meta:
        model = Arrival
        exclude = ("signature", "place", "only_values")


class PlaceArrivalSerializer(serializers.Serializer):
    sample = optional_id_field(Sample)
    code = serializers.CharField(
        default="", allow_blank=True, help_text="Of a sample or lot, in place of its id."
    )
    whole_sample = serializers.BooleanField(
        default=False, help_text="Ignore the fraction in the file's name."
    )


class DismissArrivalsSerializer(serializers.Serializer):
    up_to = serializers.IntegerField(min_value=1, max_value=2**62, help_text="The id of the newest one seen.")
