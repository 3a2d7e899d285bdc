"""Parse what the Results page or the API is asked for: columns, filters and order."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.db.models import F, FilteredRelation, Q, QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analysis.errors import BadInputError
from grainqc.common.dates import validate_year
from grainqc.common.search import filter_by_words
from grainqc.results_table.models import Cell, Part
from grainqc.results_table.selectors.columns import Column, all_columns
from grainqc.samples.models import Crop, Cultivar, Sample, Supplier
from grainqc.samples.selectors import equal_text
from grainqc.samples.value_parsing import parse_decimal

OPERATORS = ("min", "max", "is")
# Half of the last decimal that is exported, so that 12.3 is at least 12.3 however the mean was summed.
TOLERANCE = 5e-7


def _choice(records: QuerySet, label: Any) -> forms.ModelChoiceField:
    return forms.ModelChoiceField(records, label=label, required=False, empty_label=gettext_lazy("All"))


def _day(label: Any) -> forms.DateField:
    widget = forms.DateInput({"type": "date"})
    return forms.DateField(label=label, required=False, widget=widget, validators=[validate_year])


class SampleFilterForm(forms.Form):
    q = forms.CharField(label=gettext_lazy("Search"), required=False, widget=forms.SearchInput)
    crop = _choice(Crop.objects.all(), gettext_lazy("Crop"))
    cultivar = _choice(Cultivar.objects.all(), gettext_lazy("Variety"))
    supplier = _choice(Supplier.objects.all(), gettext_lazy("Supplier"))
    first = _day(gettext_lazy("Received from"))
    last = _day(gettext_lazy("Received until"))
    lot = forms.IntegerField(required=False, min_value=1, max_value=2**62, widget=forms.HiddenInput)
    no_lot = forms.BooleanField(required=False, widget=forms.HiddenInput)


class Condition(NamedTuple):
    """A filter on one column, such as protein__min=10.5."""

    column: Column
    operator: str
    text: str


class ResultsQuery:
    """The parameters of one request. Raises `BadInputError` if one is wrong."""

    def __init__(self, parameters: QueryDict) -> None:
        self.parameters, self.all_columns = parameters, all_columns()
        self.form = SampleFilterForm(parameters.dict() | {"q": self._either("q", "search")})
        for name, errors in self.form.errors.items():
            raise BadInputError(f"{name}: {errors[0]}")
        keys = (key.strip() for given in parameters.getlist("columns") for key in given.split(","))
        self.chosen = [self.column(key) for key in dict.fromkeys(keys) if key]
        order = self._either("sort", "ordering")
        self.descending = order.startswith("-")
        self.sorted_by = self.column(order.removeprefix("-")) if order else None
        self.conditions = [
            Condition(self.column(key), operator, " ".join(text.replace("\0", "").split()))
            for name, (*_earlier, text) in parameters.lists()
            for key, _mark, operator in [name.rpartition("__")]
            if key and operator in OPERATORS and text.strip()
        ]

    def column(self, key: str) -> Column:
        if key not in self.all_columns:
            raise BadInputError(_("The results table has no column “%s”.") % key[:60].replace("\0", ""))
        return self.all_columns[key]

    def columns(self, defaults: Iterable[Column]) -> list[Column]:
        """Return `sample`, and then the chosen columns or, if none were chosen, the defaults."""
        return [self.column("sample"), *(one for one in self.chosen or defaults if one.key != "sample")]

    @property
    def selecting_parts(self) -> set[Part]:
        """The parts that must be up to date before the samples can be filtered and sorted."""
        columns = [self.sorted_by, *(condition.column for condition in self.conditions)]
        return {column.part for column in columns if column and column.is_result}

    @cached_property
    def candidates(self) -> QuerySet[Sample]:
        """The samples that pass every filter but those on results."""
        given = self.form.cleaned_data
        found = Sample.objects.filter(archived=False)
        found = filter_by_words(found, ("code", "group", "lot__code"), given["q"].split())
        lookups = {
            "crop": given["crop"],
            "cultivar": given["cultivar"],
            "lot": given["lot"],
            "lot__isnull": given["no_lot"],
            "lot__supplier": given["supplier"],
            "received_at__gte": given["first"] and _start_of(given["first"]),
            "received_at__lt": given["last"] and _start_of(given["last"] + timedelta(days=1)),
        }
        found = found.filter(**{lookup: value for lookup, value in lookups.items() if value})
        for column, operator, text in self.conditions:
            if not column.is_result:
                found = found.filter(_text_filter(column, operator, column.expression, text))
        return found

    @cached_property
    def samples(self) -> QuerySet[Sample]:
        """The samples that pass every filter, newest first."""
        found = self.candidates
        for column in dict.fromkeys(one.column for one in self.conditions if one.column.is_result):
            own = (_cell_filter(one) for one in self.conditions if one.column is column)
            found = found.filter(pk__in=Cell.objects.filter(*own, key=column.cell_key).values("sample"))
        return found

    @cached_property
    def sorted_ids(self) -> QuerySet[Sample, int]:
        """The ids of `samples` in the table's order. Samples without a value come last in either order."""
        found = self.samples
        if column := self.sorted_by:
            value = column.expression
            if column.is_result:
                found = found.alias(by=FilteredRelation("cell", condition=Q(cell__key=column.cell_key)))
                value = F("by__number" if column.is_number else "by__text")
            # These two always have a value, and their indexes serve only a plain order.
            nulls_last = None if column.key in ("sample", "received") else True
            order = value.desc if self.descending else value.asc
            found = found.order_by(order(nulls_last=nulls_last), "-pk" if self.descending else "pk")
        return found.values_list("pk", flat=True)

    def _either(self, on_pages: str, in_api: str) -> str:
        return self.parameters.get(on_pages) or self.parameters.get(in_api) or ""


def _start_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))


def _text_filter(column: Column, operator: str, value: Any, text: str) -> Any:
    if value == F("received_at"):
        raise BadInputError(_("To filter by the day of receipt, use “first” and “last”."))
    if operator != "is":
        raise BadInputError(_("“%s” is not a number, so it has no lowest or highest value.") % column.name)
    return equal_text(value, text)


def _cell_filter(condition: Condition) -> Any:
    column, operator, text = condition
    if not column.is_number:
        return _text_filter(column, operator, F("text"), text)
    try:
        number = float(parse_decimal(text))
    except BadInputError as error:
        raise BadInputError(f"{column.label}: {error}") from None
    at_least, at_most = Q(number__gte=number - TOLERANCE), Q(number__lte=number + TOLERANCE)
    return {"min": at_least, "max": at_most, "is": at_least & at_most}[operator]
