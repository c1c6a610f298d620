"""The miner role: hold a fair share of the views' leases, stand by for the rest, and start over after any loss."""

import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress

import redis

from streamarm.log.interface import EventsErased, LogChanged
from streamarm.log.redis_log import RedisLog
from streamarm.roles.logs import OutageLog
from streamarm.roles.miner.notifications import Notifications
from streamarm.roles.miner.replay import Stopped
from streamarm.roles.miner.roster import Roster
from streamarm.roles.miner.view_miner import ViewMiner
from streamarm.roles.settings import Mining
from streamarm.store.connection import Store
from streamarm.store.lease import LEASE_SECONDS, Lease, LeaseLost
from streamarm.threads import in_background

ROUND_SECONDS = 1

log = logging.getLogger(__name__)


class Miners:
    """`has_tried` is set once each view has been taken or found taken."""

    def __init__(self, store: Store, mining: Mining) -> None:
        self._store, self._mining = store, mining
        self._held: dict[str, tuple[threading.Event, Future[None]]] = {}
        self._outages = OutageLog(log, "the miner starts over: %s")
        self.stopping, self.has_tried = threading.Event(), threading.Event()

    def holds(self, view: str) -> bool:
        return view in self._held

    def run(self) -> None:
        with self._store.client() as client:
            roster = Roster(client, self._store.keys, self._mining.views)
            try:
                while not self.stopping.is_set():
                    self._surviving(lambda: self._share(client, roster))
                    self.has_tried.set()
                    self.stopping.wait(ROUND_SECONDS)
            finally:
                self.has_tried.set()
                for leaving, _ in self._held.values():
                    leaving.set()
            for _, mining in self._held.values():
                mining.result()
            self._surviving(roster.leave)

    def _share(self, client: redis.Redis, roster: Roster) -> None:
        for name in [name for name, (_, mining) in self._held.items() if mining.done()]:
            self._held.pop(name)[1].result()
        miners = roster.report()
        if miners == 1:
            roster.drop_other_views()
        share = -(-len(self._mining.views) // miners)
        for leaving, _ in list(self._held.values())[share:]:
            leaving.set()
        for name in self._mining.views:
            if name not in self._held and len(self._held) < share:
                self._try_to_take(client, name)

    def _try_to_take(self, client: redis.Redis, name: str) -> None:
        keys = self._store.keys
        lease, leaving = Lease(client, keys, keys.view(name), uuid.uuid4().hex), threading.Event()
        notifications = Notifications(lease, name)
        if not lease.acquire(self._mining.views[name].fingerprint):
            notifications.close()
            if not self.has_tried.is_set():
                log.info("view %s: another miner holds it; standing by", name)
            return

        def mine() -> None:
            with closing(notifications):
                while not leaving.is_set():
                    try:
                        event_log = RedisLog(client, keys)
                        event_log.keep_for(
                            [view.window for view in self._mining.views.values()], self._mining.retention
                        )
                        ViewMiner(name, self._mining, event_log, lease, leaving).serve(notifications)
                    except EventsErased:
                        log.info("view %s: reading the log again, without the erased events", name)

        log.info("view %s: mining, in epoch %d", name, lease.epoch)
        mining = in_background(lambda: self._surviving(mine))
        mining.add_done_callback(lambda _: leaving.set())
        in_background(lambda: _keep_renewing(lease, leaving))
        self._held[name] = leaving, mining

    def _surviving(self, work: Callable[[], None]) -> None:
        try:
            with suppress(Stopped):
                work()
        except (redis.RedisError, LeaseLost, LogChanged) as error:
            self._outages.report(error)


def _keep_renewing(lease: Lease, leaving: threading.Event) -> None:
    while not leaving.wait(LEASE_SECONDS / 4):
        try:
            with suppress(redis.RedisError):
                lease.renew()
        except LeaseLost:
            leaving.set()
