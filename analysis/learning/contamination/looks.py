"""One set of shares for a sample that was examined more than once: by fraction, and unsieved."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import hypot
from operator import attrgetter

from analysis.learning.contamination.shares import BASES, SOURCES, Share, Shares

Sums = Sequence[Sequence[int]]
# Gives the whole sample's share of each class, then of each of these sums.
Look = Callable[[Sums], Shares]


def combined(examinations: Sequence[Look], sound: int, sums: Sums) -> Shares:
    """Combine the shares of a sample that was examined more than once: by fraction, and unsieved.

    Each class, and its part of every sum, is read from the examination with the best evidence on it.
    """
    first = [examination([]) for examination in examinations]

    def by(kind: Callable[[Shares], list[Share | None]]) -> list[Share | None]:
        best: dict[int, int] = {}  # the examination, for each defect that any assesses
        for index, candidates in enumerate(zip(*map(kind, first), strict=True)):
            known = [
                (_evidence_rank(share), examination) for examination, share in enumerate(candidates) if share
            ]
            if known and index != sound:
                best[index] = min(known)[1]

        def total(members: Collection[int]) -> Share | None:
            if not members or not set(members) <= best.keys():
                return None
            parts = [
                kind(examinations[examination]([[index for index in members if best[index] == examination]]))[
                    -1
                ]
                for examination in sorted({best[index] for index in members})
            ]
            return added([part for part in parts if part]) if all(parts) else None

        shares = [kind(first[best[i]])[i] if i in best else None for i in range(len(kind(first[0])))]
        used = set(best.values())
        shares[sound] = kind(first[min(used)])[sound] if len(used) == 1 else complement(total(best))
        return [*shares, *map(total, sums)]

    return Shares(by(attrgetter("by_count")), by(attrgetter("by_mass")))


def added(shares: Sequence[Share]) -> Share:
    """Return the sum of the shares of classes that do not overlap, and whose errors are independent."""
    value = min(sum(share.value for share in shares), 1.0)
    return Share(
        value=value,
        low=max(value - hypot(*(share.value - share.low for share in shares)), 0.0),
        high=min(value + hypot(*(share.high - share.value for share in shares)), 1.0),
        n=min(share.n for share in shares),
        basis=max((share.basis for share in shares), key=BASES.index),
        source=max((share.source for share in shares), key=SOURCES.index),
        provisional=any(share.provisional for share in shares),
        covered=min(share.covered for share in shares),
    )


def complement(share: Share | None) -> Share | None:
    """Return 1 − share, with its interval."""
    return share and replace(share, value=1 - share.value, low=1 - share.high, high=1 - share.low)


def _evidence_rank(share: Share) -> tuple[bool, bool, bool, int, int]:
    """Return a sort key that is lowest for the best evidence.

    It ignores the interval's width, which would favour the lower of two results.
    """
    partial = round(share.covered, 9) < 1
    return partial, share.source != "measured", share.provisional, BASES.index(share.basis), -share.n
