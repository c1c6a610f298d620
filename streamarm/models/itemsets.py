"""The frequent itemsets and strong rules of a window: from a lattice where that pays, and otherwise mined afresh."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from streamarm.arrays import Int32s
from streamarm.mining.baskets import Change
from streamarm.mining.job import Constraints, OverBudget
from streamarm.mining.lattice.candidates import FREE, Bounds, LatticeFull
from streamarm.mining.lattice.certify import Certifier, Outrun, States
from streamarm.mining.lattice.promotion import Promotion
from streamarm.mining.lattice.sample import guess
from streamarm.mining.trie import Trie
from streamarm.models.schema import pack_candidates, unpack_candidates
from streamarm.rules.budget import Budget, Fits
from streamarm.rules.frequent import Frequent
from streamarm.rules.result import Result
from streamarm.views.auto_thresholds import SCARCE_RULES, chosen, is_flooded
from streamarm.views.dataset import Dataset
from streamarm.views.pipeline import Pipeline

# Back-filling a basket costs a fraction of counting it, so a step this many times the slide adds little delay.
BACKFILL_SLIDES = 16
LEAST_BACKFILL_ROWS = 20_000
LEAST_SLIDE_TO_RESAMPLE = 1000
MAX_RESULTS_WITHOUT_LATTICE = 32
RESULTS_WITHOUT_MARGIN = 64


class ItemsetModel:
    def __init__(self, pipeline: Pipeline, earlier: Result | None, fits: Fits | None) -> None:
        """An `earlier` result tells the budget where to start its search, and its choice of thresholds stands."""
        self._view, self._window, self._dataset = pipeline.view, pipeline.window, pipeline.dataset
        self.work: Counter[str] = Counter()
        self.certifier: Certifier | None = None
        self._random, self._result = np.random.default_rng(0), earlier
        self._fits = fits
        self._slide = self._bulk_slides = 0
        self._choice = earlier.choice if earlier else None
        self._chosen_from, self._slid = earlier.rules.sets.baskets if earlier else 0, 0
        self._results = self._overflows = self._last_overflow = 0

    @property
    def has_work_ahead(self) -> bool:
        return not self.certifier.counter.is_confirmed if self.certifier else self._wants_lattice(is_idle=True)

    def apply(self, changes: list[Change]) -> None:
        self._slide = sum(change.baskets.total for change in changes)
        self._slid += self._slide
        is_bulk = self._slide > max(self._window.size * 3 // 4, LEAST_SLIDE_TO_RESAMPLE)
        self._bulk_slides = self._bulk_slides + 1 if is_bulk else 0
        if is_bulk:
            self.certifier = None
        with self._dropping_a_failed_lattice():
            if self.certifier:
                self.certifier.counter.apply(changes)

    def result(self) -> Result:
        self._results += 1
        is_due = self._view.is_auto and self._is_due_to_choose()
        self._result = self._mined(self._choose() if is_due else self._dataset().at(self._choice))
        if self._choice and not is_due and is_flooded(self._result):
            self._result = self._mined(self._choose())
        return self._result

    def checkpoint(self) -> bytes | None:
        return pack_candidates(self.certifier.candidates, self._window.vocabulary) if self.certifier else None

    def restore(self, checkpoint: bytes | None) -> None:
        self.certifier = None
        if checkpoint:
            candidates = unpack_candidates(checkpoint, self._window.vocabulary)
            self.certifier = Certifier(self._window, candidates, self._bounds(), self.work)

    def items_in_use(self) -> Int32s:
        item_of = self.certifier.candidates.item_of if self.certifier else np.empty(0, np.int32)
        return item_of.compress(item_of != FREE)

    def prepare(self, *, is_idle: bool) -> None:
        """Do a step of the work that a later result would otherwise wait for."""
        if self._view.is_auto and not self._choice:
            return
        constraints = self._budget().loosest_needed(self._result)
        with self._dropping_a_failed_lattice():
            if self.certifier:
                if self._results - self._last_overflow > RESULTS_WITHOUT_MARGIN:
                    self._overflows, self.certifier.uses_margin = 0, True
                self.certifier.prepare(constraints, max(BACKFILL_SLIDES * self._slide, LEAST_BACKFILL_ROWS))
            elif self._wants_lattice(is_idle):
                self.certifier = self._from_sample(*constraints)
                self.certifier.uses_margin = not self._overflows

    def likely(self) -> tuple[Trie, Int32s] | None:
        """The itemsets that are frequent or nearly so, and the ids of their items."""
        if not self.certifier:
            return None
        candidates = self.certifier.candidates
        return candidates.trie.select(candidates.promoted), candidates.item_of.copy()

    def states(self) -> States:
        return self.certifier.states(self._result.min_count) if self.certifier and self._result else States()

    def _is_due_to_choose(self) -> bool:
        """A view that has enough rules, and about the baskets that it had, is left alone."""
        size, then = self._window.size, self._chosen_from
        if not (self._choice and self._result and then <= 2 * size <= 4 * then):
            return True
        is_scarce = len(self._result.rules) < SCARCE_RULES and self._slid * 4 >= then
        return is_scarce or self._slid >= 4 * then

    def _choose(self) -> Dataset:
        self.work["threshold_reviews"] += 1
        dataset = chosen(self._dataset(), self._choice)
        self._choice, self._chosen_from, self._slid = dataset.choice, dataset.total, 0
        return dataset

    def _mined(self, dataset: Dataset) -> Result:
        if self.certifier:
            with self._dropping_a_failed_lattice():
                return self._certified(self.certifier)
        self.work["remines"] += 1
        return dataset.result(self._result, self._fits)

    def _budget(self) -> Budget:
        return Budget(self._view, self._window.size, self._choice)

    def _certified(self, certifier: Certifier) -> Result:
        def frequent(constraints: Constraints) -> Frequent | None:
            found = certifier.frequent(constraints)
            return self._dataset().named(*found) if found else None

        return self._budget().fit(frequent, self._result, self._fits)

    def _from_sample(self, min_count: int, max_length: int) -> Certifier:
        self.work["samples"] += 1
        promote = min_count if self._overflows else Promotion.below(min_count).promote
        job = self._dataset().job(Constraints(promote, max(max_length, 2)))
        likely = guess(job, self._random)
        return Certifier.of_guess(self._window, likely, job.ranking.item_of, max_length, self._bounds(), self.work)

    def _bounds(self) -> Bounds:
        budget = self._view.max_itemsets
        return Bounds(budget, 2 * budget + 1000, self._dataset().clashes_of)

    def _wants_lattice(self, is_idle: bool) -> bool:
        """While each slide replaces most of the window, mining it afresh is cheaper than keeping counts."""
        if self._view.modifiers:
            # Which forms are items depends on the counts.
            return False
        pause = min(2**self._overflows // 2, MAX_RESULTS_WITHOUT_LATTICE)
        return self._results - self._last_overflow >= pause and (is_idle or self._bulk_slides < 2)

    @contextmanager
    def _dropping_a_failed_lattice(self) -> Iterator[None]:
        """After an overflow, do without one for a while, longer each time, and then try one without a margin."""
        try:
            yield
        except Outrun:
            self.certifier = None
        except LatticeFull, OverBudget:
            self.certifier = None
            self._overflows, self._last_overflow = min(self._overflows + 1, 16), self._results + 1
