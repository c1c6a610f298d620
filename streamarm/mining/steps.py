"""The output of a search in depth: one step for each itemset that had to be counted.

Siblings come in ascending rank, and each is extended by those before it. A *perfect* item is in every basket of its
parent, so what extends it is all that its earlier siblings led to, with the same counts. Its step says to copy that.
"""

import numpy as np

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.job import Found, Job
from streamarm.mining.kernel import kernel, unsigned

RANK, COUNT, LENGTH = range(3)
PERFECT = -1


def room_for(limit: int) -> Int32s:
    """Pages that are never written cost no memory. A perfect item's step has a negated length."""
    return np.empty((limit + 1, 3), np.int32)


def expanded(job: Job, steps: Int32s) -> Found:
    stack = np.zeros(min(len(job.supports), job.max_length) + 2, np.int64)
    job.check(size := _size(steps, stack, job.limit))
    parent, rank, counts = np.empty((3, size + 1), np.int32)
    parent[0], rank[0], counts[0] = 0, -1, job.total
    _expand(steps, stack, parent, rank, counts)
    return Found(parent, rank, counts)


@kernel
def _size(steps: Int32s, path: Int64s, limit: int) -> int:
    size = 0
    for step in range(len(steps)):
        length = steps[step, LENGTH]
        size += 1
        path[abs(length)] = size
        if length < 0:
            size += size - path[-length - 1] - 1
        if size > limit:
            break
    return size


@kernel
def _expand(steps: Int32s, path: Int64s, parent: Int32s, rank: Int32s, counts: Int32s) -> None:
    node = 0
    for step in range(len(steps)):
        length = steps[step, LENGTH]
        node += 1
        above, path[abs(length)] = path[abs(length) - 1], node
        parent[node], rank[node], counts[node] = above, steps[step, RANK], steps[step, COUNT]
        if length < 0:
            shift = node - above
            for copied in range(unsigned(above + 1), unsigned(node)):
                copy = copied + unsigned(shift)
                parent[copy], rank[copy], counts[copy] = parent[copied] + shift, rank[copied], counts[copied]
            node += shift - 1
