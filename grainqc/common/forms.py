from decimal import Decimal
from typing import Any

from django import forms
from django.db import models
from django.forms.renderers import TemplatesSetting
from django.utils.translation import gettext_lazy as _

from grainqc.common.caseless import find_caseless
from grainqc.common.models import lookup_field_of, trim_decimal


class FormRenderer(TemplatesSetting):
    form_template_name = "common/form_fields.html"
    field_template_name = "common/form_field.html"


class CodeChoiceField(forms.ModelChoiceField):
    """A text input that selects a record by its typed or scanned code, ignoring case."""

    widget = forms.TextInput
    default_error_messages = {"invalid_choice": _("There is no “%(value)s”.")}

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, int) and self.queryset is not None:
            value = self.queryset.filter(pk=value).first()
        return super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        if not (value := (value or "").strip()) or self.queryset is None:
            return None
        found = [] if "\0" in value else find_caseless(self.queryset, str(self.to_field_name), value)
        if len(found) != 1:
            raise forms.ValidationError(self.error_messages["invalid_choice"], params={"value": value})
        return found[0]


def form_field(field: models.Field, **options: Any) -> forms.Field | None:
    """Return the form field for a model field, with GrainQC's widgets. It is a `formfield_callback`."""
    if lookup_field := lookup_field_of(field.related_model):
        options |= {"form_class": CodeChoiceField, "to_field_name": lookup_field}
    elif isinstance(field, models.DateTimeField):
        options["widget"] = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
        options["show_hidden_initial"] = False
    elif isinstance(field, models.DateField):
        options["widget"] = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    elif isinstance(field, models.TimeField):
        options["widget"] = forms.TimeInput({"type": "time"}, "%H:%M")
    elif isinstance(field, models.TextField):
        options["widget"] = forms.Textarea({"rows": 3})
    return field.formfield(**options)


class RecordForm(forms.ModelForm):
    """The base form of a `Record`.

    It carries the revision that the user saw, and offers an archived record only if it is already chosen.
    """

    seen_revision = forms.IntegerField(widget=forms.HiddenInput, required=False)

    class Meta:
        formfield_callback = form_field

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen_revision"] = self.instance.revision
        if not self.instance.pk:
            self.fields.pop("archived", None)
        for name, field in self.fields.items():
            if isinstance(number := self.initial.get(name), Decimal):
                self.initial[name] = trim_decimal(number)
            if (
                isinstance(field, forms.ModelChoiceField)
                and field.queryset is not None
                and field.queryset.model.archived
            ):
                chosen = getattr(self.instance, f"{name}_id", None)
                field.queryset = field.queryset.filter(models.Q(archived=False) | models.Q(pk=chosen))

    def record(self) -> Any:
        """Return the unsaved record with the revision that the user saw, ready for `save_record`."""
        record = self.save(commit=False)
        record.revision = self.cleaned_data["seen_revision"] or record.revision
        return record
