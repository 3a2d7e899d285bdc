"""The pages for the kind of lab and for entering lab values, and the pages of a sheet import."""

from pathlib import Path

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from analysis.errors import BadInputError
from analysis.readers.text import ENCODINGS, encoding_name
from grainqc.accounts.authentication import current_user
from grainqc.common.errors import StaleEditError
from grainqc.common.roles import Role, role_required
from grainqc.samples.forms import LabKindForm, LabValueForm, SheetColumnForm, SheetUploadForm
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.models import Analyte, Crop, Sample, SheetImport
from grainqc.samples.services.crops import choose_crops
from grainqc.samples.services.imports import (
    commit_import,
    correct_import,
    leave_out_bad_rows,
    preview_again,
    sheet_columns,
    upload_sheet,
)
from grainqc.samples.services.values import record_values


@role_required(Role.ADMINISTRATOR)
def edit_lab_kind(request: HttpRequest) -> HttpResponse:
    """Ask which crops the lab tests. At the first start, with `?first`, none is ticked."""
    ticked = [] if "first" in request.GET else _active_crops()
    form = LabKindForm(request.POST if request.method == "POST" else None, initial={"crops": ticked})
    if form.is_valid():
        try:
            choose_crops(chosen := list(form.cleaned_data["crops"]))
        except BadInputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("This lab tests: %s.") % ", ".join(map(str, chosen)))
            return redirect("home")
    return render(request, "samples/lab_kind.html", {"form": form})


@role_required(Role.TECHNICIAN)
def edit_values(request: HttpRequest, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample, pk=pk)
    sheet, error = LabValueForm(sample, request.POST.dict()), ""
    if request.method == "POST":
        try:
            record_values(sample, sheet.entries(), current_user(request), seen=sheet.stamp)
        except StaleEditError as conflict:
            error = f"{conflict} {_('Check the boxes, then save again.')}"
            typed = {name: text for name, text in sheet.posted.items() if text.strip() and name != "stamp"}
            sheet = LabValueForm(sample, typed)  # the empty boxes take the other person's values
        except BadInputError as refusal:
            error = str(refusal)
        else:
            messages.success(request, _("Values saved."))
            return redirect(sample)
    typed_in = [grid for grid in sheet.damage if any(box.text for row in grid.rows for box in row.boxes)]
    context = {"sample": sample, "sheet": sheet, "error": error, "typed_in": typed_in}
    return render(request, "samples/values.html", context)


@role_required(Role.TECHNICIAN)
def import_upload(request: HttpRequest) -> HttpResponse:
    form = SheetUploadForm(request.POST, request.FILES) if request.method == "POST" else SheetUploadForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            sheet = upload_sheet(Path(file.temporary_file_path()), file.name, current_user(request))[0]
        except BadInputError as error:
            form.add_error("file", str(error))
        else:
            if sheet.imported_at:
                messages.warning(request, _("This file has been imported before, so nothing was changed."))
            return redirect(sheet)
    return render(request, "samples/imports/upload.html", {"form": form, "crops": _active_crops()})


def import_detail(request: HttpRequest, pk: int) -> HttpResponse:
    sheet = _get_sheet(pk)
    is_open = sheet.status == sheet.Status.PREVIEW and not (sheet.job and sheet.job.unfinished)
    context = {
        "sheet": sheet,
        "preview": sheet.preview,
        "columns": list(zip(_column_forms(request, sheet), sheet.preview["examples"], strict=True))
        if sheet.preview
        else [],
        "passed_over": [column.label for column in sheet_columns(sheet) if not column.holds],
        "new_analytes": Analyte.objects.filter(key__in=sheet.journal.get("new_analytes", ()))
        if is_open
        else (),
        "may_edit": is_open and Role.TECHNICIAN.held_by(request.user),
        "crops": _active_crops(),
        "encodings": ENCODINGS,
    }
    return render(request, "samples/imports/sheet.html", context)


@require_POST
@role_required(Role.TECHNICIAN)
def import_action(request: HttpRequest, pk: int) -> HttpResponse:
    """Handle a button on the import's page, then redirect to the page, which shows the result or error."""
    sheet, by, posted = _get_sheet(pk), current_user(request), request.POST
    try:
        match posted.get("do"):
            case "import":
                commit_import(sheet, by, posted.get("stamp", ""))
            case "again":
                sheet = preview_again(sheet, by)[0]
            case "leave-out":
                leave_out_bad_rows(sheet, by, posted.get("stamp", ""))
            case "spectra":
                chosen = posted.get("instrument", "")
                instrument = {"instrument": int(chosen)} if chosen.isdecimal() else {}
                correct_import(sheet, by, spectra={"skip": "store" not in posted, **instrument})
            case "put-back":
                correct_import(sheet, by, left_out=[])
            case "encoding":
                named = posted.get("encoding")
                correct_import(sheet, by, encoding=encoding_name(named) if named else "")
            case _:
                forms = (
                    form for form in _column_forms(request, sheet, posted) if form["what"].data is not None
                )
                columns = [form.correction() for form in forms if form.is_valid()]
                crop = next((crop for crop in _active_crops() if str(crop.pk) == posted.get("crop")), None)
                correct_import(sheet, by, columns, crop)
    except BadInputError as error:
        messages.error(request, str(error))
    return redirect(sheet)


def _column_forms(
    request: HttpRequest, sheet: SheetImport, posted: QueryDict | None = None
) -> list[SheetColumnForm]:
    catalogue, names = Catalogue(), sheet.preview["analyte_names"] if sheet.preview else []
    is_manager = Role.MANAGER.held_by(request.user)
    return [SheetColumnForm(column, catalogue, names, is_manager, posted) for column in sheet_columns(sheet)]


def _get_sheet(pk: int) -> SheetImport:
    return get_object_or_404(SheetImport.objects.defer("journal"), pk=pk)


def _active_crops() -> list[Crop]:
    return list(Crop.objects.filter(archived=False))
