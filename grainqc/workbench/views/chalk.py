"""The page that marks the chalk on a sample's scans, and on which a scanner's threshold is chosen."""

import json
from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from analysis.kernels.chalk import WHITE, chalk_threshold
from analysis.traits import TraitInputs, TraitScan, TraitValue
from grainqc.captures.models import Capture
from grainqc.common.storage import stored_path
from grainqc.results.selectors.summary import SampleSummary
from grainqc.samples.models import Sample
from grainqc.workbench.templatetags.captures import svg_path


class TrialForm(forms.Form):
    threshold = forms.IntegerField(min_value=1, max_value=WHITE)


def chalk_page(request: HttpRequest, pk: int) -> HttpResponse:
    """Show one scan, `?capture=`, with its instrument's threshold or with the trial `?threshold=`."""
    traits = SampleSummary(sample := get_object_or_404(Sample, pk=pk)).traits
    context: dict[str, Any] = {"sample": sample, "result": (result := traits.results.get("chalky_percent"))}
    if result and result.measured.value is not None:
        by_id = {str(capture.pk): capture for capture in result.captures}
        capture = by_id.get(request.GET.get("capture", ""), result.captures[0])
        (scan,) = traits.scans([capture])
        trial = TrialForm(request.GET)
        threshold = trial.cleaned_data["threshold"] if trial.is_valid() else chalk_threshold(scan)
        context |= _overlay(capture, replace(scan, chalk_threshold=threshold))
    return render(request, "workbench/chalk.html", context)


def _overlay(capture: Capture, scan: TraitScan) -> dict[str, Any]:
    """Return the scan's own chalk figures, and what the browser needs to mark the chalk."""
    assert capture.extraction
    cultivar = capture.sample.cultivar
    length_mm = cultivar.reference_length_mm if cultivar else None
    figures = capture.pipeline_spec.measure_traits(
        TraitInputs([scan], reference_length_mm=length_mm, measures_chalk=True)
    )
    outlines = json.loads(stored_path(capture.extraction.outlines_sha256).read_bytes())["objects"]
    head, chalky, chalkiness = (
        figures.get(key, TraitValue()) for key in ("head_percent", "chalky_percent", "chalkiness_percent")
    )
    return {
        "capture": capture,
        "threshold": scan.chalk_threshold,
        "chalky": chalky.value,
        "chalkiness": chalkiness.value,
        "head_outlines": svg_path(outlines[row] for row in head.objects),
        "chalky_outlines": svg_path(outlines[row] for row in chalky.objects),
        "alpha_offset": 1 - chalk_threshold(scan),
    }
