"""Number the distinct items of many baskets without making a Python object for each line.

They come as msgpack that msgspec has just written or checked, so it is well formed. Items are compared as bytes.
"""

import secrets
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamarm.arrays import Int32s, Int64s
from streamarm.mining.kernel import helper, kernel, unsigned, wide

Bytes = NDArray[np.uint8]

_Key = tuple[int, int, int]

NIL, ARRAY_32 = 0xC0, 0xDD
_KEY_BYTES, _LEAST_BITS, _CELLS_PER_TOKEN = 24, 13, 8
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
# By first byte, the size of a token if that byte tells it and it fits a key; otherwise 0.
_SHORT_SIZES = np.where(LAYOUTS[:, 1:].any(axis=1) | (LAYOUTS[:, 0] > _KEY_BYTES), 0, LAYOUTS[:, 0]).astype(np.uint8)
_MASKS = np.array([-1 if size >= 8 else (1 << 8 * max(size, 0)) - 1 for size in range(-16, _KEY_BYTES + 1)])


class _Table(NamedTuple):
    """`known` has four words a token: its key, and its start in `gathered`, which `words` reads eight at a time."""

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
        if self._length + most >= len(old.words):
            new = self._table = _table(2 * (self._length + most))
            new.known[: 4 * self._total] = old.known[: 4 * self._total]
            new.gathered[: self._length] = old.gathered[: self._length]
        packed += bytes(_KEY_BYTES)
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
        return bytes([ARRAY_32, *self._total.to_bytes(4)]) + self._table.gathered[: self._length].tobytes()


def _table(room: int) -> _Table:
    """Pages that are never written cost no memory."""
    gathered = np.empty(room + 8, np.uint8)
    cells = np.empty(2 * _CELLS_PER_TOKEN * room + (1 << _LEAST_BITS), np.int32)
    return _Table(cells, np.empty(4 * room + 4, np.int64), gathered, _words(gathered))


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
def _key_at(words: Int64s, at: int, size: int) -> _Key:
    """The first bytes of a token, padded with zeros."""
    return (
        words[unsigned(at)] & _MASKS[unsigned(size + 16)],
        words[unsigned(at + 8)] & _MASKS[unsigned(size + 8)],
        words[unsigned(at + 16)] & _MASKS[unsigned(size)],
    )


@helper
def _stirred(word: int, multiplier: int) -> int:
    """Without the shift, the high bytes of one word could cancel those of the next."""
    product = word * multiplier
    return product ^ product >> 32


@helper
def _cell_of(key: _Key, multiplier: int, bits: int) -> int:
    mixed = _stirred(key[0] + _stirred(key[1] + _stirred(key[2], multiplier), multiplier), multiplier)
    return wide(unsigned(mixed * multiplier) >> unsigned(64 - bits))


@helper
def _differences(known: Int64s, code: int, key: _Key) -> int:
    row = unsigned(4 * code)
    return wide(known[row] ^ key[0] | known[row + unsigned(1)] ^ key[1] | known[row + unsigned(2)] ^ key[2])


@helper
def _number_usual(
    words: Int64s, multiplier: int, cells: Int32s, known: Int64s, bits: int, codes: Int32s, at: int, line: int, end: int
) -> tuple[int, int]:
    """Most tokens are their own key, and are in the first cell tried. Number a run of those in a tight loop."""
    while line < end:
        size = wide(_SHORT_SIZES[unsigned(words[unsigned(at)] & 0xFF)])
        key = _key_at(words, at, size)
        code = cells[unsigned(_cell_of(key, multiplier, bits))]
        if not size or code < 0 or _differences(known, wide(code), key):
            break
        codes[unsigned(line)] = code
        at, line = at + size, line + 1
    return at, line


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
    """Return the lines, and the number and length of the distinct tokens."""
    (cells, known, gathered, gathered_words), (distinct, length, is_spread) = table, filled
    bits, at, lines = wide(_LEAST_BITS), layouts[data[0], 0], wide(0)
    while _CELLS_PER_TOKEN * distinct > 1 << bits:
        bits += 1
    if not is_spread:
        _spread(known, distinct, multiplier, bits, cells)
    for basket in range(len(sizes)):
        if layouts[data[at], 3] != 1 and data[at] != NIL:
            return -1, 0, 0
        sizes[basket] = _count_at(data, layouts, at)
        at, end = at + layouts[data[at], 0], lines + sizes[basket]
        while True:
            at, lines = _number_usual(words, multiplier, cells, known, bits, codes, at, lines, end)
            if lines == end:
                break
            size = wide(_SHORT_SIZES[data[at]]) or _after(data, layouts, at) - at
            first, second, third = _key_at(words, at, min(size, _KEY_BYTES))
            for offset in range(_KEY_BYTES, size, 8):
                third = _stirred(third, multiplier) + words[unsigned(at + min(offset, size - 8))]
            cell = _cell_of((first, second, third), multiplier, bits)
            code = wide(cells[unsigned(cell)])
            while code >= 0:
                differs = _differences(known, code, (first, second, third))
                # No token is the start of another, so sizes need no comparing.
                for offset in range(16, 0 if differs else size, 8):
                    place = min(offset, size - 8)
                    differs |= words[unsigned(at + place)] ^ gathered_words[unsigned(known[4 * code + 3] + place)]
                if not differs:
                    break
                cell = cell + 1 & (1 << bits) - 1
                code = wide(cells[unsigned(cell)])
            if code < 0:
                code = cells[cell] = distinct
                row = 4 * code
                known[row], known[row + 1], known[row + 2], known[row + 3] = first, second, third, length
                for place in range(at, at + size):
                    gathered[length] = data[place]
                    length += 1
                distinct += 1
                if _CELLS_PER_TOKEN * distinct > 1 << bits:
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
        cell = _cell_of((known[4 * code], known[4 * code + 1], known[4 * code + 2]), multiplier, bits)
        while cells[cell] >= 0:
            cell = cell + 1 & (1 << bits) - 1
        cells[cell] = code
