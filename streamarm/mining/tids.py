"""AprioriTid's encoded baskets: each is the frequent itemsets of one length that it holds."""

import numpy as np

from streamarm.arrays import Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets
from streamarm.mining.job import Job
from streamarm.mining.kernel import kernel, unsigned, wide
from streamarm.mining.trie import Counted, Trie, child

BYTES_PER_ID = 4
BASKETS_AT_ONCE = 4096


class Encoded:
    """An itemset is in a basket when the two itemsets that were joined to make it are."""

    def __init__(self, job: Job) -> None:
        self._job, self.length = job, 0
        self._chunks: list[Baskets] = []

    def catch_up(self, found: Counted) -> int:
        """Encode the last level. Return the scans of the original baskets that this took."""
        trie, scans = found.trie, int(not self.length)
        steps = [_Step(trie, length) for length in range(max(self.length, 1) + 1, trie.depth + 1)]
        chunks, self._chunks, self.length = self._chunks or self._singles(), [], trie.depth
        while chunks:
            chunk = chunks.pop()
            for step in steps:
                chunk = step.encode(chunk)
            self._chunks.append(chunk)
            self._job.watch.check()
        return scans

    def count(self, trie: Trie) -> Int64s:
        step = _Step(trie, trie.depth)
        for chunk in self._chunks:
            step.walk(chunk, np.empty(0, np.int32))
        return step.counts[trie.level(trie.depth)]

    def _singles(self) -> list[Baskets]:
        """An infrequent item becomes the root, which has no part in any join."""
        baskets = self._job.baskets._replace(
            items=self._job.ranking.rank_of.take(self._job.baskets.items, mode="clip") + 1
        )
        return [baskets.take(slice(at, at + BASKETS_AT_ONCE)) for at in range(0, baskets.total, BASKETS_AT_ONCE)]


class _Step:
    """From the itemsets that are one shorter than `length` to those of that length."""

    def __init__(self, trie: Trie, length: int) -> None:
        level = trie.level(length)
        self._first_child, self._mates = trie.first_child, np.zeros(trie.size, np.int32)
        _find_mates(trie, level.start, level.stop, self._mates)
        self.counts, self._holds = np.zeros(trie.size, np.int64), np.zeros(trie.size, np.bool_)
        self._room = level.stop - level.start + 1

    def walk(self, chunk: Baskets, out: Int32s) -> tuple[Int32s, int]:
        sizes = np.zeros(chunk.total, np.int32)
        return sizes, _walk(chunk, self._first_child, self._mates, self._holds, self.counts, out, sizes)

    def encode(self, chunk: Baskets) -> Baskets:
        out = np.empty(2 * int(chunk.sizes.sum()) + self._room, np.int32)
        sizes, written = self.walk(chunk, out)
        if written >= len(out):
            sizes, _ = self.walk(chunk, out := np.empty(written + 1, np.int32))
        starts = sizes.cumsum() - sizes
        return Baskets(starts, sizes, out[:written].copy()).take(np.flatnonzero(sizes > 1))


@kernel
def _find_mates(trie: Trie, start: int, stop: int, mates: Int32s) -> None:
    for node in range(start, stop):
        mates[node] = child(trie.first_child, trie.item, wide(trie.parent[trie.parent[node]]), trie.item[node])


@kernel
def _walk(
    chunk: Baskets, first_child: Int32s, mates: Int32s, holds: Mask, counts: Int64s, out: Int32s, out_sizes: Int32s
) -> int:
    """Count each basket's itemsets, and write as many as `out` takes. Return how many there are."""
    starts, sizes, nodes = chunk
    written = 0
    for basket in range(len(starts)):
        span = range(unsigned(starts[basket]), unsigned(starts[basket] + sizes[basket]))
        for at in span:
            holds[np.uint32(nodes[at])] = True
        before = written
        for at in span:
            node = nodes[at]
            for longer in range(unsigned(first_child[node]), unsigned(first_child[node + 1] if node else 0)):
                if holds[np.uint32(mates[longer])]:
                    counts[longer] += 1
                    if written < len(out):
                        out[written] = longer
                    written += 1
        out_sizes[basket] = written - before
        for at in span:
            holds[np.uint32(nodes[at])] = False
    return written
