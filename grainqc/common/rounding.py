"""Round numbers for printing. A half always goes up: Python prints 25.25 as 25.2, but 55.75 as 55.8."""

from decimal import ROUND_HALF_UP, Decimal

MAX_EXTRA_DECIMALS = 3
EXACT_DECIMALS, MAX_EXACT = 10, 10**15


def round_decimal(number: Decimal | float, decimals: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    # 0.35 g in 100 g is 0.3499999… as a float, and a third times three is 0.999… as a Decimal.
    exact = Decimal(f"{number:.{EXACT_DECIMALS}f}")
    return exact.quantize(Decimal(10) ** -decimals, rounding) + 0  # adding makes -0.0 plain 0.0


def number_text(number: Decimal | float, decimals: int, thousands: str = "") -> str:
    """Return the number with so many decimals. Give `thousands` as "," to group its digits."""
    if decimals < EXACT_DECIMALS and abs(float(number)) < MAX_EXACT:  # false of NaN and infinity too
        number = round_decimal(number, decimals)
    return f"{number:z{thousands}.{decimals}f}"


def interval_text(
    low: Decimal | float, high: Decimal | float, decimals: int, rounding: str = ROUND_HALF_UP
) -> str:
    """Return "low–high", with more decimals if both ends would otherwise round to the same number."""
    rounded = [
        (round_decimal(low, places, rounding), round_decimal(high, places, rounding))
        for places in range(decimals, decimals + MAX_EXTRA_DECIMALS + 1)
    ]
    low, high = next((ends for ends in rounded if ends[0] != ends[1]), rounded[0])
    return f"{low:f}–{high:f}"
