from decimal import Decimal


def plain(number: Decimal) -> Decimal:
    """Without an exponent, or the zeros that the database pads it with: many read 26.000 as 26 thousand."""
    return Decimal(f"{number.normalize():f}")
