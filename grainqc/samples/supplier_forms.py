"""Forms that query a new supplier whose name is nearly that of a known one."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from grainqc.common.forms import RecordForm
from grainqc.samples.supplier_names import SimilarSupplierError, SupplierNames


def new_supplier_field() -> forms.BooleanField:
    """Return the box that confirms a new supplier. It is hidden until `query_supplier` shows it."""
    return forms.BooleanField(label=_("This is a new supplier"), required=False, widget=forms.HiddenInput)


def query_supplier(form: forms.BaseForm, name_field: str, error: SimilarSupplierError) -> None:
    """Show the error at the name, and the form's `new_supplier` box."""
    form.add_error(name_field, str(error))
    form.fields["new_supplier"].widget = forms.CheckboxInput()


class SupplierForm(RecordForm):
    new_supplier = new_supplier_field()
    field_order = ["name", "new_supplier"]

    def clean(self) -> dict[str, Any] | None:
        if not (self.instance.pk or self.cleaned_data["new_supplier"]):
            try:
                SupplierNames().refuse_similar(self.cleaned_data.get("name", ""))
            except SimilarSupplierError as error:
                query_supplier(self, "name", error)
        return super().clean()
