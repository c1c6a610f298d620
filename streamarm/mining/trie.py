"""A family of itemsets as a prefix tree in flat arrays."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Indexes, Int32s, Int64s, Mask
from streamarm.mining.kernel import helper, kernel, wide


class Trie(NamedTuple):
    """Each node is the itemset on its path from the root, which runs from the highest item number down.

    Nodes are sorted by length, parent and item, so subsets come before supersets and siblings are contiguous.
    `subsets[node, j]` is the node without its j-th item.
    """

    parent: Int32s
    item: Int32s
    length: Int32s
    first_child: Int32s
    subsets: Int32s

    @property
    def size(self) -> int:
        """The number of nodes, the root included."""
        return len(self.parent)

    @property
    def depth(self) -> int:
        return int(self.length[-1])

    def level(self, length: int) -> slice:
        """The nodes of one length."""
        return _level(self.length, length)

    def select(self, keep: Mask) -> Trie:
        """The marked nodes, which must include their parents."""
        nodes = np.flatnonzero(keep)
        renumbered = np.full(self.size + 1, ABSENT, np.int32)
        renumbered[nodes] = np.arange(len(nodes))
        parent, length = renumbered[self.parent[nodes]], self.length[nodes]
        subsets = renumbered[self.subsets[nodes, : max(length[-1], 1)]]
        return Trie(parent, self.item[nodes], length, _first_children(parent), subsets)

    def paths(self) -> Int32s:
        """One row of items for each node, padded with ABSENT."""
        paths = np.full((self.size, max(self.depth, 1)), ABSENT, np.int32)
        for length in range(1, self.depth + 1):
            level = self.level(length)
            paths[level] = paths[self.parent[level]]
            paths[level, length - 1] = self.item[level]
        return paths


class Counted(NamedTuple):
    """Itemsets and the number of baskets that hold each. The root's count is the number of baskets."""

    trie: Trie
    counts: Int64s


def build(parent: Indexes, item: Indexes) -> tuple[Trie, Int64s]:
    """Sort edges into a trie, and say which edge each node was. Edge 0 is the root; parents precede children."""
    parent, item = parent.astype(np.int32), item.astype(np.int32)
    length = np.zeros(len(parent), np.int32)
    _measure(parent, length)
    order = np.argsort(length.astype(np.uint8), kind="stable")
    length = length[order]
    node_of = np.zeros(len(parent), np.int64)
    for level_length in range(1, length[-1] + 1):
        level = _level(length, level_length)
        edges = order[level]
        order[level] = edges[np.argsort(node_of[parent[edges]] << 32 | item[edges], kind="stable")]
        node_of[order[level]] = np.arange(level.start, level.stop)
    sorted_parent = node_of[parent[order]].astype(np.int32)
    subsets = np.full((len(parent), max(length[-1], 1)), ABSENT, np.int32)
    trie = Trie(sorted_parent, item[order], length, _first_children(sorted_parent), subsets)
    _link_subsets(trie, 1)
    return trie, order


def singles(item_total: int) -> Trie:
    """The trie of single items, in which item `i` is node `i + 1`."""
    return build(np.zeros(item_total + 1, np.int32), np.arange(-1, item_total))[0]


def graft(trie: Trie, parents: Indexes, items: Indexes) -> tuple[Trie, Int64s]:
    """Add leaves. In the order that is returned, they are numbered from `trie.size`."""
    return build(np.concatenate((trie.parent, parents)), np.concatenate((trie.item, items)))


def deepened(trie: Trie, parents: Indexes, items: Indexes, *, link: bool = True) -> Trie:
    """Add a last level, which is sorted. Without `link`, its nodes know no subsets: enough for counting them."""
    if not len(parents):
        return trie
    parent, item = (np.concatenate(pair, dtype=np.int32) for pair in ((trie.parent, parents), (trie.item, items)))
    length = np.append(trie.length, np.full(len(parents), trie.depth + 1, np.int32))
    subsets = np.empty((len(parent), trie.depth + 1 if link else 0), np.int32)
    deeper = Trie(parent, item, length, _first_children(parent), subsets)
    if link:
        subsets[: trie.size, trie.depth], subsets[: trie.size, : trie.subsets.shape[1]] = ABSENT, trie.subsets
        _link_subsets(deeper, trie.size)
    return deeper


def united(trie: Trie, paths: Int32s) -> Trie:
    """Add the itemsets in `paths`, in any order and padded with ABSENT. Their subsets must be in one or the other."""
    paths = -np.sort(-paths.astype(np.int32), axis=1)
    paths = paths[find(trie, paths) == ABSENT]
    lengths = (paths != ABSENT).sum(axis=1)
    for length in np.unique(lengths).tolist():
        new = paths[lengths == length]
        trie = graft(trie, find(trie, new[:, : length - 1]), new[:, length - 1])[0]
    return trie


def find(trie: Trie, paths: Int32s) -> Int32s:
    """The node of each path, or ABSENT."""
    nodes = np.empty(len(paths), np.int32)
    _follow(trie, np.ascontiguousarray(paths), nodes)
    return nodes


def near_counts(trie: Trie, counts: Int64s) -> Int64s:
    """The baskets that lack at most one item. Each subset counts those that lack its one, and those that lack none."""
    near: Int64s = np.append(counts, 0)[trie.subsets].sum(axis=1) - (trie.length - 1) * counts
    return near


def _level(lengths: Int32s, length: int) -> slice:
    start, stop = lengths.searchsorted(np.array((length - 1, length), np.int32), "right")
    return slice(int(start), int(stop))


def _first_children(parent: Int32s) -> Int32s:
    first_child = np.zeros(len(parent) + 1, np.int32)
    _count_children(parent, first_child)
    return first_child


@helper
def child(first_child: Int32s, items: Int32s, node: int, item: int) -> int:
    low, high = int(first_child[node]), int(first_child[node + 1])
    while low < high:
        middle = (low + high) >> 1
        if items[middle] == item:
            return middle
        if items[middle] < item:
            low = middle + 1
        else:
            high = middle
    return ABSENT


@kernel
def keep_closed(trie: Trie, keep: Mask) -> None:
    """Unmark every node that has an unmarked subset."""
    for node in range(1, len(keep)):
        if keep[node]:
            for j in range(trie.length[node]):
                keep[node] &= keep[trie.subsets[node, j]]


@kernel
def _count_children(parent: Int32s, first_child: Int32s) -> None:
    for node in range(1, len(parent)):
        first_child[np.uint32(parent[node] + 1)] = node + 1
    reached = first_child[0] = 1
    for node in range(1, len(first_child)):
        reached = first_child[node] = max(reached, first_child[node])


@kernel
def _measure(parent: Int32s, length: Int32s) -> None:
    for node in range(1, len(parent)):
        length[node] = length[parent[node]] + 1


@kernel
def _link_subsets(trie: Trie, first: int) -> None:
    parent, item, length, first_child, subsets = trie
    for node in range(first, len(parent)):
        last = length[node] - 1
        subsets[node, last] = parent[node]
        for j in range(last):
            subsets[node, j] = child(first_child, item, wide(subsets[parent[node], j]), item[node])


@kernel
def _follow(trie: Trie, paths: Int32s, nodes: Int32s) -> None:
    for row in range(len(paths)):
        nodes[row] = ROOT
        for j in range(paths.shape[1]):
            if paths[row, j] == ABSENT or nodes[row] == ABSENT:
                break
            nodes[row] = child(trie.first_child, trie.item, wide(nodes[row]), paths[row, j])
