from typing import Any, get_args

from rest_framework import serializers

from analysis.learning.contamination.shares import Basis, Source
from grainqc.captures.labels import STRUCK, UNLABELLED, Mark
from grainqc.captures.models import Label
from grainqc.results.models import Prediction
from grainqc.results.review import Selection, Show
from grainqc.results.table import BY


class PredictionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Prediction
        exclude = ("basis", "calls_sha256", "explanation_sha256")


class ExplanationSerializer(serializers.Serializer):
    target = serializers.CharField()
    unit = serializers.CharField()
    value = serializers.FloatField(help_text="The baseline plus all the contributions.")
    baseline = serializers.FloatField(help_text="The prediction for the calibration's mean spectrum.")
    wavelengths_nm = serializers.ListField(child=serializers.FloatField())
    contributions = serializers.ListField(child=serializers.FloatField())


class ShareSerializer(serializers.Serializer):
    value = serializers.FloatField(help_text="Per cent.")
    low = serializers.FloatField()
    high = serializers.FloatField()
    n = serializers.IntegerField()
    basis = serializers.ChoiceField(get_args(Basis))
    source: Any = serializers.ChoiceField(get_args(Source))
    provisional = serializers.BooleanField()
    covered = serializers.FloatField(help_text="Per cent of the mass that was assessed.")


class CellSerializer(serializers.Serializer):
    defect_class = serializers.IntegerField(allow_null=True, help_text="null for all defects together.")
    name = serializers.CharField()
    fraction = serializers.IntegerField(
        allow_null=True, help_text="null for the whole sample, 0 for unsieved."
    )
    part = serializers.CharField()
    by = serializers.ChoiceField(BY)
    share = ShareSerializer(allow_null=True, help_text="null means not assessed.")


class ProgressSerializer(serializers.Serializer):
    objects = serializers.IntegerField()
    labelled = serializers.IntegerField()
    flagged = serializers.IntegerField()
    flagged_waiting = serializers.IntegerField()
    audited = serializers.IntegerField()
    audit_size = serializers.IntegerField()


class SievingSerializer(serializers.Serializer):
    total_g = serializers.FloatField()
    full_percent = serializers.FloatField(allow_null=True)
    screenings_percent = serializers.FloatField(allow_null=True)


class ContaminationSerializer(serializers.Serializer):
    simulated = serializers.BooleanField()
    sieving = SievingSerializer(allow_null=True)
    review = ProgressSerializer()
    warnings = serializers.ListField(child=serializers.CharField())
    cells = CellSerializer(many=True)


class SizesSerializer(serializers.Serializer):
    name = serializers.CharField()
    unit = serializers.CharField()
    n = serializers.IntegerField()
    mean = serializers.FloatField()
    sd = serializers.FloatField()
    edges = serializers.ListField(child=serializers.FloatField())
    counts = serializers.DictField(child=serializers.ListField(child=serializers.IntegerField()))


class SelectionSerializer(serializers.Serializer):
    show = serializers.ChoiceField(Show.choices, default=Show.ALL)
    defect_class = serializers.IntegerField(
        required=False, min_value=-2, max_value=2**62, help_text="-2: any defect."
    )
    fraction = serializers.IntegerField(
        required=False, min_value=0, max_value=2**62, help_text="0: unsieved."
    )
    capture = serializers.IntegerField(required=False)
    settle = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        required=False,
        help_text="With `show=review`: only the kernels that can settle a limit on these defect classes.",
    )

    def selection(self) -> Selection:
        self.is_valid(raise_exception=True)
        return Selection(**self.validated_data)


class MarkSerializer(serializers.Serializer):
    extraction = serializers.IntegerField()
    row = serializers.IntegerField()
    defect_class = serializers.IntegerField(
        min_value=1, allow_null=True, default=None, help_text="null clears it."
    )
    struck = serializers.BooleanField(default=False, help_text="It is no part of the sample.")
    audit = serializers.BooleanField(
        default=False, help_text="It was offered, and labelled, as an audit pick."
    )

    def validate(self, given: dict[str, Any]) -> Mark:
        label = STRUCK if given["struck"] else given["defect_class"] or UNLABELLED
        origin = Label.Origin.AUDIT if given["audit"] else Label.Origin.REVIEW
        return Mark(given["extraction"], given["row"], label, origin)


class ObjectSerializer(MarkSerializer):
    capture = serializers.IntegerField()
    call = serializers.IntegerField(allow_null=True, help_text="A defect class; -2 for “damaged”.")
    certainty = serializers.FloatField(allow_null=True)
