"""The pages that upload and preview a weighbridge's sheet."""

from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.errors import BadInputError
from analysis.readers.text import ENCODINGS
from grainqc.certificates.models import WeighbridgeSheet
from grainqc.certificates.services.weighbridge import upload_weighbridge_sheet
from grainqc.certificates.weighbridge.columns import Holds
from grainqc.certificates.weighbridge.planning import sheet_preview
from grainqc.common.roles import Role, role_required
from grainqc.samples.forms import SheetUploadForm
from grainqc.samples.imports.roles import DATE_ORDERS
from grainqc.samples.models import Lot

MAX_FAULTS_SHOWN = 100


@role_required(Role.TECHNICIAN)
def upload_page(request: HttpRequest) -> HttpResponse:
    form = SheetUploadForm(request.POST, request.FILES) if request.method == "POST" else SheetUploadForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            return redirect(upload_weighbridge_sheet(Path(file.temporary_file_path()), file.name))
        except BadInputError as error:
            form.add_error("file", str(error))
    return render(request, "certificates/weighbridge/upload.html", {"form": form})


def sheet_page(request: HttpRequest, pk: int) -> HttpResponse:
    sheet = get_object_or_404(WeighbridgeSheet, pk=pk)
    preview = sheet_preview(sheet)
    context = {
        "record": sheet,
        "preview": preview,
        "faults": preview["faults"][:MAX_FAULTS_SHOWN],
        "headings": [Holds(name).label for name in Lot.YARD_FIELDS],
        "changes": [(change, _cells(change)) for change in preview["changes"]],
        "columns": zip(sheet.headings, sheet.columns, strict=True),
        "holds_choices": Holds.choices,
        "date_orders": DATE_ORDERS,
        "encodings": ENCODINGS,
        "may_edit": not sheet.imported_at and Role.TECHNICIAN.held_by(request.user),
    }
    return render(request, "certificates/weighbridge/sheet.html", context)


def _cells(change: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the old and the new value of each yard field. Both are blank where it does not change."""
    return [(change["replaces"].get(name, ""), change["values"].get(name, "")) for name in Lot.YARD_FIELDS]
