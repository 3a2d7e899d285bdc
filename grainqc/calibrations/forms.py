from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from analysis.pipeline import Option, Pipeline, pipelines
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.datasets import offered_groupings
from grainqc.calibrations.selectors.reference_data import offered_analytes
from grainqc.calibrations.selectors.test_sets import offered_test_sets
from grainqc.captures.models import Instrument
from grainqc.common.forms import RecordForm
from grainqc.samples.models import Analyte, Crop, SizeFraction


class TrainingForm(forms.Form):
    essential = ("crop", "instrument", "analytes", "sound_or_damaged")

    crop = forms.ModelChoiceField(Crop.objects.filter(archived=False), label=_("Crop"), empty_label=None)
    instrument = forms.ModelChoiceField(Instrument.objects.none(), label=_("Instrument"), empty_label=None)
    fraction = forms.ModelChoiceField(
        SizeFraction.objects.filter(archived=False),
        label=_("Fraction"),
        empty_label=_("All fractions"),
        required=False,
    )
    analytes = forms.ModelMultipleChoiceField(
        Analyte.objects.none(),
        to_field_name="key",
        label=_("Predict"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Tick what the model should predict.")},
    )
    sound_or_damaged = forms.BooleanField(
        label=_("Only two classes: sound and damaged"),
        help_text=_("This needs fewer labels, but gives only the total of all defects."),
        required=False,
    )
    grouping = forms.ChoiceField(
        label=_("Keep together in validation"),
        help_text=_(
            "The model is tested on groups of samples that it did not learn from. At least three groups "
            "are needed."
        ),
        required=False,
    )
    test = forms.ChoiceField(
        label=_("Test set"),
        help_text=_(
            "To see how the model does at another site or in another year. It does not learn from these."
        ),
        required=False,
    )
    recipes = forms.MultipleChoiceField(
        label=_("Recipes"),
        help_text=_("Tick several to compare them."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(self, pipeline: Pipeline, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pipeline = pipeline
        fields: dict[str, Any] = self.fields
        # A new crop brings its own suggestions.
        fields["crop"].widget.attrs |= {
            "hx-get": f"?pipeline={pipeline.key}",
            "hx-select-oob": "#id_instrument,#id_analytes",
            "hx-swap": "none",
            "hx-disabled-elt": "#id_instrument,[name=analytes],main [type=submit]",
        }
        fields["analytes"].queryset = offered_analytes(pipeline)
        del fields["analytes" if pipeline.labels_objects else "sound_or_damaged"]
        fields["instrument"].queryset = Instrument.objects.filter(pipeline=pipeline.key, archived=False)
        fields["grouping"].choices = [("", _("Automatic")), *offered_groupings()]
        fields["test"].choices = [("", _("Automatic")), *offered_test_sets(pipeline.key)]
        fields["recipes"].choices = [
            (recipe.name, f"{recipe.name}: {recipe.summary}") for recipe in pipeline.recipes
        ]
        fields["recipes"].initial = [pipeline.recipes[0].name]
        self.options = {option.name: option for recipe in pipeline.recipes for option in recipe.options}
        fields |= {f"option_{name}": self._option_field(option) for name, option in self.options.items()}

    def has_hidden_errors(self) -> bool:
        """Return whether a field outside `essential`, in the collapsed part of the form, has an error."""
        return bool(self.errors.keys() - self.essential)

    def training_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments for `start_training`."""
        arguments = dict(self.cleaned_data)
        given = {
            name: value
            for name in self.options
            if (value := arguments.pop(f"option_{name}")) not in (None, "")
        }
        return arguments | {"options": given, "compare_all": "compare_all" in self.data}

    def _option_field(self, option: Option) -> forms.Field:
        with_option = [recipe.name for recipe in self.pipeline.recipes if option in recipe.options]
        others = [recipe.name for recipe in self.pipeline.recipes if recipe.name not in with_option]
        named = ", ".join(with_option) if len(with_option) <= len(others) else _("not %s") % ", ".join(others)
        only = f" ({named})" if others else ""
        common: dict[str, Any] = {"label": option.label + only, "help_text": option.help, "required": False}
        if option.choices:
            return forms.ChoiceField(choices=[(name, name) for name in ("", *option.choices)], **common)
        return forms.IntegerField(min_value=option.minimum, max_value=option.maximum, **common)


class ExclusionForm(RecordForm):
    pipeline = forms.ChoiceField(
        label=_("Kind"),
        choices=[(key, one.title) for key, one in pipelines().items() if one.predicts == "numbers"],
    )


class ScheduleForm(RecordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        offered = ModelVersion.objects.filter(Q(activated_at__isnull=False) | Q(pk=self.instance.model_id))
        fields["model"].queryset = offered.select_related("crop", "instrument", "fraction").defer("report")
        fields["model"].help_text = (
            _("Each run trains with the settings of the version that is in use.")
            if offered.exists()
            else _("No model has been activated yet. Train a model and activate it first.")
        )
        fields["after_values"].help_text = _(
            "Training starts after this many new lab samples or labelled kernels."
        )
        fields["at"].widget = forms.TimeInput({"type": "time"}, "%H:%M")


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("Model file"),
        help_text=_(
            "A file from “grainqc fit” or from another lab. Its analytes or classes must have the same "
            "names as yours."
        ),
    )
    crop = forms.ModelChoiceField(Crop.objects.filter(archived=False), label=_("Crop"))
    instrument = forms.ModelChoiceField(
        Instrument.objects.filter(archived=False),
        label=_("Instrument"),
        empty_label=_("The one last used for this crop, or the default"),
        required=False,
    )
    fraction = forms.ModelChoiceField(
        SizeFraction.objects.filter(archived=False), label=_("Fraction"), empty_label=_("All"), required=False
    )
    basis = forms.ChoiceField(
        choices=[("", _("As the file says")), *Analyte.Basis.choices],
        label=_("Moisture basis"),
        help_text=_(
            "The basis of the lab values that the model was trained on. Choose it for protein in a file "
            "from “grainqc fit”."
        ),
        required=False,
    )
