"""The incremental miner, as the daemon and the library both run it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from streamarm.arrays import Int32s
from streamarm.rules.budget import Ladder, Result, Rung
from streamarm.rules.frequent import Frequent
from streamarm.rules.names import Name
from streamarm.stream.certify import Certifier, Outrun, States, sampled
from streamarm.stream.intake import Intake
from streamarm.stream.lattice import FREE, Bounds, Candidates, Lattice, LatticeFull
from streamarm.stream.ledger import Origin
from streamarm.stream.related import PairCounts, related
from streamarm.stream.view import View

# Back-filling a basket costs a fraction of counting it, so a step this many times the slide adds little delay.
BACKFILL_SLIDES = 16
LEAST_BACKFILL_ROWS = 20_000
LEAST_SLIDE_TO_RESAMPLE = 1000
MAX_RESULTS_WITHOUT_LATTICE = 32
RESULTS_WITHOUT_MARGIN = 64


@dataclass(frozen=True)
class Checkpoint:
    """Candidates and counts at one position. Here `candidates.item_of` indexes `names`."""

    position: int
    content: str
    candidates: Candidates
    names: list[Name]


class Engine:
    """Feed it blocks, ask for the `result`, and let it `prepare` when nobody is waiting."""

    def __init__(self, view: View, origin: Origin | None = None, earlier: Result | None = None) -> None:
        """An `earlier` result of this view gives the bins, and tells the budget where to start its search."""
        self.view = view
        self._intake = Intake(view, origin or Origin(), earlier.bins if earlier else {})
        self.ledger, self.window = self._intake.ledger, self._intake.window
        self.feed, self.ground = self._intake.feed, self._intake.ground
        self.work: Counter[str] = Counter()
        self._random = np.random.default_rng(0)
        self._certifier: Certifier | None = None
        self._result, self._is_stale = earlier, True
        self._fitted_to = earlier.fitted_to if earlier else 0
        self._slide = self._bulk_slides = 0
        self._results = self._overflows = self._last_overflow = 0
        self._recent_position = 0

    @property
    def position(self) -> int:
        return self.ledger.now.position

    @property
    def has_work_ahead(self) -> bool:
        return not self._certifier.lattice.is_confirmed if self._certifier else self._wants_lattice(is_idle=True)

    def settle(self) -> None:
        """Bring the counts up to date with what was fed."""
        changes = self.window.settle()
        # The recent baskets move on even when the window's own do not.
        if self.view.shape.recent and self._recent_position != self.position:
            self._recent_position, self._is_stale = self.position, True
        if changes:
            self._is_stale = True
            self._slide = sum(change.baskets.total for change in changes)
            is_bulk = self._slide > max(self.window.size * 3 // 4, LEAST_SLIDE_TO_RESAMPLE)
            self._bulk_slides = self._bulk_slides + 1 if is_bulk else 0
            if is_bulk:
                self._certifier = None
        if changes and self._certifier:
            try:
                self._certifier.lattice.apply(changes)
            except LatticeFull:
                self._overflow()
        self.window.reclaim(self._promoted_items())

    def result(self) -> Result:
        """The exact rules of the window. The same object is returned until the window changes."""
        self.settle()
        if self.window.size > 2 * self._fitted_to:
            self.refit()
        if self._result is None or self._is_stale:
            self._results += 1
            ground, result = self.ground(), self._from_lattice()
            pair_counts = self._certifier.lattice.pair_counts if self._certifier else None
            if result is None:
                self.work["remines"] += 1
                result = ground.result(self._result)
            self._result, self._is_stale = self._finished(None, result, pair_counts), False
        return self._result

    def result_of(self, member: str, previous: Result | None) -> Result:
        """One member of a split view. Its share is small, so it is mined afresh."""
        self.settle()
        return self._finished(member, self.ground(member).result(previous), None)

    def prepare(self, *, is_idle: bool = False) -> None:
        """Do a step of the work that a later result would otherwise wait for."""
        self.settle()
        rung = Ladder(self.view.lowest, self.window.size).loosest_needed(self._result)
        try:
            if self._certifier:
                if self._results - self._last_overflow > RESULTS_WITHOUT_MARGIN:
                    self._overflows, self._certifier.uses_margin = 0, True
                self._certifier.prepare(rung, max(BACKFILL_SLIDES * self._slide, LEAST_BACKFILL_ROWS))
            elif self._wants_lattice(is_idle):
                self.work["samples"] += 1
                lattice = sampled(self.window, rung, self._bounds(), self._random, uses_margin=not self._overflows)
                self._certifier = Certifier(self.window, lattice, self.work, uses_margin=not self._overflows)
        except LatticeFull:
            self._overflow()

    def refit(self) -> None:
        self.settle()
        self._fitted_to = self.window.size
        if self._intake.refit():
            self._certifier, self._is_stale = None, True

    def states(self) -> States:
        return self._certifier.states(self._result.min_count) if self._certifier and self._result else States()

    def checkpoint(self) -> Checkpoint | None:
        """A view of the live arrays, to be stored before the engine moves on."""
        self.settle()
        # Customers' baskets are numbered by how the log was cut into blocks, which a replay does not repeat.
        if not self._certifier or self.view.shape.group_by:
            return None
        candidates = self._certifier.lattice.candidates
        seated = candidates.item_of != FREE
        numbered = replace(candidates, item_of=np.where(seated, seated.cumsum() - 1, FREE).astype(np.int32))
        return Checkpoint(
            self.position, self._content(), numbered, self.window.vocabulary.names(self._promoted_items())
        )

    def restore(self, checkpoint: Checkpoint) -> bool:
        """Adopt a checkpoint, if it was taken of the window that has been fed so far."""
        self.settle()
        if (checkpoint.position, checkpoint.content) != (self.position, self._content()):
            return False
        item_of = np.append(self.window.vocabulary.ids(checkpoint.names), FREE).astype(np.int32)
        candidates = replace(checkpoint.candidates, item_of=item_of[checkpoint.candidates.item_of])
        lattice = Lattice(self.window, candidates, self._bounds())
        lattice.apply([])
        self._certifier = Certifier(self.window, lattice, self.work, uses_margin=True)
        return True

    def _finished(self, member: str | None, result: Result, pair_counts: PairCounts | None) -> Result:
        shape = self.view.shape
        others = related(self.ground(member), result, pair_counts) if shape.substitutes or shape.recent else {}
        return replace(result, related=others, bins=dict(self._intake.shaper.edges), fitted_to=self._fitted_to)

    def _content(self) -> str:
        return f"{self.view.content} {self.window.size} {self.window.item_counts.sum()} {self._intake.shaper.edges}"

    def _bounds(self) -> Bounds:
        budget = self.view.thresholds.max_itemsets
        return Bounds(budget, 2 * budget + 1000, self.ground().clashes_of)

    def _promoted_items(self) -> Int32s:
        item_of = self._certifier.lattice.candidates.item_of if self._certifier else np.empty(0, np.int32)
        return item_of.compress(item_of != FREE)

    def _wants_lattice(self, is_idle: bool) -> bool:
        """While each slide replaces most of the window, mining it afresh is cheaper than keeping counts."""
        pause = min(2**self._overflows // 2, MAX_RESULTS_WITHOUT_LATTICE)
        return self._results - self._last_overflow >= pause and (is_idle or self._bulk_slides < 2)

    def _from_lattice(self) -> Result | None:
        if not (certifier := self._certifier):
            return None

        def frequent(rung: Rung) -> Frequent | None:
            found = certifier.frequent(rung)
            return self.ground().named(*found) if found else None

        try:
            return Ladder(self.view.lowest, self.window.size).climb(frequent, self._result)
        except Outrun:
            self._certifier = None
        except LatticeFull:
            self._overflow()
        return None

    def _overflow(self) -> None:
        """Do without a lattice for a while, longer each time, and then try one without margins."""
        self._certifier = None
        self._overflows, self._last_overflow = min(self._overflows + 1, 16), self._results + 1
