"""Strong rules from frequent itemsets, with consequents of any size."""

from fractions import Fraction

import numpy as np

from streamarm.arrays import ROOT, Int32s, Int64s, Mask
from streamarm.mining.kernel import kernel, wide
from streamarm.mining.trie import Trie, child
from streamarm.rules.frequent import Frequent
from streamarm.rules.ruleset import Rules
from streamarm.settings import MAX_COUNT


def strong_rules(frequent: Frequent, min_confidence: Fraction, max_consequent: int | None, limit: int) -> Rules | None:
    """The rules, or None if there are more than `limit`."""
    # No ratio of two counts lies between the threshold and `nearest`, whose terms cannot overflow.
    nearest = min_confidence.limit_denominator(MAX_COUNT)
    confidence = (nearest.numerator, nearest.denominator, int(nearest < min_confidence))
    trie = frequent.trie
    found = np.empty((limit, 3), np.int32)
    stack = np.empty((4, trie.depth + 1), np.int32)
    total = _generate(trie, frequent.counts, frequent.reported, confidence, max_consequent or trie.depth, stack, found)
    if total < 0:
        return None
    rules = Rules(frequent, found[:total].T.copy())
    return rules if frequent.broader is None else rules.with_measures("explained")


@kernel
def _generate(
    trie: Trie,
    counts: Int64s,
    reported: Mask,
    confidence: tuple[int, int, int],
    max_consequent: int,
    stack: Int32s,
    found: Int32s,
) -> int:
    """Move items to the consequent one at a time. That only lowers confidence, so a weak rule ends its branch."""
    parent, item, length, first_child, subsets = trie
    numerator, denominator, least_surplus = confidence
    path, antecedents, consequents, next_place = stack[0], stack[1], stack[2], stack[3]
    total = 0
    for itemset in range(1, len(parent)):
        size, node = length[itemset], itemset
        if size < 2 or not reported[itemset]:
            continue
        for place in range(size - 1, -1, -1):
            path[place], node = item[node], parent[node]
        moved = 0
        antecedents[0], consequents[0], next_place[0] = itemset, ROOT, 0
        while moved >= 0:
            place = next_place[moved]
            if place == size:
                moved -= 1
                continue
            next_place[moved] += 1
            antecedent = subsets[antecedents[moved], place - moved]
            if counts[itemset] * denominator - counts[antecedent] * numerator < least_surplus:
                continue
            if total == len(found):
                return -1
            consequent = child(first_child, item, wide(consequents[moved]), path[place])
            found[total, 0], found[total, 1], found[total, 2] = itemset, antecedent, consequent
            total += 1
            if moved + 2 < size and moved + 1 < max_consequent:
                moved += 1
                antecedents[moved], consequents[moved], next_place[moved] = antecedent, consequent, place + 1
    return total
