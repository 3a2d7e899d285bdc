from decimal import Decimal


def plain(number: Decimal) -> Decimal:
    """Return `number` with no exponent and no trailing zeros.

    The database pads decimals with zeros, and many people read 26.000 as 26 thousand.
    """
    return Decimal(f"{number.normalize():f}")
