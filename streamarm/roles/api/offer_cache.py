"""Counts the pairs of each view that this process is asked for offers, from the slides that its miner publishes."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import redis
import redis.asyncio

from streamarm.log.appending import Overloaded
from streamarm.log.inbox import WAIT_SECONDS
from streamarm.offers.model import PairModel
from streamarm.offers.ranking import Offers, Shop
from streamarm.publish.slides import Entry, SlideReader, Start
from streamarm.roles.api.view_cache import ViewCache
from streamarm.rules.catalogue import Catalogue
from streamarm.store.keys import Keys
from streamarm.store.packing import unpack
from streamarm.views.spec import ViewSpec

# Unless a reader waits, counting rests so as to take this share of the time: briefly, or for long while ingest is busy.
DUTY, REST_SECONDS, BUSY_REST_SECONDS, BUSY_EVENTS_PER_SECOND = 0.1, 0.15, 10, 10_000
MAX_CACHED_BYTES = 1 << 30
POLL_SECONDS = 0.25

log = logging.getLogger(__name__)


class Counted(NamedTuple):
    offers: Offers
    version: int
    is_limited: bool


class OfferCaches:
    """One thread counts for all views. Past the bound, those that were asked least recently are dropped."""

    def __init__(self, client: redis.asyncio.Redis, keys: Keys) -> None:
        self._client, self._keys = client, keys
        self._caches: dict[str, OfferCache] = {}
        self._thread = ThreadPoolExecutor(1, "pairs")

    def of(self, view: ViewCache, catalogue: Catalogue | None) -> OfferCache:
        name = view.reader.name
        cache = self._caches.pop(name, None)
        if cache is None or cache.task.done() or cache.catalogue is not catalogue:
            if cache:
                cache.task.cancel()
            cache = OfferCache(view, SlideReader(self._client, self._keys, name), catalogue, self)
        self._caches[name] = cache
        return cache

    async def run[Value](self, work: Callable[[], Value]) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def make_room(self) -> None:
        total = sum(cache.size for cache in self._caches.values())
        for name in list(self._caches)[:-1]:
            if total > MAX_CACHED_BYTES:
                total -= self._caches[name].size
                self._caches.pop(name).task.cancel()

    def close(self) -> None:
        for cache in self._caches.values():
            cache.task.cancel()
        self._thread.shutdown(wait=False, cancel_futures=True)


class OfferCache:
    """Requests are answered from the last counts while the next are being made."""

    def __init__(self, view: ViewCache, reader: SlideReader, catalogue: Catalogue | None, owner: OfferCaches) -> None:
        self._view, self._reader, self.catalogue, self._owner = view, reader, catalogue, owner
        self._counted: Counted | None = None
        self._model: PairModel | None = None
        self._start, self._next, self._version = b"", 1, 0
        self._waiting, self._hurried = set[asyncio.Future[None]](), asyncio.Event()
        # When the log was last looked at, and its end.
        self._seen = 0.0, 0
        self.task = asyncio.create_task(self._follow())

    @property
    def size(self) -> int:
        return self._model.size if self._model else 0

    async def latest(self, *, wait: bool) -> Counted:
        if self._counted and not wait:
            return self._counted
        progress = await self._view.reach(wait=wait)
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                while not self.task.done():
                    self._waiting.add(turn := asyncio.get_running_loop().create_future())
                    self._hurried.set()
                    await turn
                    if self._counted and (self._counted.version >= progress.version or not wait):
                        return self._counted
                    if not (self._start or (await self._view.reader.progress()).has_miner):
                        raise Overloaded(f"the first offers of the view {self._view.reader.name} need its miner")
                    await _first_of(self._view.advanced, seconds=POLL_SECONDS)
        raise Overloaded(f"the pairs of the view {self._view.reader.name} are still being counted")

    async def _follow(self) -> None:
        """A turn answers the readers that waited when it began."""
        waiting: set[asyncio.Future[None]] = set()
        try:
            while True:
                advanced, waiting, self._waiting = self._view.advanced, self._waiting, set()
                self._hurried.clear()
                started = time.monotonic()
                with suppress(redis.RedisError):
                    await self._catch_up(is_awaited=bool(waiting))
                _release(waiting)
                ended = time.monotonic()
                if not self._start and not self._waiting and not await self._is_asked_again():
                    return
                await _first_of(advanced, self._hurried)
                with suppress(redis.RedisError):
                    await self._rest(ended, ended - started)
        except Exception as error:
            log.error("view %s: its pairs could not be counted: %r", self._view.reader.name, error)
        finally:
            self._counted = self._model = None
            _release(waiting | self._waiting)

    async def _rest(self, since: float, seconds: float) -> None:
        """A turn that took `seconds` ended at `since`. Busy ingest is rested for from its start."""
        wanted, started = seconds / DUTY, time.monotonic()
        await _first_of(self._hurried, seconds=max(since + min(wanted, REST_SECONDS) - started, 0))
        while wanted > REST_SECONDS and not self._hurried.is_set():
            (then, before), self._seen = self._seen, (time.monotonic(), (await self._view.reader.progress()).log_end)
            rate = (self._seen[1] - before) / min(self._seen[0] - then, 1)
            if rate < BUSY_EVENTS_PER_SECOND or self._seen[0] - started > min(wanted, BUSY_REST_SECONDS):
                return
            await _first_of(self._hurried, seconds=POLL_SECONDS)

    async def _is_asked_again(self) -> bool:
        """Nothing is followed for a view that has gone."""
        await _first_of(self._hurried, seconds=WAIT_SECONDS)
        return self._hurried.is_set()

    async def _catch_up(self, *, is_awaited: bool) -> None:
        """To the end of the list, as it was at the start."""
        target = (await self._view.reader.progress()).version if is_awaited else 0
        while len(found := await self._reader.read(self._start, self._next)) > 1:
            if found[0] != self._start:
                self._start, self._next = found[0], 1
            await self._owner.run(partial(self._count, found[1:]))
            self._next += len(found) - 1
            if self._version >= max(target, 1):
                await self._adopt()
                return
        if not found:
            self._counted, self._model, self._start = None, None, b""
            if is_awaited:
                await self._reader.ask()

    async def _adopt(self) -> None:
        """New counts are offered before the next fit, but not before the first."""
        assert self._model
        model, is_limited = self._model, unpack(self._start, Start).is_limited
        if model.is_fitted:
            self._counted = Counted(model.offers, self._version, is_limited)
        if model.is_due_to_fit:
            await self._owner.run(model.fit)
        self._counted = Counted(model.offers, self._version, is_limited)
        self._owner.make_room()

    def _count(self, packed: list[bytes]) -> None:
        entries = [unpack(each, Entry) for each in packed]
        if entries[0].settings is not None:
            self._model = PairModel(Shop(ViewSpec.parse(entries[0].settings), self.catalogue))
        assert self._model
        self._model.apply(slide for entry in entries for slide in entry.slides)
        self._version = entries[-1].version or 0


def _release(turns: set[asyncio.Future[None]]) -> None:
    for turn in turns:
        if not turn.done():
            turn.set_result(None)


async def _first_of(*events: asyncio.Event, seconds: float | None = None) -> None:
    if any(event.is_set() for event in events):
        return
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in waits:
            each.cancel()
