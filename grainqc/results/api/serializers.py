from typing import Any, get_args

from rest_framework import serializers

from analysis.learning.contamination.shares import Basis, Source
from analysis.pipeline import declared_traits
from grainqc.captures.selectors import STRUCK_OUT, UNLABELLED
from grainqc.captures.services.labels import LabelEdit
from grainqc.jobs.api.serializers import JobStatusSerializer
from grainqc.results.models import Alarm, Check, Prediction, Shortlist
from grainqc.results.selectors.contamination import SHARE_MEASURES
from grainqc.results.selectors.monitoring import unmeasured_shortlist_samples
from grainqc.results.selectors.review import ObjectFilter, ObjectSelection
from grainqc.samples.models import DefectClass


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
    by = serializers.ChoiceField(SHARE_MEASURES)
    share = ShareSerializer(allow_null=True, help_text="null means not assessed.")


class ProgressSerializer(serializers.Serializer):
    objects = serializers.IntegerField()
    labelled = serializers.IntegerField()
    flagged = serializers.IntegerField()
    flagged_waiting = serializers.IntegerField()
    audited = serializers.IntegerField()
    audit_size = serializers.IntegerField()
    doubtful_waiting = serializers.IntegerField()


class ReviewSerializer(ProgressSerializer):
    left = serializers.IntegerField(
        allow_null=True, help_text="About how many more the verdict needs. null if none depends on the scans."
    )


class VisualCheckSerializer(serializers.Serializer):
    classes = serializers.PrimaryKeyRelatedField(
        queryset=DefectClass.objects.all(), many=True, allow_empty=False
    )
    none_seen = serializers.BooleanField(default=True, help_text="false takes the check back.")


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
    show = serializers.ChoiceField(ObjectFilter.choices, default=ObjectFilter.ALL)
    defect_class = serializers.IntegerField(
        required=False, min_value=-2, max_value=2**62, help_text="-2: any defect."
    )
    fraction = serializers.IntegerField(
        required=False, min_value=0, max_value=2**62, help_text="0: unsieved."
    )
    capture = serializers.IntegerField(required=False)
    trait = serializers.ChoiceField(
        list(declared_traits()), required=False, help_text="Only the kernels behind this trait."
    )
    settle = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        required=False,
        help_text="With `show=review`: first the kernels that the limits on these defect classes need.",
    )

    def selection(self) -> ObjectSelection:
        self.is_valid(raise_exception=True)
        return ObjectSelection(**self.validated_data)


class LabelSerializer(serializers.Serializer):
    defect_class = serializers.IntegerField(
        min_value=1, allow_null=True, default=None, help_text="null for no label."
    )
    struck = serializers.BooleanField(default=False, help_text="It is no part of the sample.")


class LabelledObjectSerializer(LabelSerializer):
    extraction = serializers.IntegerField()
    row = serializers.IntegerField()


class MarkSerializer(LabelledObjectSerializer):
    was = LabelSerializer(
        required=False, help_text="The label that you saw. If it has changed since, the answer is 409."
    )

    def validate(self, given: dict[str, Any]) -> LabelEdit:
        def label(state: dict[str, Any]) -> int:
            return STRUCK_OUT if state["struck"] else state["defect_class"] or UNLABELLED

        was = label(given["was"]) if "was" in given else None
        return LabelEdit(given["extraction"], given["row"], label(given), was=was)


class LabelsChangedSerializer(serializers.Serializer):
    detail = serializers.CharField()
    current = LabelledObjectSerializer(many=True, required=False, help_text="The labels that changed.")


class ObjectSerializer(LabelledObjectSerializer):
    capture = serializers.IntegerField()
    call = serializers.IntegerField(allow_null=True, help_text="A defect class; -2 for “damaged”.")
    certainty = serializers.FloatField(allow_null=True)
    audit = serializers.BooleanField(help_text="It was drawn at random, so its prediction is not shown.")
    needed = serializers.BooleanField(help_text="With `show=review`: the verdict is expected to need it.")
    box = serializers.ListField(
        child=serializers.FloatField(),
        allow_null=True,
        help_text="Only for a doubtful object: x, y, width and height, as shares of the scan's picture.",
    )


class AlarmSerializer(serializers.ModelSerializer):
    class Meta:
        model = Alarm
        exclude = ("covers_until",)


class ClosingSerializer(serializers.Serializer):
    conclusion = serializers.CharField(max_length=2000, help_text="What was found, and what was done.")


class CheckSerializer(serializers.ModelSerializer):
    class Meta:
        model = Check
        exclude = ("id", "audited_defects")


class ShortlistSerializer(JobStatusSerializer):
    samples = serializers.SerializerMethodField(help_text="The picks that still wait, the best first.")

    class Meta:
        model = Shortlist
        exclude = ("sample_ids",)
        read_only_fields = ("job", "considered")

    def get_samples(self, shortlist: Shortlist) -> list[int]:
        return [sample.pk for sample in unmeasured_shortlist_samples(shortlist)]


class TestsSerializer(serializers.Serializer):
    n = serializers.IntegerField()
    bias, bias_limit, sep, sep_limit, rmsep, slope, slope_limit = (serializers.FloatField() for _ in range(7))
    failed = serializers.ListField(child=serializers.CharField())


class TargetHealthSerializer(serializers.Serializer):
    target = serializers.CharField(source="record.target")
    unit = serializers.CharField()
    n = serializers.IntegerField()
    summary = serializers.CharField()
    tests = TestsSerializer(allow_null=True)
    agreement = serializers.DictField(allow_null=True, help_text="value, low, high and n.")
    cusum = serializers.ListField(child=serializers.FloatField(), help_text="1 suspends the model.")


class ModelHealthSerializer(serializers.Serializer):
    state = serializers.CharField(help_text="healthy, alarm, suspended or unchecked.")
    outside = serializers.DictField(help_text="The share out of domain: value, low, high and n.")
    targets = TargetHealthSerializer(many=True)


class HealthQuerySerializer(serializers.Serializer):
    withheld_too = serializers.BooleanField(default=False, help_text="Count answers that the model withheld.")
