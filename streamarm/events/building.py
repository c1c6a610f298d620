"""Turn events, or plain baskets, into a block."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s
from streamarm.errors import InputError
from streamarm.events.block import LINE_COLUMNS, OPTIONAL_LINE_COLUMNS, Block, number_distinct, objects
from streamarm.events.event import NOT_AN_AMOUNT, Event, Line
from streamarm.events.tokens import Tokens
from streamarm.money import CURRENCY, units_of
from streamarm.threads import one_ahead
from streamarm.times import time_us

BYTES_AT_ONCE = 200_000
LEAST_TO_SPLIT, SAMPLED_BASKETS = 1000, 64
_BARE = Line(None)


class NotPlain(Exception):
    """Something among the baskets is no list of items."""


def block_of_events(events: Sequence[Event], arrivals_us: Int64s, baskets: Block | None = None) -> Block:
    """`baskets` are the events' items, if those are numbered already."""
    columns: dict[str, Any] = {"arrivals_us": arrivals_us}
    for name, texts in (("ids", [event.id for event in events]), ("lines", [event.line for event in events])):
        if (kinds := set(map(type, texts))) - {type(None)}:
            columns[name] = [value if value is None else str(value) for value in texts] if int in kinds else texts
    if any(attrs := [(e.attrs or {}) | {CURRENCY: e.currency} if e.currency else e.attrs for e in events]):
        columns["attrs"] = attrs
    if any(versions := [event.version or 0 for event in events]):
        columns["versions"] = np.array(versions, np.int64)
    if any(voids := [event.void for event in events]):
        columns["voids"] = np.array(voids, np.bool_)
    times = [event.ts for event in events]
    if set(map(type, times)) != {type(None)}:
        columns["times_us"] = np.fromiter(map(time_us, times), np.int64, len(times))
    return replace(baskets or block_of_baskets([event.items for event in events]), **columns)


def block_of_baskets(baskets: Sequence[Any]) -> Block:
    distinct, codes, sizes = tokens_of(baskets)
    return block_of_values(msgspec.msgpack.decode(distinct), codes, sizes)


def tokens_of(baskets: Sequence[Any]) -> tuple[bytes, Int32s, Int32s]:
    """The distinct items as a msgpack array, each line's index into it, and the baskets' sizes."""

    def packed_from(start: int) -> tuple[bytearray, int]:
        return packed(chunk := baskets[start : start + step]), len(chunk)

    tokens, step = Tokens(), len(baskets) + 1
    if len(baskets) >= LEAST_TO_SPLIT:
        spacing = len(baskets) // SAMPLED_BASKETS + 1
        pieces = len(packed(baskets[::spacing])) * spacing // BYTES_AT_ONCE
        step = len(baskets) // pieces + 1 if pieces > 2 else step
    if not all(tokens.add(*chunk) for chunk in one_ahead(packed_from, range(0, len(baskets) or 1, step))):
        raise NotPlain
    return tokens.distinct(), np.concatenate(tokens.codes), np.concatenate(tokens.sizes)


def block_of_values(values: list[Any], codes: Int32s, sizes: Int32s, may_repeat: bool = False, **columns: Any) -> Block:
    """Lines are `codes` into distinct `values`, each of which is cleaned once."""
    kinds = set(map(type, values))
    if not may_repeat and kinds <= {str} and all(map(str.strip, values)):
        return Block.of(values, codes, sizes, **columns)
    if not may_repeat and kinds == {int}:
        return Block.of(list(map(str, values)), codes, sizes, **columns)

    if kinds & {dict, Line}:
        values = [_line(value) if type(value) is dict else value for value in values]
        lines = [value if type(value) is Line else _BARE for value in values]
        columns["quantities"] = np.array([1.0 if line.qty is None else line.qty for line in lines])[codes]
        if any(line.amount is not None for line in lines):
            columns["amounts"] = units_of([line.amount for line in lines])[codes]
        if any(line.modifiers for line in lines):
            columns["modifiers"] = objects([_modifiers(line) for line in lines])[codes]
    cleaned = [value if type(value) is str and value.strip() else _name(value) for value in values]
    is_item = np.array([name is not None for name in cleaned], np.bool_)
    names, renumbered = number_distinct(filter(None, cleaned), int(is_item.sum()))
    if not is_item.all():
        kept = is_item[codes]
        codes, sizes = codes[kept], kept_sizes(sizes, kept)
        columns |= {
            name: columns[name][kept]
            for name in (*LINE_COLUMNS, *OPTIONAL_LINE_COLUMNS)
            if columns.get(name) is not None
        }
    code_of = np.zeros(len(values), np.int32)
    code_of[is_item] = renumbered
    return Block.of(names, code_of[codes], sizes, **columns)


def without_blank_rows(block: Block) -> Block:
    return Block.of(block.names, block.items, block.sizes[block.sizes > 0])


def kept_sizes(sizes: Int32s, kept: NDArray[Any]) -> Int32s:
    """The baskets' sizes when each line becomes `kept` lines."""
    return np.asarray(np.diff(np.append(0, kept.cumsum())[np.append(0, sizes.cumsum())]), np.int32)


def packed(values: Any) -> bytearray:
    """Python's and NumPy's values as msgpack."""
    buffer = bytearray()
    try:
        _ENCODER.encode_into(values, buffer)
    except (OverflowError, UnicodeError, RecursionError) as error:
        raise InputError(f"an item must be a string or a whole number of up to 64 bits: {error}") from error
    return buffer


def json_of(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str | Mapping | Iterable):
        return str(value) if isinstance(value, str) else dict(value) if isinstance(value, Mapping) else list(value)
    if hasattr(value, "isoformat"):
        return None if value != value else value.isoformat()
    if type(value).__name__ != "NAType":
        raise InputError(f"an item must be a string or a whole number, not {value!r}")
    return None


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_plain)


def _line(value: dict[str, Any]) -> Line:
    # A frame's column of money may hold decimals, and NaN for a blank.
    if isinstance(amount := value.get("amount"), Decimal) or amount != amount:
        value = value | {"amount": f"{amount:f}" if amount == amount else None}
    try:
        return msgspec.convert(value, Line)
    except msgspec.ValidationError as error:
        shape = f"an item that is a map needs an `id`, and may have a `qty`, an `amount` and a list `with`: {error}"
        raise InputError(NOT_AN_AMOUNT if str(error).endswith(".amount`") else shape) from error


def _modifiers(line: Line) -> tuple[str, ...] | None:
    return tuple(sorted(set(filter(None, map(_name, line.modifiers or ()))))) or None


def _name(value: Any) -> str | None:
    """An item's name, or None for a blank, a null or a line that is no purchase."""
    if isinstance(value, str):
        return value if value.strip() else None
    if isinstance(value, Line):
        return _name(value.id) if value.qty is None or value.qty > 0 else None
    # Data frames pad with NaN, and turn whole-number codes into floats.
    if value is None or value != value:
        return None
    if type(value) in (int, float) and value % 1 == 0:
        return str(int(value))
    raise InputError(f"an item must be a string or a whole number, not {value!r}")
