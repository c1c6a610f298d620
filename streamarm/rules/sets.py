"""Counted itemsets with the names of their items."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import ABSENT, ROOT, Floats, Indexes, Int32s, Int64s, Mask
from streamarm.errors import InputError
from streamarm.money import NO_AMOUNT, amounts_of, mixed
from streamarm.rules.names import PRODUCT, Name, is_earlier, kind_of, text_of
lazy from streamarm.mining.trie import build, near_counts

_FEW = 256


class Sets:
    """A prefix tree. A node is its parent's itemset and one more item. The root is its own parent, with no item.

    `money` has each node's revenue and margin, where any node has one. With two `currencies` there are no sums.
    The `unmeasured` measures would have needed a slower search than the one that found these.
    """

    money: Mapping[str, Int64s] = MappingProxyType({})
    currencies: Sequence[str] = ()
    unmeasured: Collection[str] = ()
    are_of_steps = False

    def __init__(self, parent: Int32s, item: Int32s, counts: Indexes, names: Sequence[Name]) -> None:
        self.parent, self.item, self.counts, self.names = parent, item, counts, names
        # The frequent items, among which itemsets were searched. A subscriber knows only some of their names.
        self.item_total = len(names)
        self._labels: dict[int, tuple[str, ...]] = {ROOT: ()}

    @property
    def baskets(self) -> int:
        return int(self.counts[ROOT])

    def units(self, measure: str, nodes: Indexes) -> Int64s:
        return self.money[measure][nodes] if measure in self.money else np.full(len(nodes), NO_AMOUNT)

    def sums_differ(self, nodes: Indexes, other: Sets, other_nodes: Indexes) -> Mask:
        differ = np.zeros(len(nodes), np.bool_)
        for measure in {*self.money, *other.money}:
            differ |= self.units(measure, nodes) != other.units(measure, other_nodes)
        return differ

    def amounts(self, measure: str, nodes: Indexes) -> Floats:
        """NaN where a line has no amount, or no cost."""
        self._check_measured(measure)
        if len(self.currencies) > 1:
            raise InputError(f"there is no {measure}, as {mixed(self.currencies)}")
        return amounts_of(self.units(measure, nodes))

    @cached_property
    def near_counts(self) -> Int64s:
        """For each node, the baskets that lack at most one of its items."""
        self._check_measured("near_count")
        trie, order = build(self.parent, self.item)
        counts = np.empty(len(order), np.int64)
        counts[order] = near_counts(trie, self.counts[order].astype(np.int64))
        return counts

    def _check_measured(self, measure: str) -> None:
        if measure in self.unmeasured:
            raise InputError(f"these itemsets were found without their {measure}; pass measures={measure!r} to have it")

    def paths(self, nodes: Indexes) -> Int32s:
        """A row of items for each node, padded with ABSENT."""
        columns = [self.item[nodes]]
        while (nodes := self.parent[nodes]).any():
            columns.append(self.item[nodes])
        return np.array(columns).T

    def lengths(self, nodes: Indexes) -> Int64s:
        lengths: Int64s = (self.paths(nodes) != ABSENT).sum(axis=1)
        return lengths

    def spelling(self, nodes: Indexes) -> Int32s:
        """Each node's items as places in the alphabet, ascending, padded with a place past its end."""
        places: Int32s = self._places[self.paths(nodes)]
        places.sort()
        return places

    def labels(self, nodes: Indexes) -> list[tuple[str, ...]]:
        """Each node's items as sorted text."""
        if len(nodes) < _FEW:
            return [self._labels.get(node) or self._label(node) for node in nodes.tolist()]
        return self.spelled(nodes)

    def spelled(self, nodes: Indexes, of_item: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """For each node, its items' texts or something else about each, in the order of `labels`."""
        distinct, inverse = np.unique(nodes, return_inverse=True)
        spelling = self.spelling(distinct)
        values = self._sorted_texts if of_item is None else np.array(of_item, object)[self._alphabet]
        lengths, tuples = (spelling < len(self.names)).sum(axis=1), np.empty(len(distinct), object)
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            tuples[rows] = np.fromiter(zip(*values[spelling[rows, :length].T].tolist(), strict=True), object, len(rows))
        spelled: list[tuple[Any, ...]] = tuples[inverse].tolist()
        return spelled

    def tally(self, nodes: Indexes, items: Iterable[int] | Indexes) -> Int64s:
        """How many of `items` each node holds."""
        is_wanted = np.zeros(len(self.names) + 1, np.bool_)
        is_wanted[list(items)] = True
        totals: Int64s = is_wanted[self.paths(nodes)].sum(axis=1)
        return totals

    def holding(self, items: Sequence[int]) -> Mask:
        """Which nodes hold any of `items`."""
        holds, total = np.isin(self.item, items), -1
        while total < (total := int(np.count_nonzero(holds))):
            holds |= holds[self.parent]
        return holds

    def subsets_of(self, items: Sequence[int]) -> list[int]:
        """The nodes, other than the root, that hold nothing but `items`."""
        children, found = self._children, [ROOT]
        for node in found:
            if below := children.get(node):
                found += [below[item] for item in items if item in below]
        return found[1:]

    def items_called(self, text: str) -> Sequence[int]:
        """Two items, when a product is named like a tag."""
        return self.items_by_text.get(text, ())

    @cached_property
    def texts(self) -> list[str]:
        return list(map(text_of, self.names)) if not self._are_plain else cast(list[str], list(self.names))

    @cached_property
    def kinds(self) -> list[str]:
        return list(map(kind_of, self.names))

    @cached_property
    def is_product(self) -> Mask:
        return np.array([kind == PRODUCT for kind in self.kinds], np.bool_)

    @cached_property
    def has_tags(self) -> bool:
        """Whether any item is no product."""
        return not (self._are_plain or self.is_product.all())

    @cached_property
    def is_earlier(self) -> Mask:
        return np.array(list(map(is_earlier, self.names)), np.bool_)

    @cached_property
    def _are_plain(self) -> bool:
        return set(map(type, self.names)) <= {str}

    def _label(self, node: int) -> tuple[str, ...]:
        texts, above = [], node
        while above not in self._labels:
            texts.append(self.texts[self.item.item(above)])
            above = self.parent.item(above)
        self._labels[node] = label = tuple(sorted((*self._labels[above], *texts)))
        return label

    @cached_property
    def _children(self) -> dict[int, dict[int, int]]:
        children: dict[int, dict[int, int]] = defaultdict(dict)
        for node, (parent, item) in enumerate(zip(self.parent.tolist(), self.item.tolist(), strict=True)):
            children[parent][item] = node
        return children

    @cached_property
    def items_by_text(self) -> dict[str, list[int]]:
        items: dict[str, list[int]] = defaultdict(list)
        for item, text in enumerate(self.texts):
            items[text].append(item)
        return items

    @cached_property
    def _alphabet(self) -> Int64s:
        keys: Sequence[Any] = list(zip(self.texts, self.kinds, strict=True)) if self.has_tags else self.texts
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)

    @cached_property
    def _sorted_texts(self) -> NDArray[Any]:
        return np.array(self.texts, object)[self._alphabet]

    @cached_property
    def _places(self) -> NDArray[np.int32]:
        return np.append(np.argsort(self._alphabet), len(self.names)).astype(np.int32)
