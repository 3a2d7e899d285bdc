"""The pages that the demo's first page leads to."""

import json

from django.urls import reverse

from grainqc.calibrations.models import ModelVersion
from grainqc.samples.models import Sample
from grainqc.workbench.home import TOUR

FORMAT_VERSION = 1


def write_tour() -> None:
    """Write the list of example pages that the demo's home page links to."""
    barley, paddy, flour = (Sample.objects.get(code=code) for code in ("B-102", "RICE-044", "F-101"))
    calibration = ModelVersion.objects.get(crop=paddy.crop, status=ModelVersion.Status.ACTIVE)
    ranking = f"{calibration.get_absolute_url()}#wavelengths"
    stops = [
        _stop(
            "Scanned barley", "A verdict, and the share of each defect.", barley, barley.get_absolute_url()
        ),
        _stop("Rice wavelengths", "Which bands predict the milling rates.", paddy, ranking),
        _stop("Flour vote", "Malting or naked, tile by tile.", flour, flour.get_absolute_url()),
    ]
    TOUR.write_text(json.dumps({"version": FORMAT_VERSION, "stops": stops}))


def _stop(title: str, about: str, pictured: Sample, url: str) -> dict[str, str]:
    picture = reverse("picture", args=[pictured.captures.latest("id").extraction_id, "thumbnail"])
    return {"title": title, "about": about, "url": url, "picture": picture}
