"""Which sequential patterns are closed: no other pattern of the tree holds them and has their count."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, ROOT, Int32s, Int64s, Mask
from streamarm.mining.job import Watch
from streamarm.mining.kernel import helper, kernel, wide
from streamarm.mining.sequences import COUNT, FOLLOWS, JOINS, LENGTH, PARENT, STEP


class _Children(NamedTuple):
    """Those of node `n` are from `firsts[n]` up to `firsts[n + 1]`, in the order of their steps."""

    firsts: Int64s
    steps: Int32s
    nodes: Int64s


def closed_among(nodes: Int32s, has_gap: bool, watch: Watch) -> Mask:
    """Without a gap, whatever lies between two patterns of one count has that count, so one item less is enough to try.

    With a gap it may not even be frequent. Those that are left then try all their parts.
    """
    order = 1 + np.argsort(nodes[1:, PARENT].astype(np.int64) << 32 | nodes[1:, STEP], kind="stable")
    firsts = np.append(0, np.bincount(nodes[1:, PARENT], minlength=len(nodes)).cumsum())
    children, is_closed = _Children(firsts, nodes[order, STEP], order), np.ones(len(nodes), np.bool_)
    longest = int(nodes[:, LENGTH].max())
    for most_dropped in (1, longest) if has_gap else (1,):
        _strike_parts(nodes, children, np.flatnonzero(is_closed), longest, most_dropped, is_closed, watch.stop)
    watch.check()
    return is_closed


@kernel
def _strike_parts(
    nodes: Int32s, children: _Children, wholes: Int64s, longest: int, most_dropped: int, is_closed: Mask, stop: Int32s
) -> None:
    """Read each whole from its start, and follow in the tree every way to keep or drop its items.

    `earlier` are the parts that end in a set that has been read, and `current` those that end in the set at hand.
    """
    steps, listed_in = np.empty(longest, np.int32), np.full(len(nodes), ABSENT, np.int32)
    earlier, current = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.int32)
    for whole in wholes:
        if stop[0]:
            return
        length, count, node = nodes[whole, LENGTH], nodes[whole, COUNT], whole
        for at in range(length - 1, -1, -1):
            steps[at], node = nodes[node, STEP], nodes[node, PARENT]
        current[0], current_total, earlier_total = ROOT, 1, 0
        for at in range(length):
            if steps[at] & FOLLOWS:
                for part in current[:current_total]:
                    if listed_in[part] != whole:
                        earlier[earlier_total], listed_in[part] = part, whole
                        earlier_total += 1
                current_total = 0
            earlier_total = _long_enough(earlier, earlier_total, nodes, at - most_dropped)
            current_total = joinable = _long_enough(current, current_total, nodes, at - most_dropped)
            for which in range(joinable + earlier_total):
                part, kind = (current[which], JOINS) if which < joinable else (earlier[which - joinable], FOLLOWS)
                child = _child(children, wide(part), steps[at] & ~FOLLOWS | kind)
                if child != ABSENT and nodes[child, COUNT] >= count:
                    current[current_total] = child
                    current_total += 1
                    if nodes[child, COUNT] == count and child != whole:
                        is_closed[child] = False


@helper
def _long_enough(parts: Int32s, total: int, nodes: Int32s, least_length: int) -> int:
    kept = 0
    for at in range(total):
        parts[kept] = parts[at]
        kept += nodes[parts[at], LENGTH] >= least_length
    return kept


@helper
def _child(children: _Children, node: int, step: int) -> int:
    firsts, steps, nodes = children
    low, high = firsts[node], firsts[node + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if steps[middle] < step else (low, middle)
    return nodes[low] if low < firsts[node + 1] and steps[low] == step else ABSENT
