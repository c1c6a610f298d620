"""What each event means, given the earlier events with the same id."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from streamarm.arrays import Int64s, SlidingArray
from streamarm.mining.kernel import helper, kernel
from streamarm.times import NO_TIME, SECOND_US


class Outcome(IntEnum):
    COUNTED = 0
    DUPLICATE = 1
    CONFLICT = 2
    REPLACED = 3
    VOIDED = 4
    LATE = 5
    FILTERED = 6
    # An erased event was never sent, so no tally has it.
    ERASED = 7


Outcomes = NDArray[np.uint8]

OUTCOME_NAMES = tuple(outcome.name.lower() for outcome in Outcome if outcome != Outcome.ERASED)
NO_BASKET = -1
VOID_DIGEST = 0
# Two receipts with one number and the same items are still two, if their times are further apart than this.
SAME_SALE_US = 3600 * SECOND_US
_EMPTY = -1
# A cell holds a position and, above it, bits of the key, so that most misses need not read the record.
_POSITION_BITS = 44
_POSITION_MASK = (1 << _POSITION_BITS) - 1


def tally(outcomes: Outcomes) -> Counter[str]:
    return Counter(dict(zip(OUTCOME_NAMES, np.bincount(outcomes, minlength=len(Outcome)).tolist(), strict=False)))


class Said(NamedTuple):
    """For each event. A void has VOID_DIGEST. Its position is its own, or NO_BASKET if it cannot start a basket."""

    versions: Int64s
    digests: NDArray[np.uint32]
    times_us: Int64s
    positions: Int64s


class _Records(NamedTuple):
    """One row for each event. The row of an id's latest event says what is known about that id."""

    keys_low: Int64s
    keys_high: Int64s
    versions: Int64s
    digests: NDArray[np.uint32]
    times_us: Int64s
    basket_positions: Int64s


class IdMemory:
    """Remembers an id for as long as it remembers the first event that had it."""

    def __init__(self) -> None:
        self._columns: list[SlidingArray] = []
        self._cells = np.full(1, _EMPTY)
        self._cells_used = 0

    def skip(self, total: int) -> None:
        """Pass over events that have no id."""
        for column in self._columns:
            column.extend(0, total)

    def resolve(
        self, ids: Sequence[str | None], said: Said, first: int, forgotten_before: int
    ) -> tuple[Outcomes, Int64s]:
        """The outcomes of the events from position `first` on, and the position of the basket that each is about."""
        total = len(ids)
        if not self._columns:
            self._columns = [SlidingArray(dtype, first) for dtype in ("i8", "i8", "i8", "u4", "i8", "i8")]
        if 4 * (self._cells_used + total) > 3 * len(self._cells):
            self._rebuild(total)
        keys = np.frombuffer(
            b"".join([xxh3_128_digest(text.encode()) if text else bytes(16) for text in ids]), np.int64
        )
        added: tuple[Any, ...] = keys[::2], keys[1::2], *said
        for column, values in zip(self._columns, added, strict=True):
            column.extend(values, total)
        records, outcomes = self._records(), np.zeros(total, np.uint8)
        self._cells_used += _resolve(self._cells, records, self._columns[0].first, forgotten_before, outcomes)
        return outcomes, records.basket_positions[-total:].copy()

    def about_baskets_before(self, position: int) -> Int64s:
        """The positions, from this one on, of the events whose basket began before it."""
        if not self._columns:
            return np.empty(0, np.int64)
        records = self._records()
        has_id = (records.keys_low | records.keys_high) != 0
        found = self._columns[0].first + np.flatnonzero(has_id & (records.basket_positions < position))
        return found[found >= position]

    def forget_before(self, position: int) -> None:
        for column in self._columns:
            column.forget_before(position)
        if self._columns and self._columns[0].first == self._columns[0].end:
            self._columns, self._cells, self._cells_used = [], np.full(1, _EMPTY), 0

    def _records(self) -> _Records:
        return _Records(*(column.values for column in self._columns))

    def _rebuild(self, arriving: int) -> None:
        records = self._records()
        self._cells = np.full(1 << ((len(records.basket_positions) + arriving) * 3 // 2).bit_length(), _EMPTY)
        self._cells_used = _index(self._cells, records, self._columns[0].first)


@helper
def _point_to(cells: Int64s, keys_low: Int64s, keys_high: Int64s, first: int, row: int) -> int:
    """Make `row` the latest of its id. Return the row that was, or a negative number."""
    last = len(cells) - 1
    cell = keys_low[row] & last
    tag = keys_high[row] >> _POSITION_BITS & 0x7FFFF
    earlier = -1
    while cells[cell] != _EMPTY:
        if cells[cell] >> _POSITION_BITS == tag:
            other = (cells[cell] & _POSITION_MASK) - first
            if other >= 0 and keys_low[other] == keys_low[row] and keys_high[other] == keys_high[row]:
                earlier = other
                break
        cell = (cell + 1) & last
    cells[cell] = tag << _POSITION_BITS | (first + row)
    return earlier


@kernel
def _index(cells: Int64s, records: _Records, first: int) -> int:
    used = 0
    for row in range(len(records.basket_positions)):
        if records.keys_low[row] | records.keys_high[row]:
            used += _point_to(cells, records.keys_low, records.keys_high, first, row) < 0
    return used


@kernel
def _resolve(cells: Int64s, records: _Records, first: int, forgotten_before: int, outcomes: Outcomes) -> int:
    """Decide the outcomes of the last rows. Return the number of new ids."""
    keys_low, keys_high, versions, digests, times_us, basket_positions = records
    new_ids = 0
    for event in range(len(outcomes)):
        row = len(basket_positions) - len(outcomes) + event
        if not keys_low[row] | keys_high[row]:
            continue
        earlier = _point_to(cells, keys_low, keys_high, first, row)
        is_void = digests[row] == VOID_DIGEST
        new_ids += earlier < 0
        if earlier < 0 or basket_positions[earlier] < forgotten_before:
            if is_void or basket_positions[row] == NO_BASKET:
                outcomes[event] = Outcome.VOIDED if is_void else Outcome.DUPLICATE
            continue
        basket_positions[row] = basket_positions[earlier]
        if digests[earlier] == VOID_DIGEST:
            outcomes[event] = Outcome.DUPLICATE if is_void else Outcome.VOIDED
            digests[row] = VOID_DIGEST
        elif is_void:
            outcomes[event] = Outcome.VOIDED
        elif versions[row] > versions[earlier]:
            outcomes[event] = Outcome.REPLACED
        else:
            is_timed = times_us[row] != NO_TIME and times_us[earlier] != NO_TIME
            is_apart = is_timed and abs(times_us[row] - times_us[earlier]) > SAME_SALE_US
            differs = versions[row] == versions[earlier] and (digests[row] != digests[earlier] or is_apart)
            outcomes[event] = Outcome.CONFLICT if differs else Outcome.DUPLICATE
            versions[row], digests[row], times_us[row] = versions[earlier], digests[earlier], times_us[earlier]
    return new_ids
