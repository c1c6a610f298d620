"""The miner role: hold a view's lease or stand by for it, and start over after any loss."""

import logging
import threading
from contextlib import closing, suppress

import redis

from streamarm.services.replay import Stopped
from streamarm.services.settings import Mining
from streamarm.services.tenure import Tenure
from streamarm.services.threads import in_background
from streamarm.store.connection import Store
from streamarm.store.doorbell import Doorbell
from streamarm.store.lease import LEASE_SECONDS, Lease, LeaseLost
from streamarm.store.log import Log, LogChanged

RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class ViewMiner:
    def __init__(self, store: Store, mining: Mining, name: str) -> None:
        self._store, self._mining, self._name = store, mining, name
        self.stopping = threading.Event()
        self.has_tried = threading.Event()

    def run(self) -> None:
        reported = None
        with self._store.client() as client:
            while not self.stopping.is_set():
                try:
                    self._take_turn(client)
                except Stopped:
                    return
                except (redis.RedisError, LeaseLost, LogChanged) as error:
                    if str(error) != reported:
                        reported = str(error)
                        log.warning("view %s: starting over: %s", self._name, error)
                    self.stopping.wait(RETRY_SECONDS)
                finally:
                    self.has_tried.set()

    def _take_turn(self, client: redis.Redis) -> None:
        lease = Lease(client, self._store.keys, self._name)
        with closing(Doorbell(client, lease)) as doorbell:
            while not lease.acquire(repr(self._mining.views[self._name])):
                if not self.has_tried.is_set():
                    log.info("view %s: another miner holds it; standing by", self._name)
                    self.has_tried.set()
                if self.stopping.wait(RETRY_SECONDS):
                    return
                doorbell.wait(0, not_before=0)
            event_log = Log(client, self._store.keys)
            event_log.keep_for([view.window for view in self._mining.views.values()], self._mining.retention)
            self.has_tried.set()
            ended = threading.Event()
            in_background(lambda: _keep_renewing(lease, ended))
            try:
                Tenure(self._mining, event_log, lease, self.stopping).serve(doorbell)
            finally:
                ended.set()


def _keep_renewing(lease: Lease, ended: threading.Event) -> None:
    while not ended.wait(LEASE_SECONDS / 4):
        with suppress(redis.RedisError):
            lease.renew()
