"""Background work and schedules."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


def in_background[Value](work: Callable[[], Value]) -> Future[Value]:
    """Unlike an executor's, this thread cannot hold up the exit: a kernel that is running cannot be interrupted."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def one_ahead[Value](work: Callable[[Any], Value], arguments: Sequence[Any]) -> Iterator[Value]:
    """Like `map`, but each value is made on another thread while the caller uses the one before."""
    value = work(arguments[0])
    with ThreadPoolExecutor(1) as pool:
        for argument in arguments[1:]:
            coming = pool.submit(work, argument)
            yield value
            value = coming.result()
    yield value


class Timer:
    """Due when `seconds` have passed since it last started; never, without them."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._last = seconds, time.monotonic()

    @property
    def is_due(self) -> bool:
        return self._seconds is not None and time.monotonic() - self._last >= self._seconds

    @property
    def seconds_left(self) -> float:
        return math.inf if self._seconds is None else self._last + self._seconds - time.monotonic()

    def restart_if_due(self, sooner_seconds: float | None = None) -> bool:
        if not (self.is_due or (sooner_seconds and time.monotonic() - self._last >= sooner_seconds)):
            return False
        self._last = time.monotonic()
        return True
