"""Mining one view for as long as one lease lasts."""

import logging
import math
import time
from concurrent.futures import Future
from functools import partial
from typing import Any

from streamarm.events.block import Block
from streamarm.log.ids import Outcomes, tally
from streamarm.log.redis_log import RedisLog
from streamarm.models.engine import Engine
from streamarm.money import mixed
from streamarm.publish.outcomes import OutcomeWriter
from streamarm.publish.publisher import Publisher
from streamarm.publish.status import add_to
from streamarm.publish.version import Version
from streamarm.roles import metrics
from streamarm.roles.miner import checkpoints
from streamarm.roles.miner.full_pass import full_pass
from streamarm.roles.miner.maintenance import Maintenance
from streamarm.roles.miner.members import Members
from streamarm.roles.miner.replay import replay
from streamarm.roles.miner.run import Run
from streamarm.roles.miner.time_warnings import TimeWarnings
from streamarm.roles.settings import Mining
from streamarm.threads import Timer, in_background
from streamarm.times import SECOND_US, now_us
from streamarm.views.dataset import ubiquitous

IDLE_SECONDS = 0.5
MAINTENANCE_SECONDS = 5
# A steady trickle is merged sooner, in steps too short to delay a version.
BUSY_MAINTENANCE_SECONDS, BUSY_EVENTS = 1, 500
# While memory is short or an erasure is under way, someone is waiting.
URGENT_MAINTENANCE_SECONDS = 0.1
MEMBERS_SHARE = 0.25
MEMBERS_SECONDS = 0.05

log = logging.getLogger(__name__)


