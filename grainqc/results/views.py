"""The list of models with their health, and the monitoring pages of a model."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.versions import waiting_candidates
from grainqc.calibrations.tables import model_versions
from grainqc.common.exports import EXPORT_FORMATS, download_table
from grainqc.results.charts import control_chart, cusum_chart
from grainqc.results.selectors.monitoring import (
    CHECK_WINDOW,
    assess_model_health,
    models_in_use,
    unmeasured_shortlist_samples,
)
from grainqc.results.tables import checks_listing


def model_list(request: HttpRequest) -> HttpResponseBase:
    return model_versions.page(request, in_use=models_in_use(), waiting=waiting_candidates())


def model_monitoring(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    health = assess_model_health(version)
    context = {
        "version": version,
        "health": health,
        "panels": [(one, control_chart(one), cusum_chart(one)) for one in health.targets if one.n],
        "withheld": version.checks.filter(vouched=False).values("sample").distinct().count(),
        "with_withheld": assess_model_health(version, CHECK_WINDOW, withheld_too=True).targets,
        "alarms": version.alarms.select_related("closed_by")[:20],
        "correction": version.corrections.select_related("job").first(),
    }
    return render(request, "results/monitoring/model.html", context)


def model_checks(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    return checks_listing(version).page(request, version=version)


def measure_next(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    shortlist = version.shortlists.first()
    samples = unmeasured_shortlist_samples(shortlist) if shortlist else []
    if (file_format := request.GET.get("export", "")) in EXPORT_FORMATS:
        rows = ([rank, one.code, str(one.lot or "")] for rank, one in enumerate(samples, start=1))
        header = [_("Order"), _("Sample"), _("Lot")]
        return download_table(_("Measure next"), file_format, header, rows)
    context = {"version": version, "shortlist": shortlist, "samples": samples}
    return render(request, "results/monitoring/measure_next.html", context)
