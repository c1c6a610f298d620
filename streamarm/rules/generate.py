"""Strong rules from frequent itemsets, with consequents of any size."""

from fractions import Fraction

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s, Mask
from streamarm.mining.kernel import kernel, wide
from streamarm.mining.trie import Trie, child
from streamarm.rules.frequent import Frequent
from streamarm.rules.names import timeless
from streamarm.rules.ruleset import Rules
from streamarm.settings import MAX_COUNT


def strong_rules(frequent: Frequent, min_confidence: Fraction, max_consequent: int | None, limit: int) -> Rules | None:
    """The rules, or None if there are more than `limit`."""
    if frequent.are_of_steps:
        rules = rules_of_steps(frequent, min_confidence, max_consequent, are_repeats=False)
        return rules if len(rules) <= limit else None
    confidence, trie = _in_integers(min_confidence), frequent.trie
    found = np.empty((limit, 3), np.int32)
    stack = np.empty((4, trie.depth + 1), np.int32)
    total = _generate(trie, frequent.counts, frequent.reported, confidence, max_consequent or trie.depth, stack, found)
    if total < 0:
        return None
    return _rules(frequent, found[:total].T.copy())


def rules_of_steps(
    frequent: Frequent, min_confidence: Fraction, max_consequent: int | None, *, are_repeats: bool
) -> Rules:
    """An itemset has one rule, from its earlier items to its later ones. It is a repeat if an item is among both."""
    paths = frequent.all_paths
    is_earlier = np.append(frequent.is_earlier, False)[paths]
    later_totals = frequent.trie.length - is_earlier.sum(axis=1)
    is_rule = is_earlier.any(axis=1) & (later_totals > 0) & (later_totals <= (max_consequent or frequent.trie.depth))
    wholes = np.flatnonzero(is_rule & frequent.reported)
    left, right = (np.where(is_earlier[wholes] == side, paths[wholes], ABSENT) for side in (True, False))
    # No item has the number -2.
    again = np.array([*(frequent.item_of.get(timeless(name), -2) for name in frequent.names), -2], np.int32)[left]
    kept = np.any([(again == column[:, None]).any(axis=1) for column in right.T], axis=0) == are_repeats
    nodes = np.array([wholes[kept], frequent.nodes_of(left[kept]), frequent.nodes_of(right[kept])], np.int32)
    (numerator, denominator, least_surplus), (both, antecedent) = (
        _in_integers(min_confidence),
        frequent.counts[nodes[:2]],
    )
    return _rules(frequent, nodes.compress(both * denominator - antecedent * numerator >= least_surplus, axis=1))


def _in_integers(confidence: Fraction) -> tuple[int, int, int]:
    """No ratio of two counts lies between the threshold and `nearest`, whose terms cannot overflow."""
    nearest = confidence.limit_denominator(MAX_COUNT)
    return nearest.numerator, nearest.denominator, int(nearest < confidence)


def _rules(frequent: Frequent, nodes: Int32s) -> Rules:
    rules = Rules(frequent, nodes)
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