class ViewMiner:
    """A full pass or the log's maintenance runs beside the counting; never both, so that a pass keeps its blocks."""

    def __init__(self, run: Run, mining: Mining, event_log: RedisLog) -> None:
        name, view, lease = run.name, run.view, run.lease
        self._run, self._name, self._mining, self._log, self._lease = run, name, mining, event_log, lease
        self._members = Members(lease, name, event_log)
        self._publisher = Publisher(lease, name, view.fingerprint, event_log.erasures, is_relayed=mining.is_relayed)
        self._status, self._is_status_stale = self._publisher.status, False
        self._maintenance = Maintenance(event_log, run.log_lease)
        self._new_engine = partial(Engine, view, fits=self._publisher.allowance.fits, costs=mining.costs)
        self._engine = self._new_engine(event_log.start(), self._publisher.result)
        self._outcomes = OutcomeWriter(lease, name, starts_over=self._publisher.result is None)
        self._warnings = TimeWarnings(name, view.window, self._engine.ledger.now)
        self._oldest_arrival_us: int | None = None
        self._background: Future[Any] | None = None
        self._history_timer, self._checkpoint_timer = Timer(mining.history_seconds), Timer(mining.checkpoint_seconds)
        self._full_pass_timer = Timer(mining.full_pass_seconds)
        self._maintenance_timer = Timer(min(MAINTENANCE_SECONDS, mining.checkpoint_seconds or MAINTENANCE_SECONDS))
        self._checkpointed: tuple[int, bool] | None = None
        self._confirmed: int | None = None
        self._is_turn_of_pass, self._maintained, self._remembered = False, 0, 0

    def serve(self) -> None:
        self._resume()
        has_published = False
        while not self._run.is_stopping:
            started, (end, is_urgent) = time.monotonic(), self._log.state()
            has_new_engine = self._finish_background()
            if self._hear_of_offers() or has_new_engine or end != self._engine.position or not has_published:
                self._advance(end)
                self._prepare(is_idle=False)
                self._mine_members((time.monotonic() - started) * MEMBERS_SHARE)
                has_published, not_before = True, started + self._mining.publish_seconds
            else:
                self._use_idle_time()
                not_before = 0
            is_urgent &= self._run.maintains_log
            self._do_chores(is_urgent=is_urgent)
            self._run.wait(URGENT_MAINTENANCE_SECONDS if is_urgent else self._seconds_to_rest(), not_before)
        self._checkpoint()

    def _hear_of_offers(self) -> bool:
        """Return whether a reader waits for the slides of the whole view."""
        wanted = {self._run.wanted_slides.pop() for _ in range(len(self._run.wanted_slides))}
        self._members.check_slides(wanted)
        self._run.wanted_members |= wanted - {""}
        if "" in wanted:
            self._publisher.slides.check()
        return "" in wanted

    def _seconds_to_rest(self) -> float | None:
        """None if nothing is left to do until the next event."""
        if self._members.due:
            return 0
        if self._is_status_stale or self._background or self._members.parting or self._engine.itemsets.has_work_ahead:
            return IDLE_SECONDS
        pending = {
            self._checkpoint_timer: self._checkpointed != (self._engine.position, False),
            self._history_timer: self._remembered != self._publisher.number,
            self._full_pass_timer: self._confirmed != self._engine.position,
            self._maintenance_timer: self._run.maintains_log,
        }
        seconds = min([timer.seconds_left for timer, is_pending in pending.items() if is_pending], default=math.inf)
        return None if seconds == math.inf else max(seconds, IDLE_SECONDS)

    def _resume(self) -> None:
        """Reach the last published position without publishing or counting anything again."""
        engine, has_outcomes = self._engine, self._publisher.result is not None

        def recall(block: Block, outcomes: Outcomes) -> None:
            self._warnings.follow(block, outcomes, is_news=False)
            if not has_outcomes:
                self._outcomes.add(engine.position - len(block), outcomes)

        checkpoint = None if self._publisher.predates_erasure else checkpoints.load(self._lease, self._name)
        self._status["resumed_from"] = None
        if checkpoint and engine.position <= checkpoint.position <= self._publisher.position:
            replay(engine, self._log, checkpoint.position, self._run.keep_going, recall)
            if engine.restore(checkpoint):
                self._status["resumed_from"] = checkpoint.position
                log.info("view %s: resuming from the checkpoint at event %d", self._name, checkpoint.position)
        replay(engine, self._log, self._publisher.position, self._run.keep_going, recall)

    def _advance(self, end: int) -> None:
        with metrics.UPDATE_SECONDS.labels(self._name).time():
            replay(self._engine, self._log, end, self._run.keep_going, self._observe)
            if self._run.maintains_log:
                self._maintenance.report_new_conflicts(self._engine.ledger)
            self._outcomes.write(self._engine.ledger.marks[0].position)
            if self._publisher.predates_erasure:
                self._delete_the_past()
            self._publish()

    def _delete_the_past(self) -> None:
        """What the view has stored may name erased events. The next publication replaces the rest."""
        self._members.start_over(self._engine)
        keys = [
            self._lease.keys.checkpoint(self._name),
            self._lease.keys.history(self._name),
            self._lease.keys.digests(self._name),
        ]
        self._lease.run("redis.call('UNLINK', unpack(KEYS))", keys, [])

    def _use_idle_time(self) -> None:
        if self._engine.itemsets.has_work_ahead:
            self._prepare(is_idle=True)
        self._mine_members(MEMBERS_SECONDS)
        if self._is_status_stale and not self._members.due:
            self._publish()

    def _prepare(self, *, is_idle: bool) -> None:
        self._engine.prepare(is_idle=is_idle)
        self._is_status_stale = True

    def _mine_members(self, seconds: float) -> None:
        had_any_due = bool(self._members.due)
        wanted = {self._run.wanted_members.pop() for _ in range(len(self._run.wanted_members))}
        self._members.publish(self._engine, wanted, seconds)
        if self._members.let_go() or (had_any_due and not self._members.due):
            # This tells the members' readers that all of them are as far as the view.
            self._publish()

    def _observe(self, block: Block, outcomes: Outcomes) -> None:
        add_to(self._status["outcomes"], tally(outcomes))
        self._outcomes.add(self._engine.position - len(block), outcomes)
        self._warnings.follow(block, outcomes, is_news=True)
        self._oldest_arrival_us = self._oldest_arrival_us or int(block.arrivals_us[0])

    def _publish(self) -> None:
        engine, before = self._engine, self._publisher.version
        version = Version.of(engine, engine.result(), self._publisher.number + 1, self._log.id, self._name)
        if self._members.take_note(engine):
            self._publisher.allowance.review()
        self._status["in_nearly_every_basket"] = ubiquitous(engine.dataset())
        self._status["candidates"] = engine.itemsets.states()._asdict()
        add_to(self._status["work"], engine.itemsets.work)
        engine.itemsets.work.clear()
        self._publisher.publish(version, engine, members_due=len(self._members.due))
        self._is_status_stale = False
        if self._oldest_arrival_us:
            metrics.LATENCY_SECONDS.labels(self._name).observe(max(now_us() - self._oldest_arrival_us, 0) / SECOND_US)
            self._oldest_arrival_us = None
        result, was_limited = version.result, bool(before and before.result.limited)
        if result.limited and not was_limited:
            message = "view %s: over budget or over its share of Redis, so limited to %s items and a count of %d"
            log.warning(message, self._name, result.max_length, result.min_count)
        elif was_limited and not result.limited:
            log.info("view %s: within budget again", self._name)
        currencies = result.rules.sets.currencies
        if len(currencies) > 1 and not (before and len(before.result.rules.sets.currencies) > 1):
            log.error("view %s: there is no revenue, as %s", self._name, mixed(currencies))

    def _do_chores(self, *, is_urgent: bool) -> None:
        position = self._engine.position
        self._warnings.warn_of_late_events()
        if self._checkpoint_timer.restart_if_due():
            self._checkpoint()
        if self._remembered != self._publisher.number and self._history_timer.restart_if_due():
            self._publisher.remember()
            self._remembered = self._publisher.number
        if self._background:
            return
        # When both are due they take turns, so that neither starves the other.
        is_pass_due = position != self._confirmed and self._full_pass_timer.is_due
        # Between the two rounds of a trim, a pass would read what is about to go while the log grows further.
        is_pass_due &= not (self._run.maintains_log and self._maintenance.has_just_announced)
        sooner: float | None = BUSY_MAINTENANCE_SECONDS if position - self._maintained >= BUSY_EVENTS else None
        sooner = URGENT_MAINTENANCE_SECONDS if is_urgent else sooner
        if not (is_pass_due and self._is_turn_of_pass) and self._maintenance_timer.restart_if_due(sooner):
            self._is_turn_of_pass, self._maintained = True, position
            self._maintenance.follow_the_start(self._engine.ledger)
            self._background = self._maintenance.start(self._engine.ledger) if self._run.maintains_log else None
        elif is_pass_due and self._run.turns.full_passes.acquire(blocking=False):
            self._full_pass_timer.restart_if_due()
            self._confirmed, self._is_turn_of_pass = position, False
            self._start_full_pass()

    def _start_full_pass(self) -> None:
        engine, algorithm, turns = self._engine, self._mining.full_pass_algorithm, self._run.turns.full_passes
        try:
            confirm = partial(full_pass, self._log, self._new_engine, engine.position, engine.result(), algorithm)
            self._background = in_background(partial(confirm, self._run.check))
        except BaseException:
            turns.release()
            raise
        self._background.add_done_callback(lambda _: turns.release())

    def _checkpoint(self) -> None:
        state = self._engine.position, self._engine.itemsets.has_work_ahead
        if self._checkpointed != state:
            checkpoints.save(self._lease, self._name, self._engine.checkpoint())
            self._checkpointed = state

    def _finish_background(self) -> bool:
        """Let a finished full pass's engine take over. Return whether one has."""
        if not (self._background and self._background.done()):
            return False
        finished, self._background = self._background.result(), None
        if finished is None:
            return False
        report, fresh = finished
        replay(fresh, self._log, self._engine.position, self._run.keep_going)
        if not report["mismatches"]:
            fresh.take_over_from(self._engine)
        self._engine, self._status["last_full_pass"] = fresh, report
        self._status["full_passes"] += 1
        self._status["mismatches"] += (wrong := report["mismatches"])
        if wrong:
            log.error("view %s: a full pass found %d wrong itemsets and has repaired them", self._name, wrong)
            self._checkpointed = None
            self._checkpoint()
        return True
