import re
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.errors import BadInputError
from grainqc.accounts.authentication import current_user
from grainqc.calibrations.models import ModelVersion
from grainqc.certificates.forms import (
    LimitForm,
    LimitFormSet,
    LimitSubjects,
    VersionForm,
    WeightsForm,
)
from grainqc.certificates.models import Certificate, Result, Specification, Standing, Zone
from grainqc.certificates.selectors.changes import replacement_changes
from grainqc.certificates.selectors.judging import describe_version, limit_rows, version_differences
from grainqc.certificates.selectors.settlement import settled_certificate
from grainqc.certificates.selectors.statement import certificate_particulars, result_evidence, scope_note
from grainqc.certificates.selectors.verdicts import (
    WAITING_LOTS,
    certificate_panel,
    compute_verdict,
    get_standing,
    governing_sample,
    lot_panel,
    signing_refusal_reason,
    signing_role,
)
from grainqc.certificates.services.lots import PAGE_REFRESH_BUDGET_S, refresh_worklist
from grainqc.certificates.services.signing import sign_lots
from grainqc.certificates.services.specifications import default_start, publish_specification_version
from grainqc.common.errors import StaleEditError
from grainqc.common.pagination import BoundedPaginator
from grainqc.common.roles import Role, role_required
from grainqc.samples.models import Lot

MAX_LOTS_PER_STAGE = 25
SIGNING_REFRESH_BUDGET_S = 3  # longer than other pages', so that a manager gets the whole day's lots


def worklist_page(request: HttpRequest) -> HttpResponse:
    refresh_worklist(PAGE_REFRESH_BUDGET_S)
    waiting = {stage: WAITING_LOTS.filter(stage=stage).order_by("-received_at") for stage in Standing.Stage}
    columns = [
        {"stage": stage, "count": own.count(), "lots": own[:MAX_LOTS_PER_STAGE]}
        for stage, own in waiting.items()
    ]
    context: dict[str, Any] = {"columns": columns, "unjudged": Lot.objects.filter(judged=False).count()}
    context["may_sign"] = signing_role().held_by(request.user)
    return render(request, "certificates/worklist.html", context)


def lot_page(request: HttpRequest, pk: int) -> HttpResponse:
    lot = get_object_or_404(Lot.objects.select_related("supplier", "crop", "cultivar"), pk=pk)
    standing = get_standing(lot)
    context = {
        "record": lot,
        "lot": lot,
        "panel": lot_panel(lot),
        "standing": standing,
        "governing": governing_sample(standing),
        "samples": lot.samples.filter(archived=False).select_related("retest_of").order_by("id"),
        "specifications": [
            offered
            for offered in lot.crop.specifications.all()
            if not offered.archived or offered.pk == standing.specification_id
        ],
        "certificates": lot.certificates.defer("statement"),
    }
    return render(request, "certificates/lot.html", context | weights_context(request, lot))


def weights_context(request: HttpRequest, lot: Lot) -> dict[str, Any]:
    return {
        "weights": WeightsForm(lot, editable=Role.TECHNICIAN.held_by(request.user)),
        "settled": lot.locked_at and settled_certificate(lot),
    }


def sign_many_page(request: HttpRequest) -> HttpResponse:
    signing_role().require(user := current_user(request))
    if request.method == "POST":
        _sign_ticked_lots(request)
        return redirect(request.path)
    refresh_worklist(SIGNING_REFRESH_BUDGET_S)
    waiting = WAITING_LOTS.filter(stage=Standing.Stage.SIGNATURE)
    if not Role.MANAGER.held_by(user):
        waiting = waiting.filter(verdict=Zone.ACCEPT, certificate=None)
    page = BoundedPaginator(waiting, MAX_LOTS_PER_STAGE).get_page(request.GET.get("page"))
    verdicts = (compute_verdict(standing.lot) for standing in page)
    rows = [
        (verdict, signing_refusal_reason(verdict, user))
        for verdict in verdicts
        if verdict.is_conclusive and not verdict.earlier_concession
    ]
    context = {"rows": rows, "page": page, "unjudged": Lot.objects.filter(judged=False).exists()}
    return render(request, "certificates/sign_many.html", context)


