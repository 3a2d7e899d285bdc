from pathlib import Path

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from analysis.errors import BadInputError
from grainqc.common.listing import Action, Listing
from grainqc.common.roles import Role, requires, signed_in
from grainqc.samples.imports import services
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.forms import ColumnForm, UploadForm
from grainqc.samples.models import Crop, SheetImport

UPLOAD = Action(gettext_lazy("Import a sheet"), "sheetimport-new", Role.TECHNICIAN)

sheets = Listing(
    SheetImport.objects.defer("columns", "left_out", "preview", "journal"),
    columns=("name", "status", "created_at", "uploaded_by", "imported_at"),
    search=("name",),
    filters=("status",),
    empty=gettext_lazy(
        "Upload a sheet of lab values. You see what it would change before anything is stored."
    ),
    actions=(UPLOAD,),
)


@requires(Role.TECHNICIAN)
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            sheet = services.upload_sheet(Path(file.temporary_file_path()), file.name, signed_in(request))[0]
        except BadInputError as error:
            form.add_error("file", str(error))
        else:
            if sheet.imported_at:
                messages.warning(request, _("This file has been imported before, so nothing was changed."))
            return redirect(sheet)
    return render(request, "samples/imports/upload.html", {"form": form, "crops": _active_crops()})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    sheet = _get_sheet(pk)
    is_open = sheet.status == sheet.Status.PREVIEW and not (sheet.job and sheet.job.unfinished)
    context = {
        "sheet": sheet,
        "preview": sheet.preview,
        "columns": list(zip(_column_forms(sheet), sheet.preview["examples"], strict=True))
        if sheet.preview
        else [],
        "passed_over": [column.label for column in services.columns_of(sheet) if not column.holds],
        "may_edit": is_open and Role.TECHNICIAN.held_by(request.user),
        "crops": _active_crops(),
    }
    return render(request, "samples/imports/sheet.html", context)


@require_POST
@requires(Role.TECHNICIAN)
def act(request: HttpRequest, pk: int) -> HttpResponse:
    """Handle a button on the import's page, then redirect to the page, which shows the result or error."""
    sheet, by, posted = _get_sheet(pk), signed_in(request), request.POST
    try:
        match posted.get("do"):
            case "import":
                services.commit_import(sheet, by, posted.get("stamp", ""))
            case "again":
                sheet = services.preview_again(sheet, by)[0]
            case "leave-out":
                services.leave_out_bad_rows(sheet, by, posted.get("stamp", ""))
            case "put-back":
                services.correct_import(sheet, by, left_out=[])
            case _:
                forms = (form for form in _column_forms(sheet, posted) if form["what"].data is not None)
                columns = [form.correction() for form in forms if form.is_valid()]
                crop = next((crop for crop in _active_crops() if str(crop.pk) == posted.get("crop")), None)
                services.correct_import(sheet, by, columns, crop)
    except BadInputError as error:
        messages.error(request, str(error))
    return redirect(sheet)


def _column_forms(sheet: SheetImport, posted: QueryDict | None = None) -> list[ColumnForm]:
    catalogue, names = Catalogue(), sheet.preview["analyte_names"] if sheet.preview else []
    return [ColumnForm(column, catalogue, names, posted) for column in services.columns_of(sheet)]


def _get_sheet(pk: int) -> SheetImport:
    return get_object_or_404(SheetImport.objects.defer("journal"), pk=pk)


def _active_crops() -> list[Crop]:
    return list(Crop.objects.filter(archived=False))
