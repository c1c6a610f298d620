"""A hash of what each event says, by which a repeat is told from a conflict. It holds within one process."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s
from streamarm.events.attributes import attr_text
from streamarm.events.block import Block
from streamarm.money import NO_AMOUNT

_QUANTITY_STEPS = 1_000_000
_Hashes = NDArray[np.uint64]


def digests_of(block: Block) -> NDArray[np.uint32]:
    """Sums, so that order is no difference, and two lines of an item equal one line of two. None is zero."""
    lines = _hashes(block.names, len(block.names))[block.items]
    if block.modifiers is not None:
        lines = np.where(block.modifiers.astype(np.bool_), lines * (_hashes(block.modifiers, len(lines)) | 1), lines)
    if block.quantities.strides[0]:
        steps = np.maximum(np.rint(block.quantities * _QUANTITY_STEPS) % 2.0**63, 1)
        sums = _sums(lines * steps.astype(np.uint64), block.sizes)
    else:
        sums = _sums(lines, block.sizes) * np.uint64(_QUANTITY_STEPS)
    if block.amounts is not None:
        paid = np.where(block.amounts == NO_AMOUNT, 0, block.amounts).view(np.uint64)
        sums += _sums((lines ^ lines >> np.uint64(29)) * paid, block.sizes)
    if block.attrs:
        sums += _of_attributes([attrs or {} for attrs in block.attrs])
    digests: NDArray[np.uint32] = np.maximum((sums >> np.uint64(32)).astype(np.uint32), 1)
    return digests


def _of_attributes(events: list[dict[str, Any]]) -> _Hashes:
    """A null or blank attribute is an absent one."""
    sizes = np.fromiter(map(len, events), np.int32, len(events))
    values = list(chain.from_iterable(map(dict.values, events)))
    values = values if set(map(type, values)) == {str} else list(map(attr_text, values))
    hashes = _hashes(zip(chain.from_iterable(events), values, strict=True), len(values))
    return _sums(hashes if all(values) else hashes * np.array(list(map(bool, values)), np.uint64), sizes)


def _hashes(values: Iterable[Hashable], total: int) -> _Hashes:
    return np.fromiter(map(hash, values), np.int64, total).view(np.uint64)


def _sums(values: _Hashes, sizes: Int32s) -> _Hashes:
    running = np.zeros(len(values) + 1, np.uint64)
    values.cumsum(out=running[1:])
    return np.asarray(np.diff(running[np.append(0, sizes.cumsum())]))
