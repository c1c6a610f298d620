"""The revenue and margin of a window's itemsets. It costs nothing until a line has an amount."""

from collections.abc import Callable

import numpy as np

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.mining.baskets import Change
from streamarm.mining.summing import TrieSummer
from streamarm.mining.trie import Trie, find, singles
from streamarm.rules.frequent import Frequent
from streamarm.views.dataset import Dataset, ranks_of
from streamarm.views.pipeline import Pipeline

# Itemsets, and the ids of their items.
Family = tuple[Trie, Int32s]


class MoneyModel:
    """It follows the sums of the `likely` itemsets, and reads the window only when one outside those is asked for."""

    def __init__(self, pipeline: Pipeline, likely: Callable[[], Family | None]) -> None:
        self._pipeline, self._likely = pipeline, likely
        self.restore(None)

    def apply(self, changes: list[Change]) -> None:
        if not self._tallies:
            return
        window = self._pipeline.window
        if window.money.keys() != self._tallies.keys() or sum(each.baskets.total for each in changes) > window.size:
            self.restore(None)
            return
        rank_of = ranks_of(self._ids, len(window.item_counts))
        for change in changes:
            for name, tally in self._tallies.items():
                self._summer.add_amounts(change.baskets, change.money[name], rank_of, tally, change.step)

    def result(self) -> None:
        """The sums go with the itemsets: see `add_to`."""

    def add_to(self, frequent: Frequent, dataset: Dataset) -> None:
        dataset.add_money(frequent, None if dataset.forms else lambda: self._tallies_of(frequent, dataset))

    def checkpoint(self) -> None:
        return None

    def restore(self, checkpoint: bytes | None) -> None:
        self._tallies: dict[str, Int64s] = {}
        self._trie, self._ids = singles(0), np.empty(0, np.int32)

    def items_in_use(self) -> Int32s:
        return self._ids[self._ids >= 0]

    def _tallies_of(self, frequent: Frequent, dataset: Dataset) -> dict[str, Int64s]:
        for family in (self._likely, lambda: (frequent.trie, frequent.ids), None):
            nodes = self._nodes_of(frequent.all_paths, frequent.ids)
            if family is None or (self._tallies and (nodes != ABSENT).all()):
                break
            if found := family():
                self._follow(*found, dataset)
        return {name: tally[:, nodes] for name, tally in self._tallies.items()}

    def _follow(self, trie: Trie, ids: Int32s, dataset: Dataset) -> None:
        nodes = self._nodes_of(trie.paths(), ids)
        is_new = nodes == ABSENT
        tallies = dataset.tallies(trie, ids, is_new)
        for name, old in self._tallies.items():
            tallies[name][:, ~is_new] = old[:, nodes[~is_new]]
        self._trie, self._ids, self._tallies = trie, ids, tallies
        self._summer = TrieSummer(trie, trie.length > 0, len(ids))

    def _nodes_of(self, paths: Int32s, ids: Int32s) -> Int32s:
        ranks = ranks_of(self._ids, len(self._pipeline.window.item_counts))[ids]
        ranks[(ranks < 0) | (ids < 0)] = len(self._ids)
        paths = np.append(ranks, np.int32(ABSENT))[paths]
        return find(self._trie, paths if (np.diff(ranks) > 0).all() else -np.sort(-paths, axis=1))
