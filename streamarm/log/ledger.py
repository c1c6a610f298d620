"""Gives each event its outcome, place and time. These follow from the log's order alone, so a replay agrees."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int64s, Mask, SlidingArray
from streamarm.events.block import Block
from streamarm.log.ids import NO_BASKET, VOID_DIGEST, IdMemory, Outcome, Outcomes
from streamarm.times import NO_TIME

EVENTS_BETWEEN_MARKS = 1024
CONFLICTS_KEPT = 10_000


class Mark(NamedTuple):
    """The ledger after `position` events, of which `places` were new baskets."""

    position: int = 0
    places: int = 0
    newest_us: int = NO_TIME
    has_timestamps: bool = False
    arrival_us: int = 0
    ids_end: int = 0


@dataclass(frozen=True)
class LogStart:
    """Where a log starts, and what a replay must know of the events that were trimmed before it.

    `repeats` marks the events from there on that were not new baskets: their first copies may be gone.
    """

    mark: Mark = field(default_factory=Mark)
    repeats: Mask = field(default_factory=lambda: np.zeros(0, np.bool_))


class Entries(NamedTuple):
    """For each event: the position of the basket that it is about, and that basket's place and time if it is new.

    `effects` say what events do to their baskets. They are the `outcomes`, except that a line edits its basket.
    """

    outcomes: Outcomes
    effects: Outcomes
    basket_positions: Int64s
    places: Int64s
    times_us: Int64s
    newest_us: Int64s


class Ledger:
    def __init__(self, start: LogStart, *, keeps_times: bool = False) -> None:
        """With `keeps_times`, an edit or a void is given its basket's time too."""
        self._times = SlidingArray(np.int64, start.mark.position) if keeps_times else None
        self.now = start.mark
        self.marks = [start.mark]
        self.conflicts: deque[int] = deque(maxlen=CONFLICTS_KEPT)
        self._ids, self._line_ids = IdMemory(), IdMemory()
        self._repeats = SlidingArray(np.bool_, start.mark.position)
        self._repeats.extend(start.repeats, len(start.repeats))

    def enter(self, block: Block) -> Entries:
        before, total = self.now, len(block)
        end = before.position + total
        self._repeats.extend(False, max(end - self._repeats.end, 0))
        repeats = self._repeats.values[before.position - self._repeats.first :][:total]
        outcomes, effects, basket_positions = self._resolve(block, repeats)
        self.conflicts.extend((before.position + np.flatnonzero(outcomes == Outcome.CONFLICT)).tolist())
        is_new = effects == Outcome.COUNTED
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
            rows = basket_positions - self._times.first
            times = np.where(rows >= 0, self._times.values.take(rows, mode="clip"), NO_TIME)
        return Entries(outcomes, effects, basket_positions, places, times, newest)

    def start_at(self, mark: Mark) -> LogStart:
        return LogStart(mark, self._repeats.values[mark.position - self._repeats.first :].copy())

    def forget_before(self, mark: Mark) -> None:
        if self.marks[0].position < mark.position <= self.now.position:
            self.marks = [mark, *(later for later in self.marks if later.position > mark.position)]
            self._ids.forget_before(mark.position)
            self._line_ids.forget_before(mark.position)
            for column in filter(None, (self._repeats, self._times)):
                column.forget_before(mark.position)

    def _resolve(self, block: Block, known_repeats: Mask) -> tuple[Outcomes, Outcomes, Int64s]:
        """`known_repeats` marks those that once met an earlier event of their id, which may be forgotten by now."""
        first, total = self.now.position, len(block)
        own = np.arange(first, first + total)
        if not (block.ids and block.lines):
            self._line_ids.skip(total)
        if not block.ids:
            self._ids.skip(total)
            return np.zeros(total, np.uint8), np.zeros(total, np.uint8), own
        # A line's void and version are about that line. To its basket, every line but the first is an edit.
        is_line, digests = block.is_line, block.digests()
        voids = block.voids & ~is_line
        effects, baskets = self._ids.resolve(
            block.ids,
            np.where(is_line, 0, block.versions),
            np.where(voids, VOID_DIGEST, digests),
            np.where(known_repeats | voids, NO_BASKET, own),
            first,
        )
        if not block.lines:
            return effects.copy(), effects, baskets
        names = [line and f"{len(line)}:{line}{basket}" for basket, line in zip(block.ids, block.lines, strict=True)]
        digests[block.voids], own[block.voids] = VOID_DIGEST, NO_BASKET
        of_lines, _ = self._line_ids.resolve(names, block.versions, digests, own, first)
        is_open_line = is_line & (effects != Outcome.VOIDED)
        effects[is_open_line & (effects != Outcome.COUNTED)] = Outcome.REPLACED
        return np.where(is_open_line, of_lines, effects), effects, baskets
