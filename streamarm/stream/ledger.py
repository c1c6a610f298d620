"""Gives each event its outcome, place and time. These follow from the log's order alone, so a replay agrees."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int64s, Mask
from streamarm.stream.block import Block
from streamarm.stream.columns import SlidingArray
from streamarm.stream.ids import IdMemory, Outcome, Outcomes
from streamarm.stream.span import NO_TIME

EVENTS_BETWEEN_MARKS = 1024


class Mark(NamedTuple):
    """The ledger after `position` events, of which `places` were new baskets."""

    position: int = 0
    places: int = 0
    newest_us: int = NO_TIME
    has_timestamps: bool = False
    arrival_us: int = 0
    ids_end: int = 0


@dataclass(frozen=True)
class Origin:
    """Where a log starts, and what a replay must know of the events that were trimmed before it.

    `repeats` marks the events from there on that were not new baskets: their first copies may be gone.
    """

    mark: Mark = field(default_factory=Mark)
    repeats: Mask = field(default_factory=lambda: np.zeros(0, np.bool_))


class Entries(NamedTuple):
    """For each event: the position of the basket that it is about, and that basket's place and time if it is new."""

    outcomes: Outcomes
    origins: Int64s
    places: Int64s
    times_us: Int64s
    newest_us: Int64s


class Ledger:
    def __init__(self, origin: Origin, *, keeps_times: bool = False) -> None:
        """With `keeps_times`, an edit or a void is given its basket's time too."""
        self._times = SlidingArray(np.int64, origin.mark.position) if keeps_times else None
        self.now = origin.mark
        self.marks = [origin.mark]
        self._ids = IdMemory()
        self._repeats = SlidingArray(np.bool_, origin.mark.position)
        self._repeats.extend(origin.repeats, len(origin.repeats))

    def enter(self, block: Block) -> Entries:
        before, total = self.now, len(block)
        end = before.position + total
        self._repeats.extend(False, max(end - self._repeats.end, 0))
        repeats = self._repeats.values[before.position - self._repeats.first :][:total]
        outcomes, origins = self._ids.resolve(block, before.position, repeats)
        is_new = outcomes == Outcome.COUNTED
        repeats[:] = ~is_new

        # A till's clock may run ahead of ours. Its baskets then take their time of arrival.
        stamped = is_new & (block.times_us != NO_TIME)
        own_times = np.where(stamped, np.minimum(block.times_us, block.arrivals_us), block.arrivals_us)
        has_timestamps = np.logical_or.accumulate(stamped) | before.has_timestamps
        moves_window = stamped | (is_new & ~has_timestamps)
        newest = np.maximum(np.maximum.accumulate(np.where(moves_window, own_times, NO_TIME)), before.newest_us)
        places = before.places + is_new.cumsum()

        arrivals = np.maximum.accumulate(block.arrivals_us)

        def mark(position: int) -> Mark:
            last = position - before.position - 1
            return Mark(
                position=position,
                places=int(places[last]),
                newest_us=int(newest[last]),
                has_timestamps=bool(has_timestamps[last]),
                arrival_us=max(before.arrival_us, int(arrivals[last])),
                ids_end=position if block.ids else before.ids_end,
            )

        self.now = mark(end)
        self.marks += map(mark, range(self.marks[-1].position + EVENTS_BETWEEN_MARKS, end + 1, EVENTS_BETWEEN_MARKS))
        times = np.where(stamped, own_times, newest)
        if self._times is not None:
            self._times.extend(times, total)
            rows = origins - self._times.first
            times = np.where(rows >= 0, self._times.values.take(rows, mode="clip"), NO_TIME)
        return Entries(outcomes, origins, places, times, newest)

    def origin_at(self, mark: Mark) -> Origin:
        return Origin(mark, self._repeats.values[mark.position - self._repeats.first :].copy())

    def forget_before(self, mark: Mark) -> None:
        if self.marks[0].position < mark.position <= self.now.position:
            self.marks = [mark, *(later for later in self.marks if later.position > mark.position)]
            self._ids.forget_before(mark.position)
            for column in filter(None, (self._repeats, self._times)):
                column.forget_before(mark.position)
