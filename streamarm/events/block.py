"""A run of accepted events, in columns. It names its own items, so it needs no other data to be read."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Indexes, Int32s, Int64s, Mask, ranges
from streamarm.mining.baskets import Baskets, without_repeats
from streamarm.money import NO_AMOUNT
from streamarm.times import NO_TIME

EVENT_COLUMNS = ("sizes", "versions", "voids", "times_us", "arrivals_us", "erased")
LINE_COLUMNS = ("items", "quantities")
# What a line has in these columns where a block lacks them.
OPTIONAL_LINE_COLUMNS = {"amounts": NO_AMOUNT, "modifiers": None}
OBJECT_COLUMNS = ("ids", "lines", "attrs")


@dataclass(frozen=True)
class Block:
    """Event `e` has the next `sizes[e]` lines. A line is an index into `names` and a quantity.

    Where any line has them, it also has one of the `amounts`, and of the `modifiers`: a sorted tuple, or None.

    An event with an entry in `lines` is one line of the basket with its id. `ids`, `lines` and `attrs` are None when
    no event has one. An erased event is nothing but its position. From this block on, the ids of the baskets before
    the position `forgotten_before` are free again.
    """

    names: list[Any]
    items: Int32s
    quantities: NDArray[np.float64]
    sizes: Int32s
    versions: Int64s
    voids: Mask
    times_us: Int64s
    arrivals_us: Int64s
    erased: Mask
    ids: list[str | None] | None
    lines: list[str | None] | None
    attrs: list[dict[str, Any] | None] | None
    amounts: Int64s | None = None
    modifiers: NDArray[np.object_] | None = None
    forgotten_before: int = 0

    @classmethod
    def of(cls, names: list[Any], items: Int32s, sizes: Int32s, **columns: Any) -> Block:
        """A block whose other columns have their defaults, unless given."""
        total = len(sizes)
        defaults: dict[str, Any] = {
            "quantities": np.broadcast_to(1.0, len(items)),
            "versions": np.zeros(total, np.int64),
            "voids": np.zeros(total, np.bool_),
            "times_us": np.full(total, NO_TIME),
            "arrivals_us": np.zeros(total, np.int64),
            "erased": np.zeros(total, np.bool_),
            "ids": None,
            "lines": None,
            "attrs": None,
        }
        return cls(names=names, items=items, sizes=sizes, **(defaults | columns))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def baskets(self) -> Baskets:
        return without_repeats(self.sizes, self.items, len(self.names))

    @cached_property
    def is_line(self) -> Mask:
        return np.array(self.lines, object).astype(np.bool_) if self.lines else np.zeros(len(self), np.bool_)

    @property
    def event_times_us(self) -> Int64s:
        """A basket takes its time of arrival if it has none, or if its till's clock runs ahead of ours."""
        return np.where(self.times_us == NO_TIME, self.arrivals_us, np.minimum(self.times_us, self.arrivals_us))

    def cut(self, start: int, stop: int) -> Block:
        """Events `start` to `stop`."""
        if start <= 0 and stop >= len(self):
            return self
        return self.take(np.arange(max(start, 0), min(stop, len(self))))

    def take(self, events: Indexes) -> Block:
        """Nothing is left of the other events, not even their items' names."""
        lines, chosen = ranges((self.sizes.cumsum() - self.sizes)[events], self.sizes[events]), events.tolist()
        used, items = np.unique(self.items[lines], return_inverse=True)
        columns: dict[str, Any] = {name: getattr(self, name)[events] for name in EVENT_COLUMNS}
        for name in OBJECT_COLUMNS:
            columns[name] = (column := getattr(self, name)) and [column[event] for event in chosen]
        for name in OPTIONAL_LINE_COLUMNS:
            columns[name] = None if (column := getattr(self, name)) is None else column[lines]
        names = [self.names[code] for code in used.tolist()]
        return replace(self, names=names, items=items.astype(np.int32), quantities=self.quantities[lines], **columns)

    def erasing(self, events: Indexes) -> Block:
        chosen = np.arange(len(self))
        chosen[events] = len(self)
        return joined([self, erased_block(1)]).take(chosen)


def erased_block(total: int) -> Block:
    return Block.of([], np.empty(0, np.int32), np.zeros(total, np.int32), erased=np.ones(total, np.bool_))


def objects(values: Sequence[Any]) -> NDArray[np.object_]:
    """One cell for each value, even for a tuple."""
    return np.fromiter(values, object, len(values))


def number_distinct[Value: Hashable](values: Iterable[Value], total: int) -> tuple[list[Value], Int32s]:
    """The distinct values in order of appearance, and each value's index among them."""
    codes: dict[Value, int] = defaultdict(count().__next__)
    numbered = np.fromiter(map(codes.__getitem__, values), np.int32, total)
    return list(codes), numbered


def joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    name_totals = np.array([len(block.names) for block in blocks])
    names, codes = number_distinct(chain.from_iterable(block.names for block in blocks), name_totals.sum())
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(block, name) for block in blocks]) for name in (*EVENT_COLUMNS, *LINE_COLUMNS)
    }
    first_names = np.repeat(name_totals.cumsum() - name_totals, [len(block.items) for block in blocks])
    columns["items"] = codes[columns["items"] + first_names]
    for name in OBJECT_COLUMNS:
        if any(getattr(block, name) for block in blocks):
            columns[name] = list(chain.from_iterable(getattr(block, name) or [None] * len(block) for block in blocks))
    for name, blank in OPTIONAL_LINE_COLUMNS.items():
        parts = [(getattr(block, name), len(block.items)) for block in blocks]
        if any(part is not None for part, _ in parts):
            columns[name] = np.concatenate([np.full(total, blank) if part is None else part for part, total in parts])
    return Block.of(names, **columns)
