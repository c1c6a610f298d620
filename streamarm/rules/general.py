"""Compare rules with more general ones: with fewer items in the antecedent, or with items higher in the taxonomy."""

import numpy as np

from streamarm.arrays import ABSENT, Floats, Int32s, Int64s, Mask
from streamarm.mining.kernel import kernel
from streamarm.mining.trie import Trie
from streamarm.rules.frequent import Frequent

# A rule must beat what its ancestor predicts by more than a tenth (Srikant and Agrawal's R, 1995).
INTEREST = (11, 10)


def best_shorter_counts(frequent: Frequent, nodes: Int32s) -> Int64s:
    """The count and antecedent count of the most confident rule with part of each rule's antecedent; or 0 and 1."""
    best = np.empty((2, nodes.shape[1]), np.int64)
    stack = np.empty((5, frequent.trie.depth + 1), np.int64)
    _best_shorter(frequent.trie, frequent.counts, np.ascontiguousarray(nodes[:2]), stack, best)
    return best


def improvement(frequent: Frequent, nodes: Int32s) -> Floats:
    both, antecedent, consequent = frequent.counts[nodes]
    top, bottom = best_shorter_counts(frequent, nodes)
    gain: Floats = both / antecedent - np.maximum(top / bottom, consequent / frequent.baskets)
    return gain


def redundant(frequent: Frequent, nodes: Int32s) -> Mask:
    both, antecedent, _ = frequent.counts[nodes]
    top, bottom = best_shorter_counts(frequent, nodes)
    is_redundant: Mask = (top > 0) & (top * antecedent >= both * bottom)
    return is_redundant


def explained(frequent: Frequent, nodes: Int32s, strong: Int32s) -> Mask:
    """Whether a strong rule, with one item or all of them a level higher, predicts the support and the confidence."""
    found = np.zeros(nodes.shape[1], np.bool_)
    if frequent.broader is None:
        return found
    broader, counts = np.append(frequent.broader, ABSENT), frequent.counts
    left, right = frequent.paths(nodes[1]), frequent.paths(nodes[2])
    items, split = np.hstack((left, right)), left.shape[1]
    strong_keys = strong[1].astype(np.int64) << 32 | strong[2]
    for raised in (*np.eye(items.shape[1], dtype=np.bool_), np.ones(items.shape[1], np.bool_)):
        moves = raised & (broader[items] != ABSENT)
        rows = np.flatnonzero(moves.any(axis=1) & ~found)
        general = np.where(moves, broader[items], items)[rows].astype(np.int32)
        whole, above, beside = map(frequent.nodes_of, (general, general[:, :split], general[:, split:]))
        is_rule = np.isin(above.astype(np.int64) << 32 | beside, strong_keys)
        rows, general, whole, above = rows[is_rule], general[is_rule], whole[is_rule], above[is_rule]
        shares = counts[items[rows] + 1] / counts[general + 1]
        both, antecedent = counts[nodes[:2, rows]]
        allowed = counts[whole] * INTEREST[0] / INTEREST[1] * (1 + 1e-12)
        found[rows] = (both <= allowed * shares.prod(axis=1)) & (
            both / antecedent <= allowed / counts[above] * shares[:, split:].prod(axis=1)
        )
    return found


@kernel
def _best_shorter(trie: Trie, counts: Int64s, nodes: Int32s, stack: Int64s, best: Int64s) -> None:
    """Drop antecedent items in order, from the antecedent and the whole itemset alike."""
    parent, item, length, _, subsets = trie
    wholes, antecedents, next_place, place_in_whole = stack[0], stack[1], stack[2], stack[3]
    for rule in range(nodes.shape[1]):
        whole, antecedent = nodes[0, rule], nodes[1, rule]
        size, top, bottom, dropped = length[antecedent], 0, 1, 0
        wholes[0], antecedents[0], next_place[0] = whole, antecedent, 0
        while length[antecedent]:
            if item[whole] == item[antecedent]:
                place_in_whole[length[antecedent] - 1], antecedent = length[whole] - 1, parent[antecedent]
            whole = parent[whole]
        while dropped >= 0:
            place = next_place[dropped]
            if place == size or dropped + 1 == size:
                dropped -= 1
                continue
            next_place[dropped] += 1
            whole = subsets[wholes[dropped], place_in_whole[place] - dropped]
            antecedent = subsets[antecedents[dropped], place - dropped]
            if counts[whole] * bottom > top * counts[antecedent]:
                top, bottom = counts[whole], counts[antecedent]
            dropped += 1
            wholes[dropped], antecedents[dropped], next_place[dropped] = whole, antecedent, place + 1
        best[0, rule], best[1, rule] = top, bottom
