"""An empty sheet whose headings are all recognised."""

from django.http import FileResponse
from django.utils.translation import gettext as _

from grainqc.common.exports import download
from grainqc.samples.models import Analyte, Crop, SizeFraction
from grainqc.samples.models.values import DAMAGE_MASS, SIEVE_MASS, TEST_PORTION


def template_for(crop: Crop, file_format: str) -> FileResponse:
    """Return an empty lab sheet for the crop, with headings that the import recognises."""
    analytes = {a.key: a for a in Analyte.objects.filter(archived=False) if a.crop_id in (None, crop.pk)}
    fractions = SizeFraction.objects.filter(sieve_set_id=crop.sieve_set_id or 0, archived=False)
    headings = ["Sample", "Replicate", "Cultivar", "Lot", "Plot", "Date received"]
    headings += [a.heading for a in analytes.values() if a.scope == a.Scope.SAMPLE and a.key != TEST_PORTION]
    if fractions and analytes.keys() >= {TEST_PORTION, SIEVE_MASS}:
        headings += [analytes[TEST_PORTION].heading, *(f"Sieve mass, {part} (g)" for part in fractions)]
    if DAMAGE_MASS in analytes:
        defects = crop.defect_classes.filter(is_sound=False, archived=False)
        headings += ["Amount examined (g)", *(f"{defect} (g)" for defect in defects)]
    return download(_("%s lab sheet") % crop, file_format, headings, [])
