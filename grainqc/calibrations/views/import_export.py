"""The pages that export and import a model file."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.errors import BadInputError
from grainqc.calibrations.forms import ImportForm
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.services.import_export import import_uploaded_model, model_file_contents
from grainqc.common.roles import Role, role_required


@role_required(Role.MANAGER)
def model_export(request: HttpRequest, pk: int) -> HttpResponse:
    context: dict[str, Any] = {"version": (version := get_object_or_404(ModelVersion, pk=pk))}
    try:
        context["contents"] = model_file_contents(version)
    except BadInputError as error:
        context["error"] = error
    return render(request, "calibrations/lifecycle/export.html", context)


@role_required(Role.MANAGER)
def model_import(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        try:
            return redirect(import_uploaded_model(**form.cleaned_data))
        except BadInputError as error:
            form.add_error(None, str(error))
    return render(request, "calibrations/lifecycle/import.html", {"form": form})
