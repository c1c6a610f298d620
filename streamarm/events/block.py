"""A run of accepted events, in columns. It names its own items, so it needs no other data to be read."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from streamarm.arrays import Int32s, Int64s, Mask
from streamarm.mining.baskets import Baskets, without_repeats
from streamarm.times import NO_TIME

Value = TypeVar("Value", bound=Hashable)

EVENT_COLUMNS = ("sizes", "versions", "voids", "times_us", "arrivals_us", "stripped_digests")
LINE_COLUMNS = ("items", "quantities")
OBJECT_COLUMNS = ("ids", "lines", "attrs")


@dataclass(frozen=True)
class Block:
    """Event `e` has the next `sizes[e]` lines. A line is an index into `names` and a quantity.

    An event with an entry in `lines` is one part of the basket with its id. `ids`, `lines` and `attrs` are None when
    no event has one. An event that has outlived every window is stripped to its ids, version and a digest of its items.
    """

    names: list[Any]
    items: Int32s
    quantities: NDArray[np.float64]
    sizes: Int32s
    versions: Int64s
    voids: Mask
    times_us: Int64s
    arrivals_us: Int64s
    stripped_digests: NDArray[np.uint32]
    ids: list[str | None] | None
    lines: list[str | None] | None
    attrs: list[dict[str, Any] | None] | None

    @classmethod
    def of(cls, names: list[Any], items: Int32s, sizes: Int32s, **columns: Any) -> "Block":
        """A block whose other columns have their defaults, unless given."""
        total = len(sizes)
        defaults: dict[str, Any] = {
            "quantities": np.broadcast_to(1.0, len(items)),
            "versions": np.zeros(total, np.int64),
            "voids": np.zeros(total, np.bool_),
            "times_us": np.full(total, NO_TIME),
            "arrivals_us": np.zeros(total, np.int64),
            "stripped_digests": np.zeros(total, np.uint32),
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

    def digests(self) -> NDArray[np.uint32]:
        """For each event, a hash of its set of item names."""
        hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, self.names)), np.uint64, len(self.names))
        starts, sizes, items = self.baskets
        running = np.zeros(len(items) + 1, np.uint32)
        hashes.astype(np.uint32)[items].cumsum(out=running[1:])
        digests = np.maximum(running[starts + sizes] - running[starts], 1)
        return np.where(self.stripped_digests != 0, self.stripped_digests, digests)

    def stripped(self) -> "Block":
        digests = self.digests() if self.ids else np.ones(len(self), np.uint32)
        nothing = {name: getattr(self, name)[:0] for name in LINE_COLUMNS}
        return replace(self, names=[], sizes=self.sizes * 0, stripped_digests=digests, attrs=None, **nothing)

    def cut(self, start: int, stop: int) -> "Block":
        """Events `start` to `stop`."""
        if start <= 0 and stop >= len(self):
            return self
        events = slice(max(start, 0), stop)
        first_line = int(self.sizes[: events.start].sum())
        lines = slice(first_line, first_line + int(self.sizes[events].sum()))
        used, items = np.unique(self.items[lines], return_inverse=True)
        return replace(
            self,
            names=[self.names[code] for code in used.tolist()],
            items=items.astype(np.int32),
            quantities=self.quantities[lines],
            **{name: getattr(self, name)[events] for name in EVENT_COLUMNS},
            **{name: column and column[events] for name in OBJECT_COLUMNS for column in [getattr(self, name)]},
        )


def number_distinct(values: Iterable[Value], total: int) -> tuple[list[Value], Int32s]:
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
    return Block.of(names, **columns)
