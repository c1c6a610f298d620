"""Gives each event its outcome, place and time. These follow from the log's order alone, so a replay agrees."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamarm.arrays import Int64s, SlidingArray
from streamarm.events.block import Block
from streamarm.log.digests import digests_of
from streamarm.log.ids import NO_BASKET, VOID_DIGEST, IdMemory, Outcome, Outcomes, Said
from streamarm.times import NO_TIME

EVENTS_BETWEEN_MARKS = 1024
CONFLICTS_KEPT = 10_000
LINE_DIGEST = 1


class Mark(NamedTuple):
    """The ledger after `position` events, of which `places` were new baskets."""

    position: int = 0
    places: int = 0
    newest_us: int = NO_TIME
    arrival_us: int = 0


@dataclass(frozen=True)
class LogStart:
    """Where a log starts, and what a replay must know of the events that were trimmed before it.

    `orphans` are the positions of later repeats, edits and voids of those events. They start no basket.
    """

    mark: Mark = field(default_factory=Mark)
    orphans: Int64s = field(default_factory=lambda: np.empty(0, np.int64))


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
        self.forgotten_before, self._orphans = start.mark.position, start.orphans

    def enter(self, block: Block) -> Entries:
        before, end = self.now, self.now.position + len(block)
        if block.forgotten_before:
            self.forgotten_before = max(self.forgotten_before, block.forgotten_before)
        outcomes, effects, basket_positions = self._resolve(block)
        outcomes[block.erased] = effects[block.erased] = Outcome.ERASED
        self.conflicts.extend((before.position + np.flatnonzero(outcomes == Outcome.CONFLICT)).tolist())

        is_new, times = effects == Outcome.COUNTED, block.event_times_us
        newest = np.maximum(np.maximum.accumulate(np.where(is_new, times, NO_TIME)), before.newest_us)
        arrivals = np.maximum(np.maximum.accumulate(block.arrivals_us), before.arrival_us)
        places = before.places + is_new.cumsum()

        def mark(position: int) -> Mark:
            last = position - before.position - 1
            return Mark(position, int(places[last]), int(newest[last]), int(arrivals[last]))

        self.now = mark(end)
        self.marks += map(mark, range(self.marks[-1].position + EVENTS_BETWEEN_MARKS, end + 1, EVENTS_BETWEEN_MARKS))
        if self._times is not None:
            self._times.extend(times, len(block))
            rows = basket_positions - self._times.first
            times = np.where(rows >= 0, self._times.values.take(rows, mode="clip"), NO_TIME)
        return Entries(outcomes, effects, basket_positions, places, times, newest)

    def start_at(self, mark: Mark) -> LogStart:
        yet_to_come = self._orphans[self._orphans >= self.now.position]
        return LogStart(mark, np.concatenate((self._ids.about_baskets_before(mark.position), yet_to_come)))

    def forget_before(self, mark: Mark) -> None:
        if self.marks[0].position < mark.position <= self.now.position:
            self.marks = [mark, *(later for later in self.marks if later.position > mark.position)]
            self.forgotten_before = max(self.forgotten_before, mark.position)
            self._ids.forget_before(mark.position)
            self._line_ids.forget_before(mark.position)
            if self._times is not None:
                self._times.forget_before(mark.position)

    def _resolve(self, block: Block) -> tuple[Outcomes, Outcomes, Int64s]:
        first, total = self.now.position, len(block)
        own = np.arange(first, first + total)
        if not (block.ids and block.lines):
            self._line_ids.skip(total)
        if not block.ids:
            self._ids.skip(total)
            return np.zeros(total, np.uint8), np.zeros(total, np.uint8), own
        own[self._orphans[slice(*self._orphans.searchsorted((first, first + total)))] - first] = NO_BASKET
        digests, is_line = digests_of(block), block.is_line
        # What a line says is about that line. To their basket all lines are alike, and each but the first is an edit.
        of_baskets = (
            np.where(is_line, 0, block.versions),
            np.where(is_line, LINE_DIGEST, np.where(block.voids, VOID_DIGEST, digests)),
        )
        effects, baskets = self._ids.resolve(
            block.ids, Said(*of_baskets, np.where(is_line, NO_TIME, block.times_us), own), first, self.forgotten_before
        )
        if not block.lines:
            return effects.copy(), effects, baskets
        is_open_line = is_line & ~np.isin(effects, (Outcome.VOIDED, Outcome.CONFLICT)) & (baskets != NO_BASKET)
        columns = zip(baskets.tolist(), block.lines, is_open_line.tolist(), strict=True)
        names = [f"{basket}:{line}" if is_open else None for basket, line, is_open in columns]
        digests[block.voids] = VOID_DIGEST
        of_lines, _ = self._line_ids.resolve(names, Said(block.versions, digests, block.times_us, own), first, 0)
        effects[is_open_line & (effects != Outcome.COUNTED)] = Outcome.REPLACED
        return np.where(is_open_line, of_lines, effects), effects, baskets
