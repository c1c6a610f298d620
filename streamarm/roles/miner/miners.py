"""The miner role: hold a fair share of the views' leases, stand by for the rest, and keep a view's trouble its own."""

import logging
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import redis

from streamarm.errors import StreamarmError
from streamarm.log.interface import EventsErased, LogChanged
from streamarm.log.redis_log import RedisLog
from streamarm.money import Costs
from streamarm.roles.logs import OutageLog
from streamarm.roles.miner.defined_views import DefinedViews
from streamarm.roles.miner.notifications import Notifications
from streamarm.roles.miner.roster import Census, report
from streamarm.roles.miner.run import Run, Stopped, Turns
from streamarm.roles.miner.view_miner import ViewMiner
from streamarm.roles.settings import Mining
from streamarm.store.connection import Store
from streamarm.store.lease import LEASE_SECONDS, Lease, LeaseLost
from streamarm.threads import in_background
from streamarm.views.spec import ViewSpec

ROUND_SECONDS = 1
LONGEST_RETRY_SECONDS = 300
# Each failure doubles this, so that a view that is merely slow gets through in the end.
STUCK_SECONDS = 120

log = logging.getLogger(__name__)

_FAIL = """
redis.call('HSET', leased, 'failure', ARGV[1])
redis.call('HINCRBY', leased, 'failures', 1)
redis.call('HDEL', leased, 'holder')
redis.call('PUBLISH', KEYS[1], ARGV[2])
"""


class _Failures(NamedTuple):
    total: int = 0
    retry_at: float = 0


