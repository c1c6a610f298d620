"""Choose thresholds from the data: mine once at a generous count, and take the best cell of the grid above it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from streamarm.arrays import ranges
from streamarm.mining.baskets import Baskets
from streamarm.mining.job import Constraints
from streamarm.rules.budget import Fits
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.grid import Grid, beats_chance
from streamarm.rules.result import Result
from streamarm.rules.ruleset import Rules
from streamarm.rules.thresholds import DEFAULT_CONFIDENCE, Choice
from streamarm.views.dataset import Dataset

COUNTS = [
    1,
    2,
    3,
    5,
    6,
    8,
    *(step * 10**power for power in range(9) for step in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)),
]
CONFIDENCES = [Fraction(percent, 100) for percent in (5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 95, 100)]
LENGTH = 3
# Counts between these are tried only where rules are scarce.
LEAST_COUNT, TRUSTED_COUNT = 5, 10
# A batch of fewer baskets is somebody's example, in which one basket may make a rule.
EXAMPLE_BASKETS = 20
SCARCE_RULES, TARGET_RULES = 200, 2500
# Below this many baskets no test can tell a habit from chance.
LEAST_BASKETS_TO_TEST = 100
SAMPLE = 100_000
# The first probe is at the count that chance alone would give to this many pairs.
PROBED_PAIRS = 1000
MAX_PROBED_ITEMSETS, MAX_PROBED_RULES = 150_000, 1_000_000
# Hysteresis: a choice stands while it has at most so many times the target, and this share of the best one's worth.
SLACK, SHARE_OF_BEST = 3, 0.5
CHEAP_ITEMSETS = 20_000

_Cell = tuple[int, int, int]


def target_rules(baskets: int) -> int:
    """A shop's first baskets cannot carry many rules."""
    return min(max(baskets // 2, 50), TARGET_RULES)


def is_flooded(result: Result) -> bool:
    return len(result.rules) > SLACK * target_rules(result.rules.sets.baskets) or result.limited


def chosen(
    dataset: Dataset, standing: Choice | None = None, parts: Iterable[Baskets] | None = None, **options: Any
) -> Dataset:
    """The dataset with its `choice` made, if its view asks for one. `parts` are its baskets, if those are on disk."""
    if not dataset.view.is_auto:
        return dataset
    is_large = dataset.total > (1 if parts else 2) * SAMPLE
    sample = _sample(dataset, parts or [dataset.baskets()], is_large) if is_large or parts else dataset
    chooser = _Chooser(sample, dataset.total, options)
    choice = chooser.choose(standing)
    return replace(dataset.at(choice), mined=chooser.mined if sample is dataset else None)


def result_afresh(dataset: Dataset, previous: Result | None, fits: Fits | None) -> Result:
    return chosen(dataset, previous.choice if previous else None).result(previous, fits)


def _sample(dataset: Dataset, parts: Iterable[Baskets], is_large: bool) -> Dataset:
    random, share = np.random.default_rng(0), SAMPLE / dataset.total if is_large else 1
    taken = (part.take(np.flatnonzero(random.random(part.total, np.float32) < share)) for part in parts)
    pieces = [(sizes, items[ranges(starts, sizes)]) for starts, sizes, items in taken]
    sizes, items = map(np.concatenate, zip(*pieces or [(np.empty(0, np.int32),) * 2], strict=True))
    return replace(dataset, money={}).subset(Baskets(sizes.cumsum() - sizes, sizes, items))


class _Chooser:
    """Rows of the grid are places in COUNTS, which are counts in all `total` baskets. `sample` may have fewer."""

    def __init__(self, sample: Dataset, total: int, options: dict[str, Any]) -> None:
        view = sample.view
        self._sample = replace(sample, view=replace(view, max_itemsets=min(view.max_itemsets, MAX_PROBED_ITEMSETS)))
        self._options, self._target = options, min(target_rules(total), view.max_rules)
        self._counts = [-(-count * sample.total // total) if total else count for count in COUNTS]
        least = view.DEFAULT_COUNT if 0 < total < EXAMPLE_BASKETS else LEAST_COUNT
        self._lowest, self._trusted = (bisect_left(self._counts, count) for count in (least, TRUSTED_COUNT))
        self._is_testable = total >= LEAST_BASKETS_TO_TEST
        lowest = 0 if self._is_testable else CONFIDENCES.index(DEFAULT_CONFIDENCE)
        self._confidences = CONFIDENCES[lowest:] if view.min_confidence is None else [view.min_confidence]
        self._lengths = (view.max_length or 2, view.max_length or LENGTH)
        # Where baskets differ in size, the large ones bring items together that have nothing to do with each other.
        sizes = sample.baskets().sizes.astype(np.float64)
        self._crowding = max(sample.total * float((sizes * (sizes - 1)).sum()) / max(float(sizes.sum()), 1) ** 2, 1)
        self.mined: tuple[Constraints, Frequent] | None = None

    def choose(self, standing: Choice | None) -> Choice:
        row = first_row = self._first_row()
        if standing and standing.min_count in COUNTS:
            row = min(row, max(COUNTS.index(standing.min_count), self._lowest))
        while (rules := self._probe(row, self._lengths[1])) is None:
            row = self._lowest = row + 3
        has_habits = not self._is_testable or beats_chance(rules.frequent, self._crowding) or self._has_rare_habits(row)
        if not has_habits:
            # A lower count would only cost more.
            self._trusted = first_row
        grid = self._grid(rules, row, self._lengths[1], has_habits)
        while has_habits and row > self._lowest and self._is_scarce(grid, self._best(grid, row)):
            # Where the longer rules are too many to go on with, the pairs alone may do.
            lower, size = max(row - 4, self._lowest), rules.frequent.trie.size
            length = self._lengths[10 * size <= MAX_PROBED_ITEMSETS]
            if (rules := self._probe(lower, length)) is None:
                break
            row, grid = lower, self._grid(rules, lower, length, has_habits).with_upper_rows(grid)
        best = self._best(grid, row)
        if (
            standing
            and (cell := self._cell_of(standing, row))
            and self._stands(grid, cell, best)
            and not self._is_wasteful(row + cell[0], row + best[0])
        ):
            return standing
        return Choice(COUNTS[row + best[0]], self._confidences[best[1]], self._lengths[best[2]])

    def _first_row(self) -> int:
        if not self._is_testable:
            return self._lowest
        counts = self._sample.item_counts
        common = np.sort(counts[counts >= TRUSTED_COUNT])[-PROBED_PAIRS:].astype(np.float64)
        for row in range(self._trusted, len(COUNTS)):
            needed = self._counts[row] * self._sample.total / self._crowding**0.75 / common
            if (len(common) - common.searchsorted(needed)).sum() <= 2 * PROBED_PAIRS:
                break
        return row

    def _probe(self, row: int, length: int) -> Rules | None:
        if (frequent := self._frequent(row, length)) is None:
            return None
        self.mined = Constraints(self._counts[row], length), frequent
        return strong_rules(frequent, self._confidences[0], self._sample.view.max_consequent, MAX_PROBED_RULES)

    def _frequent(self, row: int, length: int) -> Frequent | None:
        return self._sample.frequent(Constraints(self._counts[row], length), **self._options)

    def _has_rare_habits(self, row: int) -> bool:
        for lower in (max(row - 10, self._lowest), max(row - 4, self._lowest)):
            if lower < row and (pairs := self._frequent(lower, 2)):
                return beats_chance(pairs, self._crowding)
        return False

    def _grid(self, rules: Rules, row: int, length: int, has_habits: bool) -> Grid:
        """Its last row is above every count."""
        stop = bisect_right(self._counts, self._sample.total)
        grid = Grid.of(rules, self._counts[row : max(stop, row) + 1], self._confidences)
        if length < self._lengths[1]:
            grid.totals[:, :, 1] = np.inf
        if not self._is_testable:
            return grid._replace(worth=grid.totals)
        return grid if has_habits else grid._replace(worth=-grid.totals)

    def _is_scarce(self, grid: Grid, cell: _Cell) -> bool:
        return bool(grid.totals[cell] < min(SCARCE_RULES, self._target / 2))

    def _best(self, grid: Grid, row: int) -> _Cell:
        trusted = self._loosest_good(grid, max(self._trusted - row, 0))
        has_more_below = grid.worth.max() > 0 or not self._is_testable
        return self._loosest_good(grid, 0) if has_more_below and self._is_scarce(grid, trusted) else trusted

    def _loosest_good(self, grid: Grid, first_row: int) -> _Cell:
        """Of cells that are about as good, the loosest lets in most of what is new."""
        # A high confidence hides whole products, so it must be clearly better.
        discounts = 1 - np.array(list(map(float, self._confidences)))[:, None] ** 2 / 2
        worth = np.where(grid.totals <= self._target, grid.worth * discounts, -np.inf)
        worth[: min(first_row, len(worth) - 1)] = -np.inf
        rows, columns, lengths = np.nonzero(worth >= worth.max() - 0.1 * abs(worth.max()))
        at = np.lexsort((rows, 2 * rows + columns, -lengths))[0]
        return int(rows[at]), int(columns[at]), int(lengths[at])

    def _cell_of(self, choice: Choice, row: int) -> _Cell | None:
        if choice.min_count not in COUNTS[row:]:
            return None
        column = self._confidences.index(choice.min_confidence) if choice.min_confidence in self._confidences else None
        if column is None or choice.max_length not in self._lengths:
            return None
        return COUNTS.index(choice.min_count) - row, column, int(choice.max_length == self._lengths[1])

    def _is_wasteful(self, row: int, best_row: int) -> bool:
        """Whether a count keeps far more itemsets than the best one needs."""
        assert self.mined
        ours, needed = (int((self.mined[1].counts >= self._counts[each]).sum()) for each in (row, best_row))
        return ours > max(SLACK * needed, CHEAP_ITEMSETS)

    def _stands(self, grid: Grid, cell: _Cell, best: _Cell) -> bool:
        if cell[0] >= len(grid.totals) or grid.totals[cell] > min(SLACK * self._target, self._sample.view.max_rules):
            return False
        return bool(grid.worth[cell] >= (SHARE_OF_BEST * grid.worth[best] if grid.worth[best] > 0 else -SLACK))
