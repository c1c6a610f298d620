"""The log's values, as they are stored. An `Any` is an array."""

from typing import Any

import msgspec
import numpy as np

from streamarm.arrays import Int64s
from streamarm.events.block import Block, objects
from streamarm.log.ledger import LogStart, Mark
from streamarm.store.packing import pack, unpack


class _Block(msgspec.Struct, omit_defaults=True):
    names: list[str]
    items: Any
    sizes: Any
    versions: Any
    voids: Any
    times_us: Any
    arrivals_us: Any
    quantities: Any = None
    erased: Any = None
    ids: list[str | None] | None = None
    lines: list[str | None] | None = None
    attrs: list[dict[str, Any] | None] | None = None
    amounts: Any = None
    modifiers: list[tuple[str, ...] | None] | None = None


class _Start(msgspec.Struct):
    position: int
    places: int
    newest_us: int
    arrival_us: int
    orphans: Any


class _Erasure(msgspec.Struct):
    positions: Any


def pack_block(block: Block) -> bytes:
    stored = _Block(**{name: getattr(block, name) for name in _Block.__struct_fields__})
    if not block.quantities.strides[0] or (block.quantities == 1).all():
        stored.quantities = None
    if not block.erased.any():
        stored.erased = None
    stored.modifiers = None if block.modifiers is None else block.modifiers.tolist()
    return pack(stored)


def unpack_block(data: bytes) -> Block:
    columns = msgspec.structs.asdict(unpack(data, _Block))
    columns["modifiers"] = None if columns["modifiers"] is None else objects(columns["modifiers"])
    return Block.of(**{name: column for name, column in columns.items() if column is not None})


def pack_start(start: LogStart) -> bytes:
    return pack(_Start(**start.mark._asdict(), orphans=start.orphans))


def unpack_start(data: bytes) -> LogStart:
    stored = unpack(data, _Start)
    return LogStart(Mark(stored.position, stored.places, stored.newest_us, stored.arrival_us), stored.orphans)


def pack_erasure(positions: Int64s) -> bytes:
    return pack(_Erasure(positions))


def unpack_erasure(data: bytes | None) -> Int64s:
    return np.asarray(unpack(data, _Erasure).positions if data else [], np.int64)
