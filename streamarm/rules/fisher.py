"""Fisher's exact test, and its correction for all the rules that were searched."""

import math

import numpy as np

from streamarm.arrays import Floats, Int64s
from streamarm.mining.kernel import helper, kernel


def upper_tail(both: Int64s, left: Int64s, right: Int64s, total: Int64s | int) -> Floats:
    """The chance that independent sides share at least `both` baskets."""
    chances = np.empty(len(both))
    _upper_tails(both.copy(), left.copy(), right.copy(), np.full(len(both), total, np.int64), chances)
    return chances


def adjusted(chances: Floats, lengths: Int64s, item_total: int) -> Floats:
    """Bonferroni over every rule that could have been found, with half the error for pairs, a quarter for triples...

    Dividing by the number of strong rules would not do: the same data chose them (Webb, 2008).
    """
    tests = [math.comb(item_total, n) * (2**n - 2) * 2**n // 2 for n in range(lengths.max(initial=0) + 1)]
    return np.minimum(chances * np.array(tests, np.float64)[lengths], 1)


@helper
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@helper
def _falling_tail(both: int, left: int, right: int, total: int) -> float:
    """From at or past the mode, where each term is smaller than the last."""
    if both > min(left, right):
        return 0.0
    term = tail = 1.0
    for k in range(both, min(left, right)):
        term *= (left - k) * (right - k) / ((k + 1) * (total - left - right + k + 1))
        tail += term
        if term < 1e-17 * tail:
            break
    first = _log_choose(right, both) + _log_choose(total - right, left - both) - _log_choose(total, left)
    return min(math.exp(first) * tail, 1.0)


@kernel
def _upper_tails(both: Int64s, left: Int64s, right: Int64s, totals: Int64s, chances: Floats) -> None:
    for at, total in enumerate(totals):
        if both[at] * total > left[at] * right[at]:
            chances[at] = _falling_tail(both[at], left[at], right[at], total)
        else:
            chances[at] = 1 - _falling_tail(left[at] - both[at] + 1, left[at], total - right[at], total)
