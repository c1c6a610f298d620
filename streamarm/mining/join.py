"""Apriori's join and prune: the itemsets whose subsets are all in a trie, and that are not in it themselves."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, Int32s
from streamarm.mining.kernel import kernel, wide
from streamarm.mining.trie import Trie, child


class Extensions(NamedTuple):
    """New leaves for a trie, found under the nodes before `resume_at`."""

    parents: Int32s
    items: Int32s
    resume_at: int


def extensions(trie: Trie, nodes: slice, room: int) -> Extensions:
    """Extend `nodes` by one item, stopping after the node that takes the number found past `room`."""
    size = room + trie.level(1).stop
    parents, items = np.empty(size, np.int32), np.empty(size, np.int32)
    found, resume_at = _join(trie, nodes.start, nodes.stop, room, parents, items)
    return Extensions(parents[:found], items[:found], resume_at)


@kernel
def _join(trie: Trie, start: int, stop: int, room: int, parents: Int32s, items: Int32s) -> tuple[int, int]:
    parent, item, length, first_child, subsets = trie
    found = 0
    for node in range(start, stop):
        for sibling in range(first_child[parent[node]], node):
            added = item[sibling]
            wanted, j = child(first_child, item, node, added) == ABSENT, 0
            while wanted and j < length[node] - 1:
                wanted, j = child(first_child, item, wide(subsets[node, j]), added) != ABSENT, j + 1
            if wanted:
                parents[found], items[found] = node, added
                found += 1
        if found > room:
            return found, node + 1
    return found, stop
