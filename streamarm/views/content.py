"""One event's content as Python values, for baskets that are made of several events."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamarm.arrays import Mask
from streamarm.events.block import Block, number_distinct, objects
from streamarm.log.ledger import Entries
from streamarm.money import NO_AMOUNT


class Content(msgspec.Struct, array_like=True, gc=False):
    items: list[str]
    quantities: list[float]
    amounts: list[int]
    modifiers: list[tuple[str, ...] | None]
    attrs: dict[str, Any] | None = None


class Edits(NamedTuple):
    """What the window is given. A change to one of a basket's events has become an edit of the whole basket."""

    block: Block
    entries: Entries
    is_taken: Mask


def contents_in(block: Block) -> Iterator[Content]:
    items, quantities = np.array(block.names, object)[block.items].tolist(), block.quantities.tolist()
    amounts = [NO_AMOUNT] * len(items) if block.amounts is None else block.amounts.tolist()
    modifiers = [None] * len(items) if block.modifiers is None else block.modifiers.tolist()
    columns = block.sizes.tolist(), block.sizes.cumsum().tolist(), block.attrs or [None] * len(block)
    for size, end, attrs in zip(*columns, strict=True):
        own = slice(end - size, end)
        yield Content(items[own], quantities[own], amounts[own], modifiers[own], attrs)


def union(contents: Iterable[Content]) -> Content:
    """Where contents disagree on an attribute, the later one wins."""
    whole = Content([], [], [], [])
    for content in contents:
        whole.items += content.items
        whole.quantities += content.quantities
        whole.amounts += content.amounts
        whole.modifiers += content.modifiers
        whole.attrs = (whole.attrs or {}) | content.attrs if content.attrs else whole.attrs
    return whole


def block_of_contents(contents: Sequence[Content]) -> Block:
    sizes = np.array([len(content.quantities) for content in contents], np.int32)
    names, codes = number_distinct(chain.from_iterable(content.items for content in contents), int(sizes.sum()))
    quantities = np.fromiter(chain.from_iterable(content.quantities for content in contents), np.float64, len(codes))
    amounts = np.fromiter(chain.from_iterable(content.amounts for content in contents), np.int64, len(codes))
    modifiers = list(chain.from_iterable(content.modifiers for content in contents))
    return Block.of(
        names,
        codes,
        sizes,
        quantities=quantities,
        amounts=amounts if (amounts != NO_AMOUNT).any() else None,
        modifiers=objects(modifiers) if any(modifiers) else None,
        attrs=[content.attrs for content in contents],
    )
