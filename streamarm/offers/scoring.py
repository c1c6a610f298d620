"""The scores of a cart's partners, and the evidence for each.

A score adds three things: EASE; the strongest confidences, by a root of squares, which follow every slide; and the mean
confidence, which is the best guide for a cart of one item and fades as the cart grows.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, Floats, Int32s, Int64s
from streamarm.mining.kernel import kernel, unsigned
from streamarm.mining.pair_rows import COUNT, PARTNER, SHORTLIST, WEIGHT, PairRows
from streamarm.offers.ease import Ease

# A confidence is shrunk as if its item had been in so many more baskets, alone.
SHRINKAGE = 20
# The part of the confidences beside EASE; and of those pairs that EASE has not seen, on their own.
BESIDE_EASE, WITHOUT_EASE = 0.5, 0.35
PRIOR, NOVELTY = 0.1, 0.1

_MARK, _EASE, _SQUARES, _UNSEEN, _PLAIN = range(5)
_LOCAL = threading.local()


class Terms(NamedTuple):
    """By item: its share of the baskets, and its boost; and as a cart's item, the scales of its shrunk confidences."""

    shares: Floats
    boosts: Floats
    sharp_scales: Floats
    plain_scales: Floats
    shrinkage: float

    @classmethod
    def of(cls, counts: Int64s, weights: Int64s, all_weight: int, line_weight: float, ties: Floats) -> Terms:
        shares, shrinkage = np.maximum(weights, 1) / max(all_weight, 1), SHRINKAGE * line_weight
        boosts = (shares / shares.max(initial=1e-9)) ** -NOVELTY * (1 + 1e-9 * ties)
        sharp_scales = 1 / (weights / np.maximum(counts, 1) * weights + shrinkage * line_weight)
        return cls(shares, boosts, sharp_scales, 1 / (weights + shrinkage), shrinkage)


def scored(rows: PairRows, ease: Ease, terms: Terms, cart: Int64s, *, is_thorough: bool) -> tuple[Int32s, Floats]:
    """Unless it is thorough, only the strongest partners of each item are read."""
    total = len(rows.starts)
    if len(getattr(_LOCAL, "items", ())) <= total:
        _LOCAL.sums, _LOCAL.items, _LOCAL.scores = (
            np.zeros((2 * total, 5)),
            np.empty(2 * total + 1, np.int32),
            np.empty(2 * total),
        )
    found = _score(rows, ease, terms, cart, is_thorough, _LOCAL.sums, _LOCAL.items, _LOCAL.scores)
    return _LOCAL.items[:found].copy(), _LOCAL.scores[:found].copy()


def evidence(rows: PairRows, counts: Int64s, cart: Int64s, items: Int32s) -> Int64s:
    """For each item: itself, the cart's item that leads to it most confidently or ABSENT, and their three counts."""
    found = np.empty((len(items), 5), np.int64)
    _strongest(rows, counts, cart, items, found)
    return found


@kernel
def _score(
    rows: PairRows,
    ease: Ease,
    terms: Terms,
    cart: Int64s,
    is_thorough: bool,
    sums: Floats,
    items: Int32s,
    scores: Floats,
) -> int:
    """`sums` is clear before and after. A mark is 1 for an item that is listed, and -1 if it is not to be offered."""
    starts, sizes, _, cells, _ = rows
    row_of, targets, coefficients = ease
    shares, boosts, sharp_scales, plain_scales, shrinkage = terms
    listed, doubt = 0, 0.0
    for lead in cart:
        doubt += shrinkage * plain_scales[lead]
        start, size = starts[lead], sizes[lead]
        if size > SHORTLIST and not is_thorough:
            start, size = start + size, SHORTLIST
        row = row_of[lead] if lead < len(row_of) else ABSENT
        for at in range(unsigned(start), unsigned(start + size)):
            item, weight = np.uint32(cells[at, PARTNER]), float(cells[at, WEIGHT])
            confidence = weight * weight / cells[at, COUNT] * sharp_scales[lead]
            is_unseen = row == ABSENT or item >= len(row_of) or row_of[item] == ABSENT
            items[listed] = item
            listed += sums[item, _MARK] == 0
            sums[item, _MARK] = 1
            sums[item, _SQUARES] += confidence * confidence
            sums[item, _UNSEEN] += confidence * confidence * is_unseen
            sums[item, _PLAIN] += weight * plain_scales[lead]
        for at in range(0 if row == ABSENT else targets.shape[1]):
            item = np.uint32(targets[row, at])
            items[listed] = item
            listed += sums[item, _MARK] == 0
            sums[item, _MARK] = 1 if coefficients[row, at] > 0 or sums[item, _MARK] > 0 else -1
            sums[item, _EASE] += coefficients[row, at]
    for lead in cart:
        sums[lead, _MARK] = -abs(sums[lead, _MARK])
    found, beside = 0, BESIDE_EASE / math.sqrt(max(len(cart), 1))
    for at in range(listed):
        item = np.uint32(items[at])
        score = (
            sums[item, _EASE] + beside * math.sqrt(sums[item, _SQUARES]) + WITHOUT_EASE * math.sqrt(sums[item, _UNSEEN])
        )
        plain = (sums[item, _PLAIN] + doubt * shares[item]) / len(cart) ** 2
        items[found], scores[found] = item, (score + PRIOR * shares[item]) * boosts[item] + plain
        found += sums[item, _MARK] > 0
        for column in range(5):
            sums[item, column] = 0
    return found


@kernel
def _strongest(rows: PairRows, counts: Int64s, cart: Int64s, items: Int32s, found: Int64s) -> None:
    starts, sizes, _, cells, _ = rows
    for at in range(len(items)):
        item, best, both, of = items[at], ABSENT, 0, 1
        for lead in cart:
            # No pair of these two could be as confident.
            if counts[item] * of < both * counts[lead]:
                continue
            low, size = starts[lead], sizes[lead]
            while size > 1:
                half = size >> 1
                low += half * (cells[unsigned(low + half), PARTNER] <= item)
                size -= half
            if size and cells[low, PARTNER] == item:
                gain = cells[low, COUNT] * of - both * counts[lead]
                if gain > 0 or (gain == 0 and counts[lead] > of):
                    best, both, of = lead, cells[low, COUNT], counts[lead]
        found[at, 0], found[at, 1], found[at, 2], found[at, 3], found[at, 4] = item, best, both, of, counts[item]
