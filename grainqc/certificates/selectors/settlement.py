"""What is paid for a signed lot.

A lot may be weighed after it is signed. Its certificate then states only the deduction, and the payable
tonnes follow the lot's net weight. They are computed in SQL, so that lists sort by them and reports sum them.
"""

from typing import Any

from django.db.models import Case, DecimalField, F, FloatField, Value, When
from django.db.models.functions import Cast, Coalesce, Round

from grainqc.certificates.models import Certificate, Outcome
from grainqc.samples.models import Lot


def settlement_columns(certificate: str = "", lot: str = "lot__") -> dict[str, Any]:
    """Return the annotations `counted_tonnes`, `settled_tonnes` (payable), `price_per_tonne` and `amount`.

    The arguments are the lookups' prefixes, from the model that is queried to the certificate and to the lot.
    """
    net = Coalesce(f"{certificate}tonnes", f"{lot}tonnes")
    paid_percent = Case(
        When(**{f"{certificate}outcome": Outcome.REJECT}, then=Value(0.0)),
        default=100 - Cast(f"{certificate}deduction_percent", FloatField()),
    )
    payable_kg = Round(_whole(net, 1000) * _whole(paid_percent, 100) / 10_000)
    payable = Coalesce(f"{certificate}payable_tonnes", _decimal(payable_kg, 3))
    price = F(f"{certificate}specification__price_per_tonne")
    amount_cents = Round(_whole(payable, 1000) * _whole(price, 100) / 1000)
    return {
        "counted_tonnes": net,
        "settled_tonnes": payable,
        "price_per_tonne": price,
        "amount": _decimal(amount_cents, 2),
    }


def settled_certificate(lot: Lot) -> Any:
    """Return the lot's current certificate with the `settlement_columns`, or None."""
    return Certificate.objects.filter(lot=lot, current=True).annotate(**settlement_columns()).first()


def _whole(figure: Any, parts: int) -> Round:
    """Count `figure` in whole parts, such as kg. SQLite has no decimals, but these round exactly."""
    return Round(Cast(figure, FloatField()) * parts)


def _decimal(parts: Any, places: int) -> Cast:
    return Cast(parts / float(10**places), DecimalField(max_digits=24, decimal_places=places))
