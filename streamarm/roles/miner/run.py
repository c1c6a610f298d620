"""What a view's thread and the rest of its process say to each other."""

import math
import threading
import time
from contextlib import suppress

from streamarm.store.lease import Lease
from streamarm.views.spec import ViewSpec

VIEWS_AT_ONCE, FULL_PASSES_AT_ONCE = 8, 2
TURN_SECONDS = 0.2


class Stopped(Exception):
    """The work is no longer wanted."""


class Turns:
    """Shared by a process's views, so that a thousand of them do not crowd out the event loop or fill the memory."""

    def __init__(self) -> None:
        self.mining, self.full_passes = threading.Semaphore(VIEWS_AT_ONCE), threading.Semaphore(FULL_PASSES_AT_ONCE)


class Run:
    """One view, mined for as long as one lease lasts. `busy_since` is its last sign of life, unless it is waiting."""

    def __init__(self, name: str, view: ViewSpec, lease: Lease, turns: Turns) -> None:
        self.name, self.view, self.lease, self.turns = name, view, lease, turns
        self.log_lease = Lease(lease.client, lease.keys, lease.keys.log, lease.process)
        self.started, self.busy_since = time.monotonic(), math.inf
        self.is_stopping = self.maintains_log = False
        self.wanted_members: set[str] = set()
        # The members whose slides a reader waits for; the empty name is the view itself.
        self.wanted_slides: set[str] = set()
        self._woken, self._hurried = threading.Event(), threading.Event()
        self._turn_began, self._turn = 0.0, threading.Lock()

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def hurry(self, member: str = "") -> None:
        """A reader waits, so skip the pause between versions."""
        if member:
            self.wanted_members.add(member)
        self._hurried.set()
        self._woken.set()

    def stop(self) -> None:
        self.is_stopping = True
        self.hurry()

    def check(self) -> None:
        if self.is_stopping:
            raise Stopped

    def keep_going(self) -> None:
        """For the view's own thread, between the steps of long work. Other views get their turn here."""
        self.check()
        self.busy_since = time.monotonic()
        if self.busy_since - self._turn_began > TURN_SECONDS:
            self.end_turn()
            time.sleep(0.001)
            self.begin_turn()

    def wait(self, seconds: float | None, not_before: float) -> None:
        """Return when a reader waits; or once `not_before` has come, when there is news or after `seconds`."""
        self.end_turn()
        self._hurried.wait(max(not_before - time.monotonic(), 0))
        self._woken.wait(seconds)
        self._hurried.clear()
        self._woken.clear()
        self.begin_turn()

    def begin_turn(self) -> None:
        self.turns.mining.acquire()
        self._turn.acquire()
        self.busy_since = self._turn_began = time.monotonic()

    def end_turn(self) -> None:
        """Another thread may do this for one that is stuck."""
        self.busy_since = math.inf
        with suppress(RuntimeError):
            self._turn.release()
            self.turns.mining.release()
