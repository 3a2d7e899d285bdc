"""Active models that predict the same analyte. Release 0.1.0 allowed them."""

from itertools import combinations

from grainqc.calibrations.models import ModelVersion


def overlapping_models() -> list[tuple[ModelVersion, ModelVersion]]:
    """Return each pair of active versions that overlap. The first was activated later, so it is used."""
    active = ModelVersion.objects.filter(status=ModelVersion.Status.ACTIVE).order_by("-activated_at")
    pairs = combinations(active.select_related("crop", "instrument", "fraction").defer("report"), 2)
    return [(later, earlier) for later, earlier in pairs if later.overlaps(earlier)]
