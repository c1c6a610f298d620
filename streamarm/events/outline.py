"""Measure JSON and msgpack without decoding them. They may be damaged in any way."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int64s
from streamarm.events.tokens import LAYOUTS, Bytes
from streamarm.mining.kernel import helper, kernel, unsigned, wide

# `[` and `{` differ in one bit, and so do `]` and `}`.
_QUOTE, _BACKSLASH, _COMMA, _OPENING, _CLOSING, _CASE_BIT = *b'"\\,{}', 0x20
_LEVELS_TOLD_APART = 256
_Measures = tuple[int, int, int, int]


class Outline(NamedTuple):
    """For each record. `elements` are those of its outermost container, and `widths` of the largest inside that."""

    lengths: Int64s
    elements: Int64s
    containers: Int64s
    depths: Int64s
    widths: Int64s


def outline(records: Sequence[bytes]) -> Outline:
    return _measured(records, np.empty(1, np.int64))


def elements_of(array: bytes, total: int) -> list[bytes] | None:
    """The `total` elements of an array, however deep they are. None if the array does not end where the bytes do."""
    bounds, gap = np.full(total + 2, -1), int(array.startswith(b"["))
    _measured([array], bounds)
    if array[bounds[total] + gap :].strip() or bounds[total] < 0:
        return None
    return [array[start + gap : end] for start, end in pairwise(bounds[:-1].tolist())]


def _measured(records: Sequence[bytes], bounds: Int64s) -> Outline:
    lengths, found = np.fromiter(map(len, records), np.int64, len(records)), np.zeros((4, len(records)), np.int64)
    pending = np.empty(_LEVELS_TOLD_APART, np.int64)
    _measure(np.frombuffer(b"".join(records), np.uint8), lengths, LAYOUTS, pending, bounds, found)
    return Outline(lengths, *found)


@kernel
def _measure(data: Bytes, lengths: Int64s, layouts: Int64s, pending: Int64s, bounds: Int64s, found: Int64s) -> None:
    """`bounds` gets the places between the outermost elements, as many as fit. Its last cell takes the rest."""
    end = wide(0)
    for record in range(len(lengths)):
        start, end = end, end + lengths[record]
        if start < end and layouts[data[start], 3]:
            measures = _msgpack(data, start, end, layouts, pending, bounds)
        else:
            measures = _json(data, start, end, pending, bounds)
        found[0, record], found[1, record], found[2, record], found[3, record] = measures


@helper
def _json(data: Bytes, at: int, end: int, seen: Int64s, bounds: Int64s) -> _Measures:
    """The open container of each level has had `seen[level]` elements."""
    elements, containers, depth, deepest, widest, spare = 0, 0, 0, 0, 0, len(bounds) - 1
    bounds[0] = at
    while at < end:
        byte = data[unsigned(at)]
        if byte == _QUOTE:
            at += 1
            while at < end and data[unsigned(at)] != _QUOTE:
                at += 2 if data[unsigned(at)] == _BACKSLASH else 1
        elif byte | _CASE_BIT == _OPENING:
            containers, depth = containers + 1, depth + 1
            deepest, seen[depth % _LEVELS_TOLD_APART] = max(deepest, depth), 0
        elif byte == _COMMA or byte | _CASE_BIT == _CLOSING:
            if depth == 1:
                elements += 1
                bounds[min(elements, spare)] = at
            elif depth > 1:
                seen[depth % _LEVELS_TOLD_APART] += 1
                widest = max(widest, seen[depth % _LEVELS_TOLD_APART])
            depth -= byte != _COMMA
        at += 1
    if depth:
        bounds[min(elements, spare)] = -1
    return elements, containers, deepest, widest


@helper
def _msgpack(data: Bytes, at: int, end: int, layouts: Int64s, pending: Int64s, bounds: Int64s) -> _Measures:
    """`pending[level]` values are still to come in the open container of that level."""
    elements, containers, depth, deepest, widest, spare = 0, 0, 0, 0, 0, len(bounds) - 1
    pending[0] = 1
    while depth >= 0 and at < end and at + layouts[data[at], 1] < end:
        if depth == 1:
            bounds[min(elements, spare)] = at
            elements += 1
        count, each = wide(layouts[data[at], 2]), layouts[data[at], 3]
        for place in range(layouts[data[at], 1]):
            count = count << 8 | wide(data[at + 1 + place])
        at += layouts[data[at], 0] + (0 if each else count)
        pending[depth] -= 1
        if each:
            containers, widest = containers + 1, max(widest, count if depth else 0)
            if depth + 1 < len(pending):
                depth += 1
                pending[depth] = 0
            pending[depth] += count * each
            deepest = max(deepest, depth)
        while depth >= 0 and not pending[depth]:
            depth -= 1
    bounds[min(elements, spare)] = at if depth < 0 and at <= end else -1
    return elements, containers, deepest, widest
