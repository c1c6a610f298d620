"""What every batch algorithm is given, and what it returns."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Indexes, Int32s, Int64s
from streamarm.mining.baskets import Baskets, Ranking, commonest_first
from streamarm.mining.clashes import NO_CLASHES, Clashes
from streamarm.mining.trie import Counted, build
from streamarm.threads import in_background

DEFAULT_MEMORY = 1 << 30


class OverBudget(Exception):
    """There are more itemsets than the job's limit."""


class Cancelled(Exception):
    """Nobody waits for the result any more."""


class Constraints(NamedTuple):
    min_count: int
    max_length: int


class Found(NamedTuple):
    """A prefix tree of ranks, whose paths descend. Node 0 is the root, and parents come before their children."""

    parent: Int32s
    rank: Int32s
    counts: Indexes

    @classmethod
    def of(cls, counted: Counted) -> Found:
        return cls(counted.trie.parent, counted.trie.item, counted.counts)

    def counted(self) -> Counted:
        trie, order = build(self.parent, self.rank)
        return Counted(trie, self.counts[order].astype(np.int64, copy=False))


class Pass(NamedTuple):
    """`scans` is the baskets read, as a multiple of all baskets. A search in depth has no `candidates`."""

    name: str
    candidates: int | None
    survivors: int
    scans: float
    seconds: float


class Watch:
    """Shared with whoever waits for the job. Kernels poll `stop[0]`."""

    def __init__(self) -> None:
        self.passes: list[Pass] = []
        self.share_done: float | None = None
        self.stop = np.zeros(1, np.int32)
        self._lap = time.perf_counter()

    def begin(self) -> None:
        self.passes, self._lap = [], time.perf_counter()

    def report(self, name: str, candidates: int | None, survivors: int, scans: float) -> None:
        self.check()
        started, self._lap = self._lap, time.perf_counter()
        self.passes.append(Pass(name, candidates and int(candidates), int(survivors), scans, self._lap - started))

    def check(self) -> None:
        if self.stop[0]:
            raise Cancelled

    def over[Value](self, work: Callable[[], Value], tick: Callable[[], None] | None = None) -> Value:
        """The work runs beside the caller, which alone can hear Ctrl-C. `tick` is called while it waits."""
        future = in_background(work)
        try:
            while not wait([future], 0.1).done:
                (tick or (lambda: None))()
        finally:
            self.stop[0] = not future.done()
        return future.result()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Job:
    """`item_counts` is by item id. Baskets on disk come as `partitions` alone, which only `partition` reads."""

    baskets: Baskets
    item_counts: Int64s
    total: int
    min_count: int
    max_length: int
    limit: int
    clashes_of: Callable[[Int32s], Clashes] | None = None
    partitions: Callable[[], Iterator[Baskets]] | None = None
    memory: int = DEFAULT_MEMORY
    threads: int = 1
    watch: Watch = field(default_factory=Watch)

    @cached_property
    def ranking(self) -> Ranking:
        return commonest_first(self.item_counts, self.min_count)

    @cached_property
    def supports(self) -> Int64s:
        """By rank."""
        return self.item_counts.take(self.ranking.item_of)

    @cached_property
    def clashes(self) -> Clashes:
        return self.clashes_of(self.ranking.item_of) if self.clashes_of else NO_CLASHES

    @property
    def is_unconstrained(self) -> bool:
        """Whether every frequent itemset is wanted. One as long as the limit has bits is over it with its subsets."""
        return self.clashes_of is None and self.max_length >= min(self.limit.bit_length() + 1, len(self.supports))

    def report_items(self) -> None:
        self.watch.report("length 1", int(np.count_nonzero(self.item_counts)), len(self.supports), 1)
        self.check(len(self.supports))

    def check(self, itemsets: int) -> None:
        if itemsets > self.limit:
            raise OverBudget


Algorithm = Callable[[Job], Found]
