"""The intake screen, which takes a truck from its arrival to its certificate."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.authentication import current_user
from grainqc.accounts.models import User
from grainqc.arrivals.services.benches import leave_benches
from grainqc.certificates.forms import DeliveryForm
from grainqc.certificates.selectors.verdicts import (
    WAITING_LOTS,
    Verdict,
    get_standing,
    governing_sample,
    lot_panel,
    pending_model,
    signing_refusal_reason,
)
from grainqc.certificates.services.lots import PAGE_REFRESH_BUDGET_S, refresh_worklist, register_delivery
from grainqc.certificates.views import weights_context
from grainqc.common.errors import ConflictError
from grainqc.common.roles import Role, role_required
from grainqc.samples.forms import LabValueForm
from grainqc.samples.models import Lab, Lot, Sample, Supplier
from grainqc.samples.services.values import record_values
from grainqc.samples.supplier_forms import query_supplier
from grainqc.samples.supplier_names import SimilarSupplierError
from grainqc.workbench.forms import IntakeValues
from grainqc.workbench.views.samples import scans_context

MAX_WAITING_SHOWN = 12


@role_required(Role.TECHNICIAN)
def new_delivery(request: HttpRequest) -> HttpResponse:
    """The screen before the truck is registered."""
    posted = request.POST if request.method == "POST" else None
    form = DeliveryForm(posted, initial={"crop": request.GET.get("crop") or Lab.current().default_crop_id})
    if form.is_valid():
        try:
            sample = register_delivery(**form.cleaned_data)
        except SimilarSupplierError as error:
            query_supplier(form, "supplier", error)
        except BadInputError as error:
            form.add_error(None, str(error))
        except ValidationError as error:
            form.add_error(None, ValidationError(error.messages))
        else:
            return redirect("lot-intake", sample.lot_id)
    refresh_worklist(PAGE_REFRESH_BUDGET_S)
    context = {
        "form": form,
        "suppliers": Supplier.objects.filter(archived=False).values_list("name", flat=True),
        "waiting": WAITING_LOTS.order_by("-received_at")[:MAX_WAITING_SHOWN],
    }
    return render(request, "workbench/intake/delivery.html", context)


@role_required(Role.TECHNICIAN)
def intake_page(request: HttpRequest, pk: int) -> HttpResponse:
    lot = get_object_or_404(Lot.objects.select_related("supplier", "crop", "cultivar"), pk=pk)
    sample, user = governing_sample(get_standing(lot)), current_user(request)
    if "next_truck" in request.POST:
        leave_benches(user)
        return redirect(reverse("delivery-new", query={"crop": lot.crop_id}))
    if sample and request.method == "POST":
        return _save_values(sample, request.POST.dict(), user)
    context = scans_context(request, sample) if sample and not lot.locked_at else {}
    context |= {"record": lot, "lot": lot, "sample": sample, "panel": (panel := lot_panel(lot))}
    if not (verdict := panel.verdict):
        context |= weights_context(request, lot)
    else:
        context |= _signing_context(verdict, user)
    if sample and panel.judgement:
        limits = [line.limit for line in panel.judgement.lines if line.result.limit_text]
        context["values"] = IntakeValues(sample, limits)
    return render(request, "workbench/intake/lot.html", context)


def _signing_context(verdict: Verdict, user: User) -> dict[str, Any]:
    refusal = signing_refusal_reason(verdict, user)
    return {
        "verdict": verdict,
        "objection": refusal,
        "unpredicted": refusal and verdict.judgement and pending_model(verdict.judgement),
        "own_results": verdict.judgement and user.pk in verdict.statement["worker_ids"],
    }


def _save_values(sample: Sample, posted: dict[str, str], by: User) -> JsonResponse:
    """Store the posted inputs. Answer with the stored text of every input, and with the error if any.

    Each input comes with `was-NAME`, the text that the page last knew. So a value from an analyser or a
    colleague is never overwritten unseen, and is no conflict for the other inputs.
    """
    before, error = LabValueForm(sample), ""
    try:
        if posted.get("sample") != str(sample.pk):
            raise ConflictError(_("The verdict on this lot now uses sample %s. Reload the page.") % sample)
        for name, text in before.texts().items():
            if text not in (posted.get(f"was-{name}", text), posted.get(name)):
                message = _("Someone else has just entered “%s” here. Type your value again to replace it.")
                raise ConflictError(message % text)
        if entries := LabValueForm(sample, posted).entries():
            record_values(sample, entries, by, seen=before.stamp)
    except BadInputError as refusal:
        error = str(refusal)
    texts = LabValueForm(sample).texts() if posted.get("sample") == str(sample.pk) else {}
    return JsonResponse({"stored": texts, "error": error}, status=400 if error else 200)
