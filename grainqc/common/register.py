"""`Register`: one declaration gives a record type its list, detail, edit and history pages."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import modelform_factory
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analysis.errors import BadInputError
from grainqc.common.api import RECORD_FIELDS, RecordViewSet
from grainqc.common.errors import StaleEditError
from grainqc.common.forms import RecordForm
from grainqc.common.listing import ListAction, Listing
from grainqc.common.models import Record
from grainqc.common.pagination import BoundedPaginator
from grainqc.common.records import last_version_or_404, list_changes, rebase_edit, save_record
from grainqc.common.roles import Role


@dataclass(frozen=True)
class Register:
    """The pages of one `Record` model. Add `pages` to the app's routes."""

    slug: str
    listing: Listing
    viewset: type[RecordViewSet]  # the pages edit the same fields as the API, and need the same role
    form: type[RecordForm] = RecordForm
    members: tuple[str, ...] = ()  # reverse relations that its page lists
    detail_template: str | None = "common/detail.html"  # None where a later app has the record's page

    @property
    def model(self) -> type[Record]:
        return self.listing.queryset.model

    @property
    def editor(self) -> Role:
        return self.viewset.editor

    @cached_property
    def fields(self) -> list[str]:
        """The names of the fields that the API both shows and accepts, apart from those of every record."""
        serializer: Any = self.viewset.serializer_class
        return [
            name
            for name, field in serializer().fields.items()
            if not (field.read_only or field.write_only or name in RECORD_FIELDS)
        ]

    @property
    def name(self) -> str:
        return str(self.model._meta.model_name)

    @property
    def plural(self) -> str:
        return capfirst(str(self.model._meta.verbose_name_plural))

    @property
    def pages(self) -> list[URLPattern]:
        add = ListAction(gettext_lazy("Add"), f"{self.name}-new", self.editor)
        listing = replace(self.listing, actions=(*self.listing.actions, add))
        pages = [
            path(f"{self.slug}/", listing.page, name=f"{self.name}-list"),
            path(f"{self.slug}/new/", self.edit, name=f"{self.name}-new"),
            path(f"{self.slug}/<int:pk>/edit/", self.edit, name=f"{self.name}-edit"),
            history_route(self.slug, self.model, self.listing.reader),
        ]
        if self.detail_template:
            pages.append(path(f"{self.slug}/<int:pk>/", self.detail, name=f"{self.name}-detail"))
        return pages

    def detail(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.listing.reader.require(request.user)
        record = get_object_or_404(self.model, pk=pk)
        return render(request, str(self.detail_template), self.facts(request, record))

    def facts(self, request: HttpRequest, record: Record) -> dict[str, Any]:
        """Return the context of `common/detail.html`, which a later app's page may extend."""
        return {
            "register": self,
            "record": record,
            "facts": [(capfirst(self._label(name)), _display_value(record, name)) for name in self.fields],
            "may_edit": self.editor.held_by(request.user),
            "parts": [_related_list(record, name) for name in self.members],
        }

    def edit(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        self.editor.require(request.user)
        record = get_object_or_404(self.model, pk=pk) if pk is not None else None
        title = _("Edit %s") % record if record else _("New %s") % self.model._meta.verbose_name
        posted = request.POST if request.method == "POST" else None
        form = self._form(posted, instance=record, initial={} if record else request.GET.dict())
        if form.is_valid():
            try:
                saved = save_record(form.record())
            except StaleEditError as error:
                advice = _("Nothing was saved. The form now has their changes and yours. Check and save it.")
                messages.error(request, f"{error} {advice}")
                form = self._form(instance=rebase_edit(form.instance))
            except BadInputError as error:
                form.add_error(None, str(error))
            except ValidationError as error:
                shown = set(getattr(error, "error_dict", ())) <= set(form.fields)
                form.add_error(None, error if shown else error.messages)
            else:
                messages.success(request, _("Saved “%s”.") % saved)
                return redirect(saved)
        return render(
            request, "common/edit.html", {"register": self, "record": record, "form": form, "title": title}
        )

    @cached_property
    def _form(self) -> Any:
        return modelform_factory(self.model, self.form, fields=(*self.fields, "archived"))

    def _label(self, name: str) -> str:
        return str(getattr(self.model._meta.get_field(name), "verbose_name", name))


def history_route(slug: str, model: type[Record], reader: Role = Role.VIEWER) -> URLPattern:
    """Return the route of a model's history page."""

    def history(request: HttpRequest, pk: int) -> HttpResponse:
        reader.require(request.user)
        record = model._default_manager.filter(pk=pk).first()
        changes = list_changes(record or last_version_or_404(model, pk))
        page = BoundedPaginator(changes, 100).get_page(request.GET.get("page"))
        return render(request, "common/history.html", {"record": record, "page": page})

    return path(f"{slug}/<int:pk>/history/", history, name=f"{model._meta.model_name}-history")


def _related_list(record: Record, name: str) -> dict[str, Any]:
    relation: Any = record._meta.get_field(name)
    options = relation.related_model._meta
    return {
        "title": capfirst(options.verbose_name_plural),
        "records": getattr(record, name).filter(archived=False)[:100],
        "new_url": reverse(
            f"{options.model_name}-new",
            query={relation.field.name: getattr(record, record.lookup_field_name or "pk")},
        ),
    }


def _display_value(record: Record, name: str) -> Any:
    display = getattr(record, f"get_{name}_display", None)
    return display() if display else getattr(record, name)
