"""How many rules each combination of thresholds would give, and what those would be worth."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Floats, Int32s, Int64s
from streamarm.mining.kernel import helper, kernel
from streamarm.mining.trie import Trie
from streamarm.rules.frequent import Frequent
from streamarm.rules.ruleset import Rules

# An itemset's deviance from chance is about its z-score squared. Its worth rises from the first of these to the second.
DOUBTFUL, CERTAIN = 9.0, 36.0
# However sure, an association needs this lift, or must close this share of the gap to a confidence of 1.
LEAST_LIFT, LEAST_CERTAINTY = 1.25, 0.2
# What a rule costs its reader, where a sure one with a confidence of 1 is worth 1.
COST = 0.02
FALSE_ALARMS = 0.02


class Grid(NamedTuple):
    """Both are indexed by count, by confidence, and by length: 0 for pairs alone, 1 for all rules."""

    totals: Floats
    worth: Floats

    @classmethod
    def of(cls, rules: Rules, counts: Sequence[int], confidences: Sequence[Fraction]) -> Grid:
        """Both lists ascend, and every rule meets the first of each."""
        cells = np.zeros((2, len(counts), len(confidences), 2))
        frequent, steps = rules.frequent, np.array([float(each) for each in confidences])
        rows = np.searchsorted(counts, frequent.counts, "right") - 1
        _sureness(frequent.trie, frequent.counts, sureness := np.zeros(frequent.trie.size))
        _tally(rules.nodes, frequent.counts, frequent.trie.length, sureness, rows, steps, cells)
        totals, worth = cells[:, ::-1, ::-1].cumsum(1).cumsum(2).cumsum(3)[:, ::-1, ::-1]
        return cls(totals, worth - COST * totals)

    def with_upper_rows(self, upper: Grid) -> Grid:
        """`upper` starts at a higher count, and may know of longer rules."""
        return Grid(*(np.concatenate((own[: -len(other)], other)) for own, other in zip(self, upper, strict=True)))


def beats_chance(frequent: Frequent, crowding: float) -> bool:
    """Whether any pair is commoner than shuffled baskets, in which pairs have a lift of `crowding`, would make it."""
    pairs = frequent.trie.level(2)
    counts = frequent.counts
    deviance = _highest_deviance(
        counts[pairs], counts[frequent.parent[pairs]], counts[frequent.item[pairs] + 1], frequent.baskets, crowding
    )
    return deviance > 0 and math.erfc(math.sqrt(deviance / 2)) / 2 * math.comb(frequent.item_total, 2) <= FALSE_ALARMS


@helper
def _deviance(both: int, left: int, right: int, baskets: int, crowding: float) -> float:
    """The likelihood ratio statistic of a count above its expectation; 0 if the association is too weak to matter."""
    expected = crowding * left * right / baskets
    if both <= expected + min((LEAST_LIFT - 1) * expected, LEAST_CERTAINTY * max(min(left, right) - expected, 0)):
        return 0.0
    return 2 * (both * math.log(both / expected) - both + expected) / ((1 - left / baskets) * (1 - right / baskets))


@kernel
def _highest_deviance(both: Int64s, left: Int64s, right: Int64s, baskets: int, crowding: float) -> float:
    highest = 0.0
    for at in range(len(both)):
        highest = max(highest, _deviance(both[at], left[at], right[at], baskets, crowding))
    return highest


@kernel
def _sureness(trie: Trie, counts: Int64s, sureness: Floats) -> None:
    """From 0 to 1 for each itemset, by its least associated item: one that only comes along is padding."""
    for itemset in range(1, len(counts)):
        least, node = CERTAIN, itemset
        for place in range(trie.length[itemset] - 1, -1, -1):
            rest, own = counts[trie.subsets[itemset, place]], counts[trie.item[node] + 1]
            least, node = min(least, _deviance(counts[itemset], rest, own, counts[0], 1.0)), trie.parent[node]
        sureness[itemset] = max(least - DOUBTFUL, 0) / (CERTAIN - DOUBTFUL)


@kernel
def _tally(
    nodes: Int32s, counts: Int64s, lengths: Int32s, sureness: Floats, rows: Int64s, confidences: Floats, cells: Floats
) -> None:
    for rule in range(nodes.shape[1]):
        whole = nodes[0, rule]
        confidence, column, is_long = counts[whole] / counts[nodes[1, rule]], 0, int(lengths[whole] > 2)
        while column + 1 < len(confidences) and confidence >= confidences[column + 1]:
            column += 1
        gain = max(confidence - counts[nodes[2, rule]] / counts[0], 0)
        cells[0, rows[whole], column, is_long] += 1
        # A longer itemset has more rules, which say much the same.
        cells[1, rows[whole], column, is_long] += sureness[whole] * math.sqrt(gain) / (1 + is_long)
