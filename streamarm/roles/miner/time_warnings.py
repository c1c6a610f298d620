"""Log lines about times that look wrong: baskets that come too late, and one that throws the window forward."""

import logging
import math
import shlex
import time
from typing import Any

import numpy as np

from streamarm.arrays import Int64s
from streamarm.events.block import Block
from streamarm.log.ids import Outcome, Outcomes
from streamarm.log.ledger import Mark
from streamarm.times import DAY_US, NO_TIME, Span, timestamp

WARNING_SECONDS = 60
# A shop may close for some days. A mistyped month or year is further off.
LEAST_JUMP_US = 7 * DAY_US

log = logging.getLogger(__name__)


class TimeWarnings:
    def __init__(self, view: str, window: Span, start: Mark) -> None:
        self._view, self._window = view, window
        self._newest_us, self._arrival_us, self._newest = start.newest_us, start.arrival_us, "an earlier event"
        self._late, self._late_example = 0, ""
        self._warned = {"late": -math.inf, "jump": -math.inf}

    def follow(self, block: Block, outcomes: Outcomes, *, is_news: bool) -> None:
        """Events that an earlier miner has seen are no news."""
        if is_news and len(late := np.flatnonzero(outcomes == Outcome.LATE)):
            self._late, self._late_example = self._late + len(late), _described(block, late[-1])
        times = np.where((outcomes == Outcome.COUNTED) | (outcomes == Outcome.FILTERED), block.event_times_us, NO_TIME)
        if self._window.unit == "time" and times.max() > self._newest_us:
            if is_news:
                self._warn_of_a_jump(block, times)
            self._newest_us, self._newest = int(times.max()), _described(block, times.argmax())
        self._arrival_us = max(self._arrival_us, int(block.arrivals_us.max()))

    def warn_of_late_events(self) -> None:
        if self._late and self._may_warn("late"):
            edge = f", which ends with {self._newest}" if self._window.unit == "time" else ""
            message = "view %s: %d late, so not counted, such as %s: outside the window of %s%s"
            log.warning(message, self._view, self._late, self._late_example, self._window, edge)
            self._late = 0

    def _warn_of_a_jump(self, block: Block, times: Int64s) -> None:
        """Time that has really passed is no jump."""
        before = np.maximum.accumulate(np.append(self._newest_us, times[:-1]))
        passed = np.diff(np.maximum.accumulate(np.append(self._arrival_us, block.arrivals_us)))
        jumps = np.where(before == NO_TIME, 0, times - before - passed)
        if jumps.max() > max(self._window.size // 2, LEAST_JUMP_US) and self._may_warn("jump"):
            event = int(jumps.argmax())
            selection = ["--id", name] if (name := _id_of(block, event)) else ["--from", timestamp(int(times[event]))]
            log.warning(
                "view %s: %s moved the window forward by %d days; if its time is wrong, run: streamarm erase %s",
                self._view,
                _described(block, event),
                (times[event] - before[event]) // DAY_US,
                shlex.join(selection),
            )

    def _may_warn(self, kind: str) -> bool:
        if is_due := time.monotonic() - self._warned[kind] > WARNING_SECONDS:
            self._warned[kind] = time.monotonic()
        return is_due


def _id_of(block: Block, event: Any) -> str | None:
    """Only one that a till gave, and that cannot forge a line of the log."""
    name = block.ids[event] if block.ids else None
    return name if name and name.isprintable() else None


def _described(block: Block, event: Any) -> str:
    called = f"the event {name!r}" if (name := _id_of(block, event)) else "an event"
    return f"{called} of {timestamp(int(block.event_times_us[event]))}"
