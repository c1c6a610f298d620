"""Number the distinct items of many baskets without making a Python object for each line.

They come as msgpack that msgspec has just written or checked, so it is well formed. Items are compared as bytes.
"""

import secrets
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.kernel import helper, kernel, narrow, unsigned, wide

Bytes = NDArray[np.uint8]

_NIL, _ARRAY_32 = 0xC0, 0xDD
# Random, so that no feed can be made of names that collide.
_MULTIPLIER = secrets.randbits(62) | 1 << 62 | 1


def _layouts() -> Int64s:
    """By first byte: the fixed size, the bytes that hold a count, the count if none do, and what each one adds.

    That is 0 for bytes that follow, 1 for the values of an array, and 2 for the keys and values of a map.
    """
    table = np.tile(np.array([1, 0, 0, 0]), (256, 1))
    table[0xA0:0xC0, 0] += np.arange(32)
    table[0x80:0xA0, 2], table[0x80:0x90, 3], table[0x90:0xA0, 3] = np.arange(32) % 16, 2, 1
    table[0xCA:0xD9, 0] += (4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17)
    for first, widths in {0xC4: (1, 2, 4, 1, 2, 4), 0xD9: (1, 2, 4, 2, 4, 2, 4)}.items():
        table[first : first + len(widths), :2] += np.array(widths)[:, None]
    table[0xC7:0xCA, 0] += 1
    table[0xDC:0xE0, 3] = 1, 1, 2, 2
    return table


LAYOUTS = _layouts()


class _Table(NamedTuple):
    """A row of `known` is a token's key, and its start and size in `gathered`, which `words` reads eight at a time."""

    cells: Int32s
    known: Int64s
    gathered: Bytes
    words: Int64s


class Tokens:
    """`codes` index the distinct items."""

    def __init__(self) -> None:
        self.sizes: list[Int32s] = []
        self.codes: list[Int32s] = []
        self._table, self._total, self._length = _table(1), 0, 0

    def add(self, packed: bytearray, total: int) -> bool:
        """False unless `packed` is an array of `total` arrays or nils."""
        most, old = len(packed), self._table
        if self._length + most >= len(old.known):
            new = self._table = _table(2 * (self._length + most))
            new.known[: self._total], new.gathered[: self._length] = (
                old.known[: self._total],
                old.gathered[: self._length],
            )
        packed += bytes(8)
        data, sizes, codes = np.frombuffer(packed, np.uint8), np.empty(total, np.int32), np.empty(most, np.int32)
        filled = self._total, self._length, old is self._table
        lines, self._total, self._length = _number(
            data, _words(data), LAYOUTS, _MULTIPLIER, self._table, filled, sizes, codes
        )
        self.sizes.append(sizes)
        self.codes.append(codes[:lines])
        return lines >= 0

    def distinct(self) -> bytes:
        """A msgpack array."""
        return bytes([_ARRAY_32, *self._total.to_bytes(4)]) + self._table.gathered[: self._length].tobytes()


def _table(room: int) -> _Table:
    """Pages that are never written cost no memory."""
    gathered = np.empty(room + 8, np.uint8)
    return _Table(np.empty(8 * room + 4096, np.int32), np.empty((room, 3), np.int64), gathered, _words(gathered))


def _words(data: Bytes) -> Int64s:
    return np.ndarray(len(data) - 7, "<i8", data, strides=(1,))


@helper
def _count_at(data: Bytes, layouts: Int64s, at: int) -> int:
    count = wide(layouts[data[at], 2])
    for place in range(layouts[data[at], 1]):
        count = count << 8 | wide(data[at + 1 + place])
    return count


@helper
def _after(data: Bytes, layouts: Int64s, at: int) -> int:
    pending = 1
    while pending:
        count, each = _count_at(data, layouts, at), layouts[data[at], 3]
        at += layouts[data[at], 0] + (0 if each else count)
        pending += count * each - 1
    return at


@helper
def _cell_of(key: int, multiplier: int, bits: int) -> int:
    mixed = key * multiplier
    return wide(unsigned((mixed ^ mixed >> 32) * multiplier) >> unsigned(64 - bits))


@kernel
def _number(
    data: Bytes,
    words: Int64s,
    layouts: Int64s,
    multiplier: int,
    table: _Table,
    filled: tuple[int, int, bool],
    sizes: Int32s,
    codes: Int32s,
) -> tuple[int, int, int]:
    """Up to eight bytes are their own key. Return the lines, and the number and length of the distinct tokens."""
    (cells, known, gathered, gathered_words), (distinct, length, is_spread) = table, filled
    bits, at, lines = wide(12), layouts[data[0], 0], 0
    while 4 * distinct > 1 << bits:
        bits += 1
    if not is_spread:
        _spread(known, distinct, multiplier, bits, cells)
    for basket in range(len(sizes)):
        if layouts[data[at], 3] != 1 and data[at] != _NIL:
            return -1, 0, 0
        sizes[basket] = _count_at(data, layouts, at)
        at += layouts[data[at], 0]
        for _ in range(sizes[basket]):
            key, first = words[unsigned(at)], data[unsigned(at)]
            size = layouts[first, 0]
            if layouts[first, 1] | layouts[first, 2]:
                size = _after(data, layouts, at) - at
            if size <= 8:
                key <<= 64 - 8 * size
            for offset in range(8, size, 8):
                key *= multiplier
                key = (key ^ key >> 32) + words[unsigned(at + min(offset, size - 8))]
            cell = _cell_of(key, multiplier, bits)
            code = cells[unsigned(cell)]
            while code >= 0:
                if known[unsigned(code), 0] == key and known[unsigned(code), 2] == size:
                    differs = 0
                    for offset in range(0, size if size > 8 else 0, 8):
                        place = min(offset, size - 8)
                        differs |= words[unsigned(at + place)] ^ gathered_words[unsigned(known[code, 1] + place)]
                    if not differs:
                        break
                cell = cell + 1 & (1 << bits) - 1
                code = cells[unsigned(cell)]
            if code < 0:
                code = cells[cell] = narrow(distinct)
                known[distinct, 0], known[distinct, 1], known[distinct, 2] = key, length, size
                for place in range(at, at + size):
                    gathered[length] = data[place]
                    length += 1
                distinct += 1
                if 4 * distinct > 1 << bits:
                    bits += 1
                    _spread(known, distinct, multiplier, bits, cells)
            codes[unsigned(lines)] = code
            lines, at = lines + 1, at + size
    return lines, distinct, length


@helper
def _spread(known: Int64s, distinct: int, multiplier: int, bits: int, cells: Int32s) -> None:
    for cell in range(1 << bits):
        cells[cell] = -1
    for code in range(distinct):
        cell = _cell_of(known[code, 0], multiplier, bits)
        while cells[cell] >= 0:
            cell = cell + 1 & (1 << bits) - 1
        cells[cell] = code
