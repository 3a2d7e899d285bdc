"""Serializers for saved views, and the descriptions of the results table for the API's schema."""

from rest_framework import serializers

from grainqc.common.api import RECORD_FIELDS, RecordSerializer
from grainqc.common.exports import EXPORT_FORMATS
from grainqc.results_table.models import SavedView


class SavedViewSerializer(RecordSerializer):
    class Meta(RecordSerializer.Meta):
        model = SavedView
        fields = ("id", "name", "query", *RECORD_FIELDS)


class ResultsParametersSerializer(serializers.Serializer):
    """Any column also filters, as KEY__is=TEXT, KEY__min=NUMBER or KEY__max=NUMBER."""

    columns = serializers.CharField(required=False, help_text="Keys, separated by commas. By default, all.")
    search = serializers.CharField(required=False, help_text="In the codes of the sample, its plot and lot.")
    ordering = serializers.CharField(required=False, help_text="A column's key, after - for falling order.")
    crop = serializers.IntegerField(required=False)
    cultivar = serializers.IntegerField(required=False)
    supplier = serializers.IntegerField(required=False)
    lot = serializers.IntegerField(required=False)
    no_lot = serializers.BooleanField(required=False, help_text="Only the samples that have no lot.")
    first = serializers.DateField(required=False, help_text="The first day of receipt.")
    last = serializers.DateField(required=False, help_text="The last day of receipt.")
    layout = serializers.ChoiceField(("wide", "long"), default="wide")
    export = serializers.ChoiceField(
        EXPORT_FORMATS, required=False, help_text="Answer with a file of all rows."
    )


class MeansParametersSerializer(ResultsParametersSerializer):
    by = serializers.CharField(
        default="cultivar", help_text="The key of the column whose values are the rows."
    )
    across = serializers.CharField(required=False, help_text="That of one whose values are the columns.")


class ResultRowSerializer(serializers.Serializer):
    """A row also has a field for each column, named by its key."""

    sample = serializers.CharField()
    simulated = serializers.BooleanField()
    notes = serializers.CharField()


class ResultColumnSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    section = serializers.CharField()
    unit = serializers.CharField()
    decimals = serializers.IntegerField(allow_null=True, help_text="null for text.")
    predicted = serializers.BooleanField()
