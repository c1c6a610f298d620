"""`eclat`, and `auto`, which adds merged baskets, further projection where bitmaps would be wide, and threads."""

from collections.abc import Callable
from concurrent.futures import wait
from itertools import pairwise

import numpy as np

from streamarm.arrays import Int32s
from streamarm.mining import vertical
from streamarm.mining.database import Database, database, projection
from streamarm.mining.job import Found, Job, OverBudget
from streamarm.mining.steps import expanded, room_for
from streamarm.mining.vertical import DONE, NEEDS_ROOM, OVER_BUDGET, Limits, Scratch
from streamarm.threads import in_background

LEAST_LINES_FOR_THREADS = 20_000
RANGES_PER_THREAD = 32
LEAST_LINES_IN_A_RANGE = 5000
FIRST_ROOM = 1 << 16


def eclat(job: Job) -> Found:
    return _mine(job, is_tuned=False)


def auto(job: Job) -> Found:
    return _mine(job, is_tuned=True)


def whole_database(job: Job, *, merge: bool) -> Database:
    ranks, weights = np.arange(len(job.supports), dtype=np.int32), np.ones(job.baskets.total, np.int32)
    return database(job.baskets, weights, job.ranking.rank_of, ranks, job.supports, job.total, merge=merge)


def over_items[Output](
    job: Job, source: Database, threads: int, new_worker: Callable[[], Callable[[int, int], Output]]
) -> list[Output]:
    """Each thread makes a worker, which takes ranges of items. The outputs are in the items' order."""
    threads = threads if len(source.lines) > LEAST_LINES_FOR_THREADS else 1
    ranges = min(threads * RANGES_PER_THREAD, len(source.lines) // LEAST_LINES_IN_A_RANGE + 1)
    cuts = source.ends[:-1].searchsorted(np.linspace(0, len(source.places), ranges, endpoint=False))
    spans = list(pairwise(sorted({0, *cuts.tolist(), len(source.ranks)})))
    # The rarest items have the most partners, so they go first.
    waiting, outputs = reversed(spans), {}

    def work() -> None:
        try:
            worker = new_worker()
            for span in waiting:
                outputs[span] = worker(*span)
                job.watch.share_done = len(outputs) / len(spans)
        finally:
            # After a failure, this leaves the other threads nothing to start.
            list(waiting)

    helpers = [in_background(work) for _ in range(min(threads, len(spans)) - 1)]
    try:
        work()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [outputs[span] for span in spans]


def _mine(job: Job, is_tuned: bool) -> Found:
    job.report_items()
    source = whole_database(job, merge=is_tuned)
    limits = Limits(job.min_count, job.max_length, job.is_unconstrained, may_project=is_tuned and not job.clashes_of)
    pieces = over_items(job, source, job.threads if is_tuned else 1, lambda: _Searcher(job, source, limits).steps_of)
    found = expanded(job, np.concatenate(pieces or [room_for(-1)]))
    job.watch.report("vertical search", None, len(found.parent) - 1 - len(job.supports), 1)
    return found


class _Searcher:
    def __init__(self, job: Job, source: Database, limits: Limits) -> None:
        self._job, self._source, self._limits = job, source, limits
        self._scratch = Scratch.of(len(source.ranks), FIRST_ROOM, job.watch.stop)
        self._steps, self._size = room_for(job.limit), 0

    def steps_of(self, first: int, stop: int) -> Int32s:
        start = self._size
        self._search(self._source, first, stop, 1)
        return self._steps[start : self._size]

    def _search(self, source: Database, item: int, stop: int, length: int) -> None:
        job = self._job
        while True:
            outcome, item, self._size = vertical.search(
                source, (item, stop), length, self._limits, job.clashes, self._scratch, self._steps, self._size
            )
            job.watch.check()
            if outcome == DONE:
                return
            if outcome == OVER_BUDGET:
                raise OverBudget
            if outcome == NEEDS_ROOM:
                self._scratch = Scratch.of(len(job.supports), 4 * len(self._scratch.words), job.watch.stop)
                continue
            # The item's own step is already written.
            self._size += 1
            narrower = projection(source, item, job.min_count)
            self._search(narrower, 0, len(narrower.ranks), length + 1)
            item += 1
