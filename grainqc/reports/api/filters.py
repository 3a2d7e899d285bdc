"""Read a report's period and filters from a query string. The pages and the API share these."""

from typing import Any
from urllib.parse import urlencode

import django_filters as filters
from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters.utils import translate_validation
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter

from grainqc.certificates.models import Outcome, Zone
from grainqc.common.dates import MAX_DATE, MIN_DATE
from grainqc.reports.delivery_sections import OUTCOME_NAMES, turnaround_band_names
from grainqc.reports.periods import Period, days_until
from grainqc.reports.selectors.selection import (
    FILTER_LABELS,
    LOTS_WITH_OUTCOME,
    NULL_QUERY_VALUE,
    SIGNED,
    TURNAROUND_BAND,
    UNSIGNED,
    ReportSelection,
)
from grainqc.samples.models import Crop, Cultivar, DefectClass, Lab, SizeFraction, Supplier

DEFAULT_DAYS = 90
DEDUCTED = "deducted"  # an outcome filter: with a deduction, by concession too

SELECTION_PARAMETERS = [
    OpenApiParameter("first", OpenApiTypes.DATE, description="The first day; by default, 89 days ago."),
    OpenApiParameter("last", OpenApiTypes.DATE, description="The last day; by default, today."),
    OpenApiParameter("crop", int),
    *(
        OpenApiParameter(name, description=f"An id, or {NULL_QUERY_VALUE} for none.")
        for name in ("cultivar", "supplier")
    ),
    OpenApiParameter("crop_year", int),
    OpenApiParameter("destination", description="The lots that went there and were not rejected."),
]


class YearFilter(filters.NumberFilter):
    field_class = forms.IntegerField


class PeriodForm(forms.Form):
    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and last < first:
            self.add_error("last", _("This day is before the “From” day. Choose a later day."))


def _date_filter(label: Any) -> filters.DateFilter:
    return filters.DateFilter(
        label=label,
        widget=forms.DateInput({"type": "date"}),
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(MIN_DATE), MaxValueValidator(MAX_DATE)],
    )


def _record_filter(model: Any, label: Any, **options: Any) -> filters.ModelChoiceFilter:
    return filters.ModelChoiceFilter(
        queryset=model.objects.all(),
        label=label,
        empty_label=_("All"),
        null_value=NULL_QUERY_VALUE,
        **options,
    )


class ReportFilters(filters.FilterSet):
    """Reads a report's period and filters from a query string. The default period is the last 90 days."""

    first = _date_filter(_("From"))
    last = _date_filter(_("To"))
    crop = _record_filter(Crop, _("Crop"))
    cultivar = _record_filter(Cultivar, _("Variety"), null_label=_("(no variety)"))
    supplier = _record_filter(Supplier, _("Supplier"), null_label=_("(no supplier)"))
    crop_year = YearFilter(label=_("Crop year"), min_value=MIN_DATE.year, max_value=MAX_DATE.year)
    destination = filters.CharFilter(label=_("Destination"), max_length=100)

    class Meta:
        form = PeriodForm

    def __init__(self, data: QueryDict, queryset: QuerySet = LOTS_WITH_OUTCOME, **options: Any) -> None:
        data = data.copy()
        for name, day in days_until(timezone.localdate(), DEFAULT_DAYS).query.items():
            data[name] = data.get(name) or day
        super().__init__(data, queryset, **options)

    @property
    def selection(self) -> ReportSelection:
        """The chosen period and filters. Call `is_valid()` first."""
        chosen = self.form.cleaned_data
        stated = {
            name: None if chosen[name] == NULL_QUERY_VALUE else chosen[name]
            for name in FILTER_LABELS
            if chosen[name]
        }
        return ReportSelection(Period(chosen["first"], chosen["last"]), Lab.current().simulated, stated)


class LotFilters(ReportFilters):
    """Narrows a report's lots to those behind one of its figures."""

    outcome = filters.ChoiceFilter(
        label=_("Outcome"),
        choices=[
            *OUTCOME_NAMES.items(),
            (DEDUCTED, _("Any with a deduction")),
            (SIGNED, _("Any signed lot")),
        ],
        empty_label=_("All"),
    )
    turnaround = filters.ChoiceFilter(
        label=_("Signed within"),
        choices=lambda: list(enumerate(turnaround_band_names())),
        empty_label=_("All"),
    )
    reason = filters.CharFilter(label=_("Main reason"))
    missing = filters.ChoiceFilter(
        label=_("Accepted, but missing"),
        choices=[("weight", _("Weight")), ("price", _("Price"))],
        empty_label=_("All"),
    )
    factor = filters.CharFilter(label=_("Has this result"), widget=forms.HiddenInput)
    defect_class = _record_filter(DefectClass, _("Checked for this defect"), widget=forms.HiddenInput)
    fraction = _record_filter(
        SizeFraction, _("Fraction"), null_label=_("whole sample"), widget=forms.HiddenInput
    )

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        if self.errors:
            return queryset.none()
        selection, conditions = self.selection, self._certificate_conditions()
        signed = selection.signed().filter(simulated=selection.simulated).alias(band=TURNAROUND_BAND)
        waiting = selection.open().filter(reopened=False, archived=False, simulated=selection.simulated)
        outcome, ids = self.form.cleaned_data["outcome"], signed.filter(*conditions).values("lot")
        if outcome not in ("", SIGNED, DEDUCTED):
            ids = ids.filter(outcome=outcome)
        if outcome in ("", UNSIGNED) and not conditions:
            ids = ids.union(waiting.values("pk"), all=True)
        return queryset.filter(pk__in=ids)

    def _certificate_conditions(self) -> list[Q]:
        """Return the chosen conditions that only a signed lot can meet."""
        chosen, accepted = self.form.cleaned_data, ~Q(outcome=Outcome.REJECT)
        unweighed = Q(tonnes=None, lot__tonnes=None)
        complete = Q(results__zone__in={"", *Zone.values} - {Zone.INCOMPLETE}, results__value__isnull=False)
        fraction = None if chosen["fraction"] == NULL_QUERY_VALUE else chosen["fraction"]
        conditions = (
            (chosen["outcome"] == DEDUCTED, accepted & Q(deduction_percent__gt=0)),
            (chosen["turnaround"], Q(band=chosen["turnaround"])),
            (chosen["reason"], Q(deciding_name=chosen["reason"]) & ~Q(outcome=Outcome.ACCEPT)),
            (chosen["missing"] == "weight", accepted & unweighed),
            (chosen["missing"] == "price", accepted & ~unweighed & Q(specification__price_per_tonne=None)),
            (chosen["factor"], complete & Q(results__factor=chosen["factor"])),
            (
                chosen["defect_class"],
                Q(contamination__defect_class=chosen["defect_class"], contamination__fraction=fraction),
            ),
        )
        return [condition for is_chosen, condition in conditions if is_chosen]


def selected_lots(selection: ReportSelection) -> QuerySet:
    """Return all the lots that a report on the selection counts."""
    return LotFilters(QueryDict(urlencode(selection.query))).qs


def validated_filters(filters: ReportFilters) -> Any:
    if not filters.is_valid():
        raise translate_validation(filters.errors)
    return filters
