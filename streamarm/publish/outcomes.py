"""The outcome that a view gave each event of the log. A chunk in which every event was counted is not stored."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from streamarm.log.ids import Outcomes
from streamarm.store.lease import Lease
from streamarm.store.packing import pack, unpack

CHUNK_EVENTS = 8192

_WRITE = """
if ARGV[1] == '1' then redis.call('DEL', KEYS[1]) end
for chunk = tonumber(ARGV[2]), ARGV[3] - 1 do redis.call('HDEL', KEYS[1], chunk) end
for i = 4, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
"""


class _Chunk(msgspec.Struct):
    outcomes: Any


def chunks_of(start: int, stop: int) -> list[str]:
    """The fields that hold a range of positions. There is always one."""
    return list(map(str, range(start // CHUNK_EVENTS, max(stop - 1, start) // CHUNK_EVENTS + 1)))


def outcomes_in(stored: Sequence[Any], start: int, stop: int) -> Outcomes:
    """From the values of `chunks_of(start, stop)`."""
    chunks = [unpack(data, _Chunk).outcomes if data else np.zeros(CHUNK_EVENTS, np.uint8) for data in stored]
    return np.concatenate(chunks)[start % CHUNK_EVENTS :][: stop - start]


class OutcomeWriter:
    def __init__(self, lease: Lease, view: str, *, starts_over: bool) -> None:
        self._lease, self._key, self._starts_over = lease, lease.keys.outcomes(view), starts_over
        self._unwritten: dict[int, bytes] = {}
        self._number, self._chunk = -1, np.zeros(CHUNK_EVENTS, np.uint8)
        stored: Any = lease.client.hkeys(self._key)
        self._oldest: int | None = min(map(int, stored), default=None)

    def add(self, position: int, outcomes: Outcomes) -> None:
        for number in map(int, chunks_of(position, position + len(outcomes))) if outcomes.any() else ():
            first = number * CHUNK_EVENTS
            if (inside := outcomes[max(first - position, 0) : first + CHUNK_EVENTS - position]).any():
                if number != self._number:
                    stored = None if self._starts_over else self._lease.client.hget(self._key, str(number))
                    self._number, self._chunk = number, outcomes_in([stored], 0, CHUNK_EVENTS)
                self._chunk[max(position - first, 0) :][: len(inside)] = inside
                self._unwritten[number] = pack(_Chunk(self._chunk))
                self._oldest = number if self._oldest is None else min(self._oldest, number)

    def write(self, log_start: int) -> None:
        """Call before the view says that it has come this far. Chunks before the log's start are dropped."""
        if (
            self._unwritten
            or self._starts_over
            or (self._oldest is not None and self._oldest < log_start // CHUNK_EVENTS)
        ):
            oldest, needed = self._oldest or 0, log_start // CHUNK_EVENTS
            self._lease.run(
                _WRITE, [self._key], [int(self._starts_over), oldest, needed, *chain(*self._unwritten.items())]
            )
            self._unwritten, self._starts_over = {}, False
            self._oldest = None if self._oldest is None else max(oldest, needed)
