"""What the pages and the API read from an address, and the lots behind a figure."""

from typing import Any

import django_filters as filters
from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Case, F, FilteredRelation, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from grainqc.certificates.models import Zone
from grainqc.reports.delivery_sections import OUTCOMES
from grainqc.reports.lab_sections import band_names
from grainqc.reports.periods import Period, days_until
from grainqc.reports.selection import EARLIEST, FILTERS, LATEST, NONE, SIGNED, UNSIGNED, Selection
from grainqc.reports.sums import TURNAROUND_BAND
from grainqc.samples.models import Crop, Cultivar, Lab, Lot, Supplier

DEFAULT_DAYS = 90
OUTCOME_NAMES = {name: label for name, (label, _colour) in OUTCOMES.items()}

LOTS = Lot.objects.alias(
    signed=FilteredRelation("certificates", condition=Q(certificates__current=True))
).annotate(
    outcome=Coalesce("signed__outcome", Value(UNSIGNED)),
    decided_by=F("signed__deciding_name"),
    counted_tonnes=Case(When(outcome=UNSIGNED, then="tonnes"), default="signed__tonnes"),
    payable_tonnes=F("signed__payable_tonnes"),
    certificate=F("signed__id"),
    certificate_number=F("signed__number"),
)


class YearFilter(filters.NumberFilter):
    field_class = forms.IntegerField


class PeriodForm(forms.Form):
    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and last < first:
            self.add_error("last", _("This is before the first day."))


def _day(label: Any) -> filters.DateFilter:
    return filters.DateFilter(
        label=label,
        widget=forms.DateInput({"type": "date"}),
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(EARLIEST), MaxValueValidator(LATEST)],
    )


def _record(model: Any, label: Any, **options: Any) -> filters.ModelChoiceFilter:
    return filters.ModelChoiceFilter(
        queryset=model.objects.all(), label=label, empty_label=_("All"), null_value=NONE, **options
    )


class ReportFilters(filters.FilterSet):
    """Reads a report's period and filters from a query string. The default period is the last 90 days."""

    first = _day(_("From"))
    last = _day(_("To"))
    crop = _record(Crop, _("Crop"))
    cultivar = _record(Cultivar, _("Cultivar"), null_label=_("(no cultivar)"))
    supplier = _record(Supplier, _("Supplier"), null_label=_("(no supplier)"))
    crop_year = YearFilter(label=_("Crop year"), min_value=EARLIEST.year, max_value=LATEST.year)

    class Meta:
        form = PeriodForm

    def __init__(self, data: QueryDict, queryset: QuerySet = LOTS, **options: Any) -> None:
        data = data.copy()
        for name, day in days_until(timezone.localdate(), DEFAULT_DAYS).query.items():
            data[name] = data.get(name) or day
        super().__init__(data, queryset, **options)

    @property
    def selection(self) -> Selection:
        """The chosen period and filters. Call `is_valid()` first."""
        chosen = self.form.cleaned_data
        stated = {name: None if chosen[name] == NONE else chosen[name] for name in FILTERS if chosen[name]}
        return Selection(Period(chosen["first"], chosen["last"]), Lab.current().simulated, stated)


class LotFilters(ReportFilters):
    """Narrows a report's lots to those behind one of its figures."""

    outcome = filters.ChoiceFilter(
        label=_("Outcome"),
        choices=[*OUTCOME_NAMES.items(), (SIGNED, _("Any that is signed"))],
        empty_label=_("All"),
    )
    turnaround = filters.ChoiceFilter(
        label=_("Signed within"), choices=lambda: list(enumerate(band_names())), empty_label=_("All")
    )
    reason = filters.CharFilter(label=_("Decided by"))
    factor = filters.CharFilter(label=_("Has a result for this factor"), widget=forms.HiddenInput)

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        if self.errors:
            return queryset.none()
        selection, chosen = self.selection, self.form.cleaned_data
        signed = selection.signed().filter(simulated=selection.simulated)
        if chosen["outcome"] not in ("", SIGNED):
            signed = signed.filter(outcome=chosen["outcome"])
        if chosen["turnaround"]:
            signed = signed.alias(band=TURNAROUND_BAND).filter(band=chosen["turnaround"])
        if chosen["reason"]:
            signed = signed.filter(deciding_name=chosen["reason"]).exclude(outcome="accept")
        if chosen["factor"]:
            complete = Q(results__zone__in={"", *Zone.values} - {Zone.INCOMPLETE})
            signed = signed.filter(complete, results__factor=chosen["factor"], results__value__isnull=False)
        ids = signed.values("lot")
        if chosen["outcome"] in ("", UNSIGNED) and not (
            chosen["turnaround"] or chosen["reason"] or chosen["factor"]
        ):
            ids = ids.union(
                selection.open().filter(reopened=False, simulated=selection.simulated).values("pk"), all=True
            )
        return queryset.filter(pk__in=ids)
