"""Sequential patterns, as users see them."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import ABSENT, ROOT, Indexes, Int32s, Int64s
from streamarm.mining.sequences import COUNT, FOLLOWS, LENGTH, PARENT, STEP
from streamarm.rules.sets import Sets
from streamarm.rules.table import PREVIEW_ROWS, Table


class SequentialPattern(msgspec.Struct, frozen=True, gc=False):
    """`count` customers, a share `support` of all, bought these sets in this order."""

    sequence: tuple[tuple[str, ...], ...]
    count: int
    support: float


class SequentialPatterns(Table[SequentialPattern]):
    """The tree's paths may repeat an item, and its root counts customers."""

    row_type = SequentialPattern
    sides: ClassVar[Mapping[str, str]] = {"sequence": "sequence"}
    noun, unit = "sequence", "customer"
    max_gap: int | str | None = None
    notes: Sequence[str] = ()

    def __init__(self, nodes: Int32s, names: Sequence[str], which: Indexes) -> None:
        self.sets, self.which = Sets(nodes[:, PARENT], nodes[:, STEP] >> 1, nodes[:, COUNT], names), which
        self._nodes, self._alphabet = nodes, np.array(sorted(names), object)
        self._places = self._alphabet.searchsorted(np.array(names, object))

    @property
    def customers(self) -> int:
        return self.sets.baskets

    def containing(self, *items: str) -> Self:
        found = self
        for text in items:
            found = found.take(self.sets.holding(self.sets.items_called(text))[found.which])
        return found

    def measures(self) -> Sequence[str]:
        return "count", "support", "length", "baskets"

    def column(self, measure: str) -> NDArray[Any]:
        if self.checked(measure) == "baskets":
            totals, nodes = np.zeros(len(self), np.int64), self.which
            while nodes.any():
                totals += self._nodes[nodes, STEP] & FOLLOWS & (nodes != ROOT)
                nodes = self._nodes[nodes, PARENT]
            return totals
        values = self._nodes[self.which, LENGTH if measure == "length" else COUNT].astype(np.int64)
        return np.asarray(values / self.customers if measure == "support" else values)

    def side(self, name: str) -> Indexes:
        return self.which

    def columns(self) -> dict[str, Any]:
        numbers, places = self._spelling()
        is_item = places != ABSENT
        starts = np.flatnonzero((np.diff(numbers, prepend=ABSENT) != 0)[is_item])
        sets = _grouped(self._alphabet[places[is_item]].tolist(), np.diff(starts, append=is_item.sum()))
        about = self.catalogue.about({"sequence": sets}) if self.catalogue else {}
        baskets = self.column("baskets")
        columns = {"sequence": _grouped(sets, baskets), **self._numbers(("count", "support", *self.extras))}
        return columns | {name: _grouped(values, baskets) for name, values in about.items()}

    def _highlights(self) -> Self:
        """What was bought in one basket says nothing of order."""
        ordered = self.take(self.column("baskets") > 1)
        return (ordered if len(self) > PREVIEW_ROWS and len(ordered) else self).best_first("count", PREVIEW_ROWS)

    def _tie_breakers(self) -> Sequence[NDArray[Any]]:
        numbers, places = self._spelling()
        return (*places.T[::-1], *numbers.T[::-1], self.column("length"))

    def _spelling(self) -> tuple[Int32s, Int32s]:
        """For each row's items in order, the number of their set and their place in the alphabet; then ABSENT."""
        lengths, nodes = self.column("length"), self.which
        steps = np.zeros((len(self), lengths.max(initial=1)), np.int32)
        for back in range(1, steps.shape[1] + 1):
            rows = np.flatnonzero(lengths >= back)
            steps[rows, lengths[rows] - back], nodes = self._nodes[nodes[rows], STEP], self._nodes[nodes, PARENT]
        is_item = np.arange(steps.shape[1]) < lengths[:, None]
        keys = (steps & FOLLOWS).cumsum(axis=1) << 32 | self._places[steps >> 1]
        keys[~is_item] = np.iinfo(np.int64).max
        keys.sort()
        return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def _grouped(values: Sequence[Any], sizes: Int64s) -> list[tuple[Any, ...]]:
    rest = iter(values)
    return [tuple(islice(rest, size)) for size in sizes.tolist()]
