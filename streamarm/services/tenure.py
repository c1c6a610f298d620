"""Mining one view for as long as one lease lasts."""

import logging
import threading
import time
from collections import deque
from concurrent.futures import Future
from functools import partial

import numpy as np

from streamarm.formats.blocks import event_json
from streamarm.formats.events import now_us
from streamarm.formats.versions import Version
from streamarm.services import metrics
from streamarm.services.full_pass import full_pass
from streamarm.services.members import Members
from streamarm.services.replay import replay
from streamarm.services.settings import DEFAULT_VIEW, Mining
from streamarm.store import checkpoints
from streamarm.store.dead_letters import MAX_LETTERS, DeadLetter
from streamarm.store.doorbell import Doorbell
from streamarm.store.lease import Lease
from streamarm.store.log import Log
from streamarm.store.publishing import Publisher, snapshot_spacing
from streamarm.store.status import FullPass, add_to
from streamarm.store.upkeep import Upkeep
from streamarm.stream.block import Block
from streamarm.stream.engine import Engine
from streamarm.stream.ground import ubiquitous
from streamarm.stream.ids import Outcome, Outcomes, tally
from streamarm.stream.retention import horizons
from streamarm.stream.span import SECOND_US
from streamarm.threads import Timer, in_background

IDLE_SECONDS = 0.5
UPKEEP_SECONDS = 5
# A steady trickle is merged sooner, in steps too short to delay a version.
BUSY_UPKEEP_SECONDS, BUSY_EVENTS = 1, 500
MEMBERS_SHARE = 0.25
MEMBERS_SECONDS = 0.05

log = logging.getLogger(__name__)


