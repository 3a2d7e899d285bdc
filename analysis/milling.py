"""The three milling rates of rice, each in percent of the cleaned paddy's mass."""

import re
from collections.abc import Sequence

# By key, with the product that is weighed. Each is milled from the one before, so HRR ≤ MRR ≤ BRR.
MILLING_RATES = {"BRR": "brown rice", "MRR": "milled rice", "HRR": "head rice"}


def find_milling_rates(names: Sequence[str]) -> list[int]:
    """Return the indices of the names that are milling rates, such as "Head rice yield", in order."""
    plain = [re.sub("[^a-z]", "", name.lower()) for name in names]
    patterns = [f"{key}|{product}".lower().replace(" ", "") for key, product in MILLING_RATES.items()]
    return [
        index
        for pattern in patterns
        for index, name in enumerate(plain)
        if re.fullmatch(f"({pattern})(rate|yield|recovery)?(pct|percent)?", name)
    ]