def _sign_ticked_lots(request: HttpRequest) -> None:
    ticked = (re.fullmatch(r"([0-9]{1,18}):(\w+)", box) for box in request.POST.getlist("lots"))
    stamps = {int(box[1]): box[2] for box in ticked if box}
    unsigned = Lot.objects.filter(pk__in=stamps, locked_at=None).order_by("received_at", "id")
    _signed, refusals = sign_lots({lot: stamps[lot.pk] for lot in unsigned}, current_user(request))
    if not stamps:
        messages.warning(request, _("Tick the lots to sign."))
    if count := len(stamps) - len(refusals):  # after a double click, the first request has signed them
        messages.success(request, ngettext("%d lot is signed.", "%d lots are signed.", count) % count)
    for lot, reason in refusals.items():
        messages.error(request, f"{lot}: {reason}")


def certificate_page(request: HttpRequest, pk: int) -> HttpResponse:
    certificate = get_object_or_404(Certificate, pk=pk)
    panel = certificate_panel(certificate)
    context = {
        "record": certificate,
        "panel": panel,
        "particulars": certificate_particulars(certificate),
        "scope_note": scope_note(certificate),
        "suspended": certificate.model_versions.filter(status=ModelVersion.Status.SUSPENDED),
        "changes": replacement_changes(certificate),
    }
    return render(request, "certificates/certificate.html", context)


def result_trace_page(request: HttpRequest, pk: int, result_id: int) -> HttpResponse:
    result = get_object_or_404(Result, certificate=pk, pk=result_id)
    context = {"record": result.certificate, "result": result} | result_evidence(result)
    return render(request, "certificates/result_evidence.html", context)


def specification_page(request: HttpRequest, pk: int) -> HttpResponse:
    specification = get_object_or_404(Specification, pk=pk)
    versions = list(specification.versions.select_related("created_by"))
    context: dict[str, Any] = {"record": specification, "versions": versions}
    if versions:
        at = next((i for i, v in enumerate(versions) if str(v.number) == request.GET.get("version")), 0)
        terms = describe_version(versions[at])
        changes = version_differences(describe_version(versions[at + 1]), terms) if versions[at + 1 :] else []
        limits = limit_rows(versions[at])
        listed = {row["limit"].name for row in limits}
        others = [(name, term) for name, term in terms.items() if term and name not in listed]
        context |= {"shown": versions[at], "limits": limits, "terms": others, "changes": changes}
    return render(request, "certificates/specification.html", context)


@role_required(Role.MANAGER)
def edit_limits(request: HttpRequest, pk: int) -> HttpResponse:
    specification = get_object_or_404(Specification, pk=pk)
    latest, today = specification.versions.first(), timezone.localdate()
    limits = list(latest.limits.select_related("analyte").prefetch_related("classes")) if latest else []
    initial: dict[str, Any] = {"based_on": 0, "effective_from": default_start(specification)}
    if latest:
        initial = {"based_on": latest.number, "effective_from": max(today, latest.effective_from)}
        initial |= {
            "rounding": latest.rounding,
            "least_kernels": latest.least_kernels,
            "least_grams": latest.least_grams,
            "notes": latest.notes,
            "price_per_tonne": latest.price_per_tonne,
        }
    posted = request.POST if request.method == "POST" else None
    form = VersionForm(posted, initial=initial)
    rows = LimitFormSet(
        posted,
        initial=None if posted else [LimitForm.initial_of(limit) for limit in limits],
        form_kwargs={"subjects": LimitSubjects(specification.crop, limits)},
    )
    if form.is_valid() and rows.is_valid():
        try:
            wanted = [limit for row in rows if (limit := row.limit())]
            version = publish_specification_version(
                specification, current_user(request), wanted, **form.cleaned_data
            )
        except StaleEditError as error:
            form = VersionForm(request.POST.dict() | {"based_on": initial["based_on"]})
            form.add_error(
                None, f"{error} {_('Save again to replace their changes, or reload the page to keep them.')}"
            )
        except ValidationError as error:
            form.add_error(None, error.messages)
        except BadInputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("Saved “%s”.") % version)
            if version.effective_from > today:
                messages.warning(
                    request, _("It applies to lots received on or after %s.") % version.effective_from
                )
            return redirect(version)
    scheduled = latest if latest and latest.effective_from > today else None
    context = {"record": specification, "form": form, "rows": rows, "scheduled": scheduled}
    return render(request, "certificates/limits.html", context)
