"""Attributes on the pages of samples: inputs on the form, and columns and filters on the list."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import django_tables2 as tables
from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, FilterSet

from grainqc.common.forms import RecordForm
from grainqc.common.listing import Listing
from grainqc.samples.models import Attribute
from grainqc.samples.models.attributes import MAX_ATTRIBUTE_LENGTH
from grainqc.samples.selectors import active_attributes, equal_text, recent_attribute_texts


class SampleForm(RecordForm):
    """Has an input for each attribute, in place of the one for their JSON."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names, own = list(self.fields), self.instance.attributes
        offered = [one for one in Attribute.objects.all() if not one.archived or one.key in own]
        self._keys = {f"attribute-{one.key}": one.key for one in offered}
        for name, attribute in zip(self._keys, offered, strict=True):
            self.fields[name] = forms.CharField(
                label=attribute.name,
                initial=own.get(attribute.key),
                max_length=MAX_ATTRIBUTE_LENGTH,
                required=False,
            )
        del self.fields["attributes"]
        self.order_fields([*names[: names.index("attributes")], *self._keys])

    def clean(self) -> dict[str, Any] | None:
        # An attribute that was added since the page opened has no input, and keeps its text.
        typed = {key: self.cleaned_data.get(name) for name, key in self._keys.items() if name in self.data}
        self.instance.attributes = self.instance.attributes | typed
        return super().clean()


@dataclass(frozen=True)
class SampleListing(Listing):
    """A list of samples with a column and a filter for each attribute."""

    attributes: tuple[Attribute, ...] = ()

    def page(self, request: HttpRequest, **extra_context: Any) -> HttpResponseBase:
        named = {f"attribute_{one.pk}": one for one in active_attributes()}
        listing = replace(
            self,
            attributes=tuple(named.values()),
            queryset=self.queryset.annotate(**{name: one.text() for name, one in named.items()}),
            columns=(*self.columns[:-1], *named, self.columns[-1]),
            special_columns={name: tables.Column(one.name) for name, one in named.items()},
        )
        return Listing.page(listing, request, **extra_context)

    @cached_property
    def filterset(self) -> type[FilterSet]:
        texts = recent_attribute_texts() if self.attributes else {}
        filters = {f"{one.key}__is": _filter(one, texts.get(one.key, [])) for one in self.attributes}
        return type("SampleFilterSet", (super().filterset,), filters)


def _filter(attribute: Attribute, texts: list[str]) -> CharFilter:
    def matching(samples: QuerySet, _name: str, text: str) -> QuerySet:
        return samples.filter(equal_text(attribute.text(), text))

    menu = forms.Select(choices=[("", _("All")), *((text, text) for text in texts)])
    return CharFilter(label=attribute.name, method=matching, widget=menu)
