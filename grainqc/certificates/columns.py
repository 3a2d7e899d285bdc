"""Columns that say, in a list, what was decided."""

from collections.abc import Mapping
from typing import Any

import django_tables2 as tables
from django.db.models import Model
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from django_tables2.columns import BoundColumn


class VerdictColumn(tables.Column):
    """Shows the label of an outcome or a zone, in its colour."""

    def __init__(self, heading: StrOrPromise, names: Mapping[str, StrOrPromise], **options: Any) -> None:
        super().__init__(heading, **options)
        self.names = names

    def render(self, record: Model, bound_column: BoundColumn) -> str:
        zone = getattr(record, bound_column.name)
        return format_html('<span class="zone-{}">{}</span>', zone, self.names[zone])

    def value(self, record: Model, bound_column: BoundColumn) -> StrOrPromise:
        return self.names[getattr(record, bound_column.name)]


def certificate_column(**options: Any) -> tables.Column:
    """A link to a lot's certificate. Needs the annotations `certificate` (an id) and `certificate_number`."""
    return tables.Column(
        _("Certificate"),
        linkify=lambda record: (
            record.certificate and reverse("certificate-detail", args=[record.certificate])
        ),
        **options,
    )