class Tenure:
    """A full pass or the log's upkeep runs beside the live counting; never both, so that a pass keeps its blocks."""

    def __init__(self, mining: Mining, event_log: Log, lease: Lease, stopping: threading.Event) -> None:
        self._mining, self._log, self._stopping, self._name = mining, event_log, stopping, lease.view
        view = mining.views[lease.view]
        spacing = snapshot_spacing(lease, len(mining.views))
        self._lease, self._members = lease, Members(lease, event_log.id, spacing)
        self._publisher = Publisher(lease, lease.view, view.fingerprint, spacing, is_relayed=mining.is_relayed)
        self._status = self._publisher.status
        self._upkeep = Upkeep(event_log, lease)
        self._engine = Engine(view, event_log.origin(), self._publisher.result)
        self._oldest_arrival_us: int | None = None
        self._history_timer = Timer(mining.history_seconds)
        self._conflicts: deque[DeadLetter] = deque(maxlen=MAX_LETTERS)
        self._background: Future[tuple[FullPass, Engine] | None] | None = None
        self._checkpoint_timer = Timer(mining.checkpoint_seconds)
        self._full_pass_timer = Timer(mining.full_pass_seconds)
        self._upkeep_timer = Timer(min(UPKEEP_SECONDS, mining.checkpoint_seconds or UPKEEP_SECONDS))
        self._checkpointed: tuple[int, bool] | None = None
        self._confirmed: int | None = None
        self._has_tidied, self._tidied = False, 0

    def serve(self, doorbell: Doorbell) -> None:
        self._resume()
        is_due = True
        while not self._stopping.is_set():
            started, end = time.monotonic(), self._log.end()
            is_due |= self._finish_background() or end != self._engine.position
            if is_due:
                with metrics.UPDATE_SECONDS.labels(self._name).time():
                    replay(self._engine, self._log, end, self._stopping, self._observe)
                    self._publish()
            if is_due or self._engine.has_work_ahead:
                self._engine.prepare(is_idle=not is_due)
            had_members_due = bool(self._members.due)
            if had_members_due or doorbell.wanted_members:
                # While events keep coming, the members get a share of the time; otherwise all of it.
                seconds = (time.monotonic() - started) * MEMBERS_SHARE if is_due else MEMBERS_SECONDS
                self._members.publish(self._engine, doorbell.wanted_members, seconds)
                doorbell.wanted_members.clear()
            if (self._engine.work and not is_due) or (had_members_due and not self._members.due):
                self._publish()
            self._do_chores()
            idle_seconds = 0 if self._members.due else IDLE_SECONDS
            doorbell.wait(idle_seconds, not_before=started + self._mining.publish_seconds if is_due else 0)
            is_due = False
        self._checkpoint()

    def _resume(self) -> None:
        """Reach the last published position without publishing or counting anything again."""
        engine, checkpoint = self._engine, checkpoints.load(self._lease)
        self._status.resumed_from = None
        if checkpoint and engine.position <= checkpoint.position <= self._publisher.position:
            replay(engine, self._log, checkpoint.position, self._stopping)
            if engine.restore(checkpoint):
                self._status.resumed_from = checkpoint.position
                log.info("view %s: resuming from the checkpoint at event %d", self._name, checkpoint.position)
        replay(engine, self._log, self._publisher.position, self._stopping)

    def _observe(self, block: Block, outcomes: Outcomes) -> None:
        add_to(self._status.outcomes, tally(outcomes))
        self._oldest_arrival_us = self._oldest_arrival_us or int(block.arrivals_us[0])
        if self._name == DEFAULT_VIEW:
            for event in np.flatnonzero(outcomes == Outcome.CONFLICT)[-MAX_LETTERS:].tolist():
                error = "conflict: an earlier event has the same id and version but other items"
                self._conflicts.append(DeadLetter("miner", error, event_json(block, event)))

    def _publish(self) -> None:
        engine, before = self._engine, self._publisher.version
        version = Version.of(engine, engine.result(), self._publisher.number + 1, self._log.id, self._name)
        self._members.take_note(engine)
        self._status.in_nearly_every_basket = ubiquitous(engine.ground())
        self._status.candidates = engine.states()._asdict()
        add_to(self._status.work, engine.work)
        engine.work.clear()
        self._publisher.publish(version, engine.position, list(self._conflicts), members_due=len(self._members.due))
        if self._oldest_arrival_us:
            metrics.LATENCY_SECONDS.labels(self._name).observe(max(now_us() - self._oldest_arrival_us, 0) / SECOND_US)
            self._oldest_arrival_us = None
        if self._conflicts:
            log.warning("%d events reuse an id with other items; see the dead letters", len(self._conflicts))
            self._conflicts.clear()
        result = version.result
        if result.limited and not (before and before.result.limited):
            message = "view %s: over budget, so limited to itemsets of up to %s items and a count of %d"
            log.warning(message, self._name, result.max_length, result.min_count)
        elif before and before.result.limited and not result.limited:
            log.info("view %s: within budget again", self._name)

    def _do_chores(self) -> None:
        position = self._engine.position
        if self._checkpoint_timer.rings():
            self._checkpoint()
        if self._history_timer.rings():
            self._publisher.remember()
        if self._background:
            return
        # When both are due they take turns, so that neither starves the other.
        is_pass_due = position != self._confirmed and self._full_pass_timer.is_due
        sooner = BUSY_UPKEEP_SECONDS if position - self._tidied >= BUSY_EVENTS else None
        if not (is_pass_due and self._has_tidied) and self._upkeep_timer.rings(sooner):
            self._has_tidied, self._tidied = True, position
            self._start_upkeep()
        elif is_pass_due and self._full_pass_timer.rings():
            self._confirmed, self._has_tidied = position, False
            view, algorithm = self._engine.view, self._mining.full_pass_algorithm
            job = partial(full_pass, self._log, view, position, self._engine.result(), algorithm, self._stopping)
            self._background = in_background(job)

    def _checkpoint(self) -> None:
        state = self._engine.position, self._engine.has_work_ahead
        if self._checkpointed != state:
            checkpoints.save(self._lease, self._engine.checkpoint(), self._engine.position)
            self._checkpointed = state

    def _start_upkeep(self) -> None:
        ledger = self._engine.ledger
        if self._name != DEFAULT_VIEW:
            if int(self._log.field("start")) > ledger.marks[0].position:
                ledger.forget_before(self._log.origin().mark)
            return
        resumable = checkpoints.oldest(self._lease, self._mining.views)
        marks = [mark for mark in ledger.marks if mark.position <= resumable] or ledger.marks[:1]
        spans = self._log.spans()
        items, ids = horizons(marks, marks[-1], spans)
        origin = ledger.origin_at(ids) if ids.position > marks[0].position else None
        ledger.forget_before(ids)
        self._background = in_background(partial(self._upkeep.tidy, spans, origin, items.position, ledger.now.position))

    def _finish_background(self) -> bool:
        """Let a finished full pass's engine take over. Return whether there is something to publish."""
        if not (self._background and self._background.done()):
            return False
        finished, self._background = self._background.result(), None
        if finished is None:
            return False
        report, fresh = finished
        replay(fresh, self._log, self._engine.position, self._stopping)
        self._engine = fresh
        self._status.last_full_pass = report
        self._status.full_passes += 1
        self._status.mismatches += report.mismatches
        if report.mismatches:
            log.error(
                "view %s: a full pass found %d wrong itemsets and has repaired them", self._name, report.mismatches
            )
            self._checkpointed = None
            self._checkpoint()
        return True
