"""The log's own chores: trimming, compaction, the end of an erasure, and the letters about conflicts.

They need a ledger, and a second one would double the cost of ids. So one view of each process offers its own, and
the one that gets the log's lease does the work.
"""

import logging
import math
import time
from bisect import bisect_left
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import numpy as np

from streamarm.events.exporting import events_of
from streamarm.log import dead_letters
from streamarm.log.compaction import Compactor
from streamarm.log.dead_letters import ADD_DEAD_LETTERS, DeadLetter
from streamarm.log.ledger import EVENTS_BETWEEN_MARKS, Ledger, LogStart
from streamarm.log.redis_log import RedisLog
from streamarm.log.retention import horizon
from streamarm.publish.definitions import Definitions
from streamarm.store.lease import Lease, LeaseLost
from streamarm.store.rewriting import rewrite_file
from streamarm.threads import in_background
from streamarm.times import timestamp

# When memory is short, the grace shrinks until Redis uses about this share.
MEMORY_SHARE_AFTER_TRIMMING = 0.5
WARNING_SECONDS = 60

log = logging.getLogger(__name__)

_CONFLICT = "conflict: an earlier event has the same id and version but other content"
_REPORT = f"""
{ADD_DEAD_LETTERS}
if tonumber(redis.call('HGET', leased, 'conflicts_to') or 0) >= tonumber(ARGV[1]) then return end
redis.call('HSET', leased, 'conflicts_to', ARGV[1])
add_dead_letters(KEYS[1], ARGV[2])
"""
_ERASED = "redis.call('HDEL', leased, 'erasing'); redis.call('HSET', leased, 'erasures_done', erasures)"


