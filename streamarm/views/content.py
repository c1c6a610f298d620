"""One event's content as Python values, for baskets that are made of several events."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamarm.arrays import Mask
from streamarm.events.block import Block, number_distinct
from streamarm.log.ledger import Entries


class Content(msgspec.Struct, array_like=True, gc=False):
    items: list[str]
    quantities: list[float]
    attrs: dict[str, Any] | None = None


class Edits(NamedTuple):
    """What the window is given. A change to one of a basket's events has become an edit of the whole basket."""

    block: Block
    entries: Entries
    is_taken: Mask


def contents_in(block: Block) -> Iterator[Content]:
    items, quantities = np.array(block.names, object)[block.items].tolist(), block.quantities.tolist()
    columns = block.sizes.tolist(), block.sizes.cumsum().tolist(), block.attrs or [None] * len(block)
    for size, end, attrs in zip(*columns, strict=True):
        yield Content(items[end - size : end], quantities[end - size : end], attrs)


def union(contents: Iterable[Content]) -> Content:
    """Where contents disagree on an attribute, the later one wins."""
    whole = Content([], [])
    for content in contents:
        whole.items += content.items
        whole.quantities += content.quantities
        whole.attrs = (whole.attrs or {}) | content.attrs if content.attrs else whole.attrs
    return whole


def block_of_contents(contents: Sequence[Content]) -> Block:
    sizes = np.array([len(content.quantities) for content in contents], np.int32)
    names, codes = number_distinct(chain.from_iterable(content.items for content in contents), int(sizes.sum()))
    quantities = np.fromiter(chain.from_iterable(content.quantities for content in contents), np.float64, len(codes))
    return Block.of(names, codes, sizes, quantities=quantities, attrs=[content.attrs for content in contents])
