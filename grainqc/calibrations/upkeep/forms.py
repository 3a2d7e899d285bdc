from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Instrument
from grainqc.common.forms import RecordForm
from grainqc.samples.models import Analyte, Crop, SizeFraction


class ScheduleForm(RecordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        offered = ModelVersion.objects.filter(Q(activated_at__isnull=False) | Q(pk=self.instance.model_id))
        fields["model"].queryset = offered.select_related("crop", "fraction").defer("report")
        fields["at"].widget = forms.TimeInput({"type": "time"}, "%H:%M")


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("Model file"),
        help_text=_(
            "From “grainqc fit”, or exported by another lab. Its targets or classes are matched to yours by "
            "name."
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
            "Of the lab values that it learned from. For protein, a file from “grainqc fit” needs it."
        ),
        required=False,
    )
