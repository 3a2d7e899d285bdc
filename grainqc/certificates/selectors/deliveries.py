"""What a new delivery takes from its supplier."""

from grainqc.certificates.models import Specification
from grainqc.samples.models import Lot


def usual_specification(lot: Lot) -> Specification | None:
    """Return the supplier's usual specification for the lot's crop. The lot need not be saved."""
    return Specification.objects.filter(
        crop=lot.crop_id, archived=False, usual_for__supplier=lot.supplier_id, usual_for__archived=False
    ).first()
