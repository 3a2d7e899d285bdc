"""The pages and API of exclusions."""

from django import forms
from django.utils.translation import gettext_lazy as _

from analysis.pipeline import pipelines
from grainqc.calibrations.models import Exclusion
from grainqc.common.api import RecordViewSet
from grainqc.common.forms import RecordForm
from grainqc.common.listing import Listing
from grainqc.common.records import archive_record
from grainqc.common.register import Register
from grainqc.common.roles import Role


class ExclusionForm(RecordForm):
    pipeline = forms.ChoiceField(
        label=_("Kind"),
        choices=[(key, one.title) for key, one in pipelines().items() if one.predicts == "numbers"],
    )


class ExclusionViewSet(RecordViewSet):
    def perform_destroy(self, instance: Exclusion) -> None:
        archive_record(instance)  # frozen datasets refer to it, so it is never deleted


exclusions = Register(
    "exclusions",
    Listing(
        Exclusion.objects.select_related("sample"),
        columns=("reason", "sample", "pipeline", "created_at"),
        search=("reason", "sample__code"),
        filters=("sample",),
        empty=_("No sample is excluded from training. A calibration's page lists the outliers to judge."),
    ),
    fields=("sample", "pipeline", "reason"),
    editor=Role.TECHNICIAN,
    form=ExclusionForm,
    viewset=ExclusionViewSet,
)