class Maintenance:
    def __init__(self, event_log: RedisLog, lease: Lease) -> None:
        self._log, self._has_removed_erased, self._warned = event_log, False, -math.inf
        self._lease = lease
        self._compactor = Compactor(event_log, self._lease)
        self._last_conflict = -1
        # A trim takes two rounds: one announces it, and the next drops the events.
        self.has_just_announced = False

    def report_new_conflicts(self, ledger: Ledger) -> None:
        if ledger.conflicts and ledger.conflicts[-1] > self._last_conflict:
            self._last_conflict = ledger.conflicts[-1]
            if self._lease.acquire():
                with suppress(LeaseLost):
                    self._report_conflicts(ledger)

    def follow_the_start(self, ledger: Ledger) -> None:
        if int(self._log.field("start")) > ledger.marks[0].position:
            ledger.forget_before(self._log.start().mark)

    def start(self, ledger: Ledger) -> Future[None] | None:
        """A round in the background, if the lease is ours."""
        self.has_just_announced = False
        with suppress(LeaseLost):
            if self._lease.acquire():
                self._report_conflicts(ledger)
                return in_background(partial(self._tidy, self._trim_plan(ledger), ledger.now.position))
        return None

    def _trim_plan(self, ledger: Ledger) -> LogStart | None:
        """Where the log can start now. That was announced in an earlier round, and every view has heard of it."""
        if len(ledger.marks) < 2:
            return None
        reached = min(self._of_each_view("position"))
        newest: Any = self._log.client.zrange(self._log.keys.horizons, -1, -1, withscores=True)
        position, announced_at = map(int, newest[0]) if newest else (0, 0)
        if position <= ledger.marks[0].position:
            self._announce_horizon(ledger, reached)
        elif announced_at <= min(reached, ledger.now.position):
            return ledger.start_at(next(mark for mark in ledger.marks if mark.position == position))
        return None

    def _announce_horizon(self, ledger: Ledger, reached: int) -> None:
        """A view's checkpoint needs the window that it was taken of, but gives way to a lack of memory."""
        first, to_free = ledger.marks[0].position, self._events_to_free()
        reached = reached if to_free else min(self._of_each_view("checkpoint_position"))
        marks = [mark for mark in ledger.marks if mark.position <= reached] or ledger.marks[:1]
        spans = self._log.spans()
        due, forced = (horizon(marks, marks[-1], spans, grace_from) for grace_from in (0, first + to_free))
        if forced.position > first:
            self._compactor.forget_before(forced.position, spans, forced.position - due.position)
            self.has_just_announced = True
        if forced != due and time.monotonic() - self._warned > WARNING_SECONDS:
            self._warned = time.monotonic()
            log.warning(
                "Redis is short of memory, so the 7 days of grace shrink: events that no window needs, and their ids, "
                "are dropped if they arrived by %s; raise maxmemory to keep them",
                timestamp(forced.arrival_us),
            )

    def _events_to_free(self) -> int:
        client, (start, end, is_short) = self._log.client, self._log.fields("start", "end", "short_of_memory")
        if not is_short:
            return 0
        memory = client.info("memory")
        excess = memory["used_memory"] - MEMORY_SHARE_AFTER_TRIMMING * (
            memory["maxmemory"] or memory["total_system_memory"]
        )
        if excess <= 0:
            self._compactor.run("redis.call('HDEL', leased, 'short_of_memory')", [], [])
            return 0
        stored_bytes = client.memory_usage(self._log.keys.blocks, samples=0) or 1
        return int(EVENTS_BETWEEN_MARKS + excess / stored_bytes * (int(end) - int(start)))

    def _tidy(self, log_start: LogStart | None, position: int) -> None:
        with suppress(LeaseLost):
            if log_start:
                self._compactor.drop_before(log_start)
            self._compactor.merge_before(position)
            dead_letters.drop_old(self._log.client, self._log.keys)
            if self._log.field("erasing"):
                self._finish_erasure()

    def _finish_erasure(self) -> None:
        """Each step can be repeated, and the last one says that all are done."""
        if not self._has_removed_erased:
            self._compactor.remove_erased()
            self._has_removed_erased = True
        for view, (erasures, is_mined) in self._views("erasures").items():
            if erasures != self._log.erasures and not is_mined:
                Definitions(self._log.client, self._log.keys).clear(view)
        if all(each == self._log.erasures for each, _ in self._views("erasures").values()) and rewrite_file(
            self._log.client
        ):
            self._compactor.run(_ERASED, [], [])
            log.info("the erasure is complete")

    def _of_each_view(self, name: str) -> list[int]:
        """A view that has failed starts from the log's start, wherever that is by then. So nothing waits for it."""
        return [value for value, is_mined in self._views(name).values() if is_mined] or [0]

    def _views(self, name: str) -> dict[str, tuple[int, bool]]:
        """For each view, one of its numbers, and whether it is defined and has not failed."""
        client, keys = self._log.client, self._log.keys
        known: Any = client.smembers(keys.views)
        views = list(map(bytes.decode, known))
        with client.pipeline(transaction=False) as pipeline:
            for view in views:
                pipeline.hmget(keys.view(view), [name, "defined", "failure"])
            found = zip(views, pipeline.execute(), strict=True)
        return {view: (int(value or 0), bool(defined and not failure)) for view, (value, defined, failure) in found}

    def _report_conflicts(self, ledger: Ledger) -> None:
        done = max(int(self._log.field("conflicts_to") or 0), ledger.marks[0].position)
        if not (due := [position for position in ledger.conflicts if position >= done]):
            return
        letters, first = list[DeadLetter](), due[0]
        for block in self._log.blocks(first, due[-1] + 1):
            inside = due[bisect_left(due, first) : bisect_left(due, first + len(block))]
            events = events_of(block.take(np.array(inside, np.int64) - first))
            letters += (DeadLetter("miner", _CONFLICT, msgspec.json.encode(event)) for event in events)
            first += len(block)
        self._compactor.run(_REPORT, [self._log.keys.dead_letters], [first, dead_letters.packed(letters)])
        log.warning("%d events reuse an id with other content; see the dead letters", len(letters))