class Miners:
    """`has_tried` is set once each view has been taken or found taken."""

    def __init__(self, store: Store, mining: Mining) -> None:
        self._store, self._mining, self._process = store, mining, uuid.uuid4().hex
        self._defined = DefinedViews(mining)
        self._runs: dict[str, Run] = {}
        self._threads: dict[str, Future[None]] = {}
        self._failures: dict[tuple[str, str], _Failures] = {}
        self._census: Census | None = None
        self._turns, self._outages = Turns(), OutageLog(log, "the miner starts over: %s")
        self._is_stopping, self._has_changed, self.has_tried = False, threading.Event(), threading.Event()

    def held(self) -> list[str]:
        return [name for name, run in list(self._runs.items()) if not run.is_stopping]

    def holds(self, view: str) -> bool:
        return bool((run := self._runs.get(view)) and not run.is_stopping)

    def reconfigure(self, views: Mapping[str, ViewSpec], costs: Costs) -> None:
        self._defined.own = views
        if costs != self._mining.costs:
            # Margins are worked out as baskets enter a window, so each view reads its own again.
            self._mining = replace(self._mining, costs=costs)
            for run in list(self._runs.values()):
                run.stop()
        self._has_changed.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._has_changed.set()

    def run(self) -> None:
        keys, has_ended = self._store.keys, threading.Event()
        with self._store.client() as client:
            notifications = Notifications(client, keys, self._process, self._runs, self._has_changed.set)
            in_background(partial(notifications.listen, has_ended))
            notifications.is_subscribed.wait(LEASE_SECONDS)
            try:
                while not self._is_stopping:
                    self._has_changed.clear()
                    try:
                        if notifications.is_subscribed.is_set():
                            self._round(client)
                    except (redis.RedisError, LogChanged) as error:
                        self._outages.report(error)
                    self.has_tried.set()
                    time.sleep(0.02)
                    self._has_changed.wait(ROUND_SECONDS)
            finally:
                self.has_tried.set()
                for run in self._runs.values():
                    run.stop()
                wait(self._threads.values())
                has_ended.set()
            with suppress(redis.RedisError):
                client.zrem(keys.miners, self._process)

    def _round(self, client: redis.Redis) -> None:
        keys = self._store.keys
        for name in [name for name, thread in self._threads.items() if thread.done()]:
            del self._runs[name], self._threads[name]
        census = report(client, keys, self._process)
        if self._defined.refresh(client, keys, census.revision):
            census = report(client, keys, self._process)
        before, self._census = self._census or census, census
        if census.news[0] != before.news[0]:
            # What made a view fail may have been erased.
            self._failures.clear()
        views = self._defined.views
        share = -(-len(views) // census.miners)
        for number, (name, run) in enumerate(self._runs.items()):
            if name not in census.ours or number >= share:
                run.stop()
            elif (census.news, census.revision[0]) != (before.news, before.revision[0]):
                run.wake()
            self._give_up_if_stuck(run)
        deadline = time.monotonic() + ROUND_SECONDS
        for name in views:
            is_resting = self._failures.get((name, views[name].fingerprint), _Failures()).retry_at > time.monotonic()
            if name in census.free or name in census.ours:
                if name not in self._runs and len(self._runs) < share and not is_resting:
                    self._take(client, name)
            elif not self.has_tried.is_set():
                log.info("view %s: another miner holds it; standing by", name)
            if time.monotonic() > deadline:
                self._has_changed.set()
                break
        self._choose_a_maintainer()

    def _take(self, client: redis.Redis, name: str) -> None:
        keys, view = self._store.keys, self._defined.views[name]
        if (lease := Lease(client, keys, keys.view(name), self._process)).acquire(view.fingerprint):
            log.info("view %s: mining, in epoch %d", name, lease.epoch)
            run = Run(name, view, lease, self._turns)
            try:
                self._threads[name] = in_background(partial(self._mine, run))
            except RuntimeError as error:
                self._fail(run, f"cannot start its thread: {error}")
                return
            self._runs[name] = run
            self._threads[name].add_done_callback(lambda _: self._has_changed.set())

    def _choose_a_maintainer(self) -> None:
        """One view of each process asks for the log's lease."""
        running = [run for run in self._runs.values() if not run.is_stopping]
        if running and not any(run.maintains_log for run in running):
            running[0].maintains_log = True
            running[0].wake()

    def _mine(self, run: Run) -> None:
        run.begin_turn()
        try:
            while not run.is_stopping:
                try:
                    ViewMiner(run, self._mining, RedisLog(run.lease.client, run.lease.keys)).serve()
                except EventsErased:
                    log.info("view %s: reading the log again, without the erased events", run.name)
        except Stopped, LeaseLost:
            pass
        except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError, LogChanged) as error:
            self._outages.report(error)
        except MemoryError:
            self._fail(
                run, "the miner is out of memory; give it more, or give the view a shorter window or a smaller budget"
            )
        except (StreamarmError, redis.RedisError) as error:
            self._fail(run, str(error))
        except Exception as error:
            # Its text may quote an event, so only the log gets that.
            self._fail(run, f"a fault in streamarm ({type(error).__name__}); the miner's log has the details", error)
        finally:
            run.end_turn()
            self._release(run)

    def _give_up_if_stuck(self, run: Run) -> None:
        """A thread cannot be ended from outside, but another miner can have its view."""
        patience = STUCK_SECONDS * 2 ** min(self._failures.get((run.name, run.view.fingerprint), _Failures()).total, 8)
        if time.monotonic() - run.busy_since > patience:
            run.stop()
            run.end_turn()
            self._fail(run, f"its miner has made no progress for {patience} s")

    def _fail(self, run: Run, cause: str, error: Exception | None = None) -> None:
        key, has_run_long = (
            (run.name, run.view.fingerprint),
            time.monotonic() - run.started > 12 * LONGEST_RETRY_SECONDS,
        )
        total = 1 + (0 if has_run_long else self._failures.get(key, _Failures()).total)
        seconds = min(2 ** min(total - 1, 20), LONGEST_RETRY_SECONDS)
        self._failures[key] = _Failures(total, time.monotonic() + seconds)
        log.error(
            "view %s has failed, and is tried again in %d s: %s",
            run.name,
            seconds,
            cause,
            exc_info=error if total == 1 else None,
        )
        with suppress(redis.RedisError, LeaseLost):
            run.lease.run(_FAIL, [run.lease.keys.views], [cause, run.name])
        self._release(run)

    def _release(self, run: Run) -> None:
        """At the exit, closing the subscription ends all leases at once."""
        run.is_stopping = True
        with suppress(redis.RedisError):
            for lease in (run.lease, run.log_lease) if not self._is_stopping else ():
                if lease.epoch:
                    lease.release()
