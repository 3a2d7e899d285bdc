from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.common.roles import Role, requires, signed_in
from grainqc.samples.models import Sample
from grainqc.samples.sheet import ValueSheet
from grainqc.samples.values import record_values


@requires(Role.TECHNICIAN)
def edit_values(request: HttpRequest, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample, pk=pk)
    sheet, error = ValueSheet(sample, request.POST.dict()), ""
    if request.method == "POST":
        try:
            record_values(sample, sheet.entries(), signed_in(request), seen=sheet.stamp)
        except BadInputError as refusal:
            error = str(refusal)
        else:
            messages.success(request, _("Values saved."))
            return redirect(sample)
    typed_in = [grid for grid in sheet.damage if any(box.text for row in grid.rows for box in row.boxes)]
    context = {"sample": sample, "sheet": sheet, "error": error, "typed_in": typed_in}
    return render(request, "samples/values.html", context)
