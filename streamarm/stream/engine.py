"""The incremental miner, as the daemon and the library both run it."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from streamarm.mining.algorithms import Algorithm
from streamarm.mining.baskets import commonest_first
from streamarm.mining.fpgrowth import fpgrowth
from streamarm.mining.kernel import Int32s
from streamarm.rules.budget import Ladder, Result, Rung
from streamarm.rules.frequent import Frequent
from streamarm.rules.thresholds import Thresholds
from streamarm.stream.block import Block
from streamarm.stream.certify import Certifier, Outrun, States, resumed, sampled
from streamarm.stream.ids import Outcomes
from streamarm.stream.lattice import FREE, Candidates, LatticeFull
from streamarm.stream.ledger import Ledger, Origin
from streamarm.stream.span import Span
from streamarm.stream.window import Window

# Back-filling a basket costs a fraction of counting it, so a step this many times the slide adds little delay.
BACKFILL_SLIDES = 16
LEAST_BACKFILL_ROWS = 20_000
LEAST_SLIDE_TO_RESAMPLE = 1000
MAX_RESULTS_WITHOUT_LATTICE = 32
RESULTS_WITHOUT_MARGIN = 64


@dataclass(frozen=True)
class View:
    window: Span
    thresholds: Thresholds


@dataclass(frozen=True)
class Checkpoint:
    """Candidates and counts at one position. Here `candidates.item_of` indexes `names`."""

    position: int
    baskets: int
    lines: int
    candidates: Candidates
    names: list[str]


class Engine:
    """Feed it blocks, ask for the `result`, and let it `prepare` when nobody is waiting."""

    def __init__(self, view: View, origin: Origin | None = None, earlier: Result | None = None) -> None:
        """An `earlier` result tells the budget where to start its search."""
        origin = origin or Origin()
        self.view = view
        self.ledger = Ledger(origin)
        self.window = Window(view.window, origin.mark)
        self.work: Counter[str] = Counter()
        self._budget = view.thresholds.max_itemsets
        self._random = np.random.default_rng(0)
        self._certifier: Certifier | None = None
        self._result = earlier
        self._is_stale = True
        self._slide = self._bulk_slides = 0
        self._results = self._overflows = self._last_overflow = 0

    @property
    def position(self) -> int:
        return self.ledger.now.position

    @property
    def has_work_ahead(self) -> bool:
        return not self._certifier.lattice.is_confirmed if self._certifier else self._wants_lattice(is_idle=True)

    def feed(self, block: Block) -> Outcomes:
        entries = self.ledger.enter(block)
        return self.window.apply(block, entries, self.ledger.now)

    def settle(self) -> None:
        """Bring the counts up to date with what was fed."""
        changes = self.window.settle()
        if not changes:
            return
        self._is_stale = True
        self._slide = sum(change.baskets.total for change in changes)
        is_bulk = self._slide > max(self.window.size * 3 // 4, LEAST_SLIDE_TO_RESAMPLE)
        self._bulk_slides = self._bulk_slides + 1 if is_bulk else 0
        if is_bulk:
            self._certifier = None
        if self._certifier:
            try:
                self._certifier.lattice.apply(changes)
            except LatticeFull:
                self._overflow()
        self.window.catalogue.reclaim(self._promoted_items())

    def result(self) -> Result:
        """The exact rules of the window. The same object is returned until the window changes."""
        self.settle()
        if self._result is None or self._is_stale:
            self._results += 1
            ladder = Ladder(self.view.thresholds, self.window.size)
            result = self._from_lattice(ladder)
            if result is None:
                self.work["remines"] += 1
                result = ladder.climb(partial(self.mine, fpgrowth), self._result)
            self._result, self._is_stale = result, False
        return self._result

    def prepare(self, *, is_idle: bool = False) -> None:
        """Do a step of the work that a later result would otherwise wait for."""
        self.settle()
        rung = Ladder(self.view.thresholds, self.window.size).loosest_needed(self._result)
        try:
            if self._certifier:
                if self._results - self._last_overflow > RESULTS_WITHOUT_MARGIN:
                    self._overflows, self._certifier.uses_margin = 0, True
                self._certifier.prepare(rung, max(BACKFILL_SLIDES * self._slide, LEAST_BACKFILL_ROWS))
            elif self._wants_lattice(is_idle):
                uses_margin = not self._overflows
                self._certifier = sampled(self.window, rung, self._budget, self.work, self._random, uses_margin)
        except LatticeFull:
            self._overflow()

    def mine(self, algorithm: Algorithm, rung: Rung) -> Frequent | None:
        """Mine the settled window in batch, without the lattice."""
        ranking = commonest_first(self.window.catalogue.counts, rung.min_count)
        counted = algorithm(self.window.baskets(), ranking, rung.min_count, rung.max_length, self._budget)
        return counted and Frequent(counted, self.window.catalogue.names(ranking.item_of))

    def states(self) -> States:
        return self._certifier.states(self._result.min_count) if self._certifier and self._result else States()

    def checkpoint(self) -> Checkpoint | None:
        """A view of the live arrays, to be stored before the engine moves on."""
        self.settle()
        if not self._certifier:
            return None
        candidates = self._certifier.lattice.candidates
        seated = candidates.item_of != FREE
        numbered = replace(candidates, item_of=np.where(seated, seated.cumsum() - 1, FREE).astype(np.int32))
        names = self.window.catalogue.names(self._promoted_items())
        return Checkpoint(self.position, *self._extent(), numbered, names)

    def restore(self, checkpoint: Checkpoint) -> bool:
        """Adopt a checkpoint, if it was taken of the window that has been fed so far."""
        self.settle()
        if (checkpoint.position, checkpoint.baskets, checkpoint.lines) != (self.position, *self._extent()):
            return False
        item_of = np.append(self.window.catalogue.ids(checkpoint.names), FREE).astype(np.int32)
        candidates = replace(checkpoint.candidates, item_of=item_of[checkpoint.candidates.item_of])
        self._certifier = resumed(self.window, candidates, self._budget, self.work)
        self._certifier.lattice.apply([])
        return True

    def _extent(self) -> tuple[int, int]:
        return self.window.size, int(self.window.catalogue.counts.sum())

    def _promoted_items(self) -> Int32s:
        item_of = self._certifier.lattice.candidates.item_of if self._certifier else np.empty(0, np.int32)
        return item_of.compress(item_of != FREE)

    def _wants_lattice(self, is_idle: bool) -> bool:
        """While each slide replaces most of the window, mining it afresh is cheaper than keeping counts."""
        pause = min(2**self._overflows // 2, MAX_RESULTS_WITHOUT_LATTICE)
        return self._results - self._last_overflow >= pause and (is_idle or self._bulk_slides < 2)

    def _from_lattice(self, ladder: Ladder) -> Result | None:
        try:
            return ladder.climb(self._certifier.frequent, self._result) if self._certifier else None
        except Outrun:
            self._certifier = None
        except LatticeFull:
            self._overflow()
        return None

    def _overflow(self) -> None:
        """Do without a lattice for a while, longer each time, and then try one without margins."""
        self._certifier = None
        self._overflows, self._last_overflow = min(self._overflows + 1, 16), self._results + 1
