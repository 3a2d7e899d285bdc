"""One set of shares for a sample that was examined more than once: by fraction, and unsieved."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import hypot
from operator import attrgetter

from analysis.learning.contamination.shares import BASES, SOURCES, Share, Shares

Sums = Sequence[Sequence[int]]
Look = Callable[[Sums], Shares]  # the whole sample's share of each class, then of each of these sums


def combined(looks: Sequence[Look], sound: int, sums: Sums) -> Shares:
    """Each class is read from the look with the best evidence on it, and so is its part of every sum."""
    first = [look([]) for look in looks]

    def by(kind: Callable[[Shares], list[Share | None]]) -> list[Share | None]:
        best: dict[int, int] = {}  # the look, for each defect that any assesses
        for index, rivals in enumerate(zip(*map(kind, first), strict=True)):
            known = [(_weakness(share), look) for look, share in enumerate(rivals) if share]
            if known and index != sound:
                best[index] = min(known)[1]

        def total(members: Collection[int]) -> Share | None:
            if not members or not set(members) <= best.keys():
                return None
            parts = [
                kind(looks[look]([[index for index in members if best[index] == look]]))[-1]
                for look in sorted({best[index] for index in members})
            ]
            return added([part for part in parts if part]) if all(parts) else None

        shares = [kind(first[best[i]])[i] if i in best else None for i in range(len(kind(first[0])))]
        used = set(best.values())
        shares[sound] = kind(first[min(used)])[sound] if len(used) == 1 else complement(total(best))
        return [*shares, *map(total, sums)]

    return Shares(by(attrgetter("by_count")), by(attrgetter("by_mass")))


def added(shares: Sequence[Share]) -> Share:
    """Of classes that do not overlap, and whose errors are independent."""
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
    return share and replace(share, value=1 - share.value, low=1 - share.high, high=1 - share.low)


def _weakness(share: Share) -> tuple[bool, bool, bool, int, int]:
    """Never by the interval's width: the lower of two results has the narrower one."""
    partial = round(share.covered, 9) < 1
    return partial, share.source != "measured", share.provisional, BASES.index(share.basis), -share.n
