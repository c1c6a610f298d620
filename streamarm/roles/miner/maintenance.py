"""The log's own chores: trimming, compaction and the letters about conflicts.

They need a ledger, and a second one would double the cost of ids. So every view's miner offers its own, and the one
that gets the log's lease does the work.
"""

import logging
from bisect import bisect_left
from collections.abc import Collection
from concurrent.futures import Future
from functools import partial

from streamarm.events.building import event_json
from streamarm.log import dead_letters
from streamarm.log.compaction import Compactor
from streamarm.log.dead_letters import ADD_DEAD_LETTERS, DeadLetter
from streamarm.log.ledger import Ledger
from streamarm.log.redis_log import RedisLog
from streamarm.log.retention import horizons
from streamarm.roles.miner import checkpoints
from streamarm.store.lease import Lease
from streamarm.threads import in_background

log = logging.getLogger(__name__)

_CONFLICT = "conflict: an earlier event has the same id and version but other items"
_REPORT = f"""
{ADD_DEAD_LETTERS}
if tonumber(redis.call('HGET', leased, 'conflicts_to') or 0) >= tonumber(ARGV[1]) then return end
redis.call('HSET', leased, 'conflicts_to', ARGV[1])
add_dead_letters(KEYS[1], ARGV[2])
"""


class Maintenance:
    def __init__(self, event_log: RedisLog, token: str, views: Collection[str]) -> None:
        self._log, self._views = event_log, views
        self._lease = Lease(event_log.client, event_log.keys, event_log.keys.log, token)
        self._compactor = Compactor(event_log, self._lease)
        self._last_conflict = -1

    def report_new_conflicts(self, ledger: Ledger) -> None:
        if ledger.conflicts and ledger.conflicts[-1] > self._last_conflict:
            self._last_conflict = ledger.conflicts[-1]
            if self._lease.acquire():
                self._report_conflicts(ledger)

    def start(self, ledger: Ledger) -> Future[None] | None:
        """A round of compaction in the background, if the lease is ours. Either way, the ledger follows the log."""
        if int(self._log.field("start")) > ledger.marks[0].position:
            ledger.forget_before(self._log.start().mark)
        if not self._lease.acquire():
            return None
        self._report_conflicts(ledger)
        resumable = checkpoints.oldest(self._lease, self._views)
        marks = [mark for mark in ledger.marks if mark.position <= resumable] or ledger.marks[:1]
        spans = self._log.spans()
        items, ids = horizons(marks, marks[-1], spans)
        log_start = ledger.start_at(ids) if ids.position > marks[0].position else None
        ledger.forget_before(ids)
        return in_background(partial(self._compactor.tidy, spans, log_start, items.position, ledger.now.position))

    def _report_conflicts(self, ledger: Ledger) -> None:
        done = max(int(self._log.field("conflicts_to") or 0), ledger.marks[0].position)
        if not (due := [position for position in ledger.conflicts if position >= done]):
            return
        letters, first = list[DeadLetter](), due[0]
        for block in self._log.blocks(first, due[-1] + 1):
            inside = due[bisect_left(due, first) : bisect_left(due, first + len(block))]
            letters += (DeadLetter("miner", _CONFLICT, event_json(block, position - first)) for position in inside)
            first += len(block)
        self._lease.run(_REPORT, [self._log.keys.dead_letters], [first, dead_letters.packed(letters)])
        log.warning("%d events reuse an id with other items; see the dead letters", len(letters))
