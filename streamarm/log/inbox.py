"""The stream that producers add events to, read through a consumer group."""

import asyncio
import time
from contextlib import suppress
from typing import Any, NamedTuple

import redis
import redis.asyncio

from streamarm.log.appending import Overloaded
from streamarm.store.keys import CONSUMER_GROUP, Keys

ENTRIES_AT_ONCE = 5000
ABANDONED_AFTER_MS = 5000
BLOCK_MS = 1000
WAIT_SECONDS, POLL_SECONDS = 120, 0.005

_RELEASE = """#!lua flags=allow-oom
for _, event in ipairs(redis.call('ZRANGE', KEYS[1], 0, redis.call('TIME')[1], 'BYSCORE', 'LIMIT', 0, 10000)) do
  redis.call('XADD', KEYS[2], '*', 'data', event)
  redis.call('ZREM', KEYS[1], event)
end
"""

EntryId = tuple[int, ...]


class Entry(NamedTuple):
    id: bytes
    fields: dict[bytes, bytes]


class Inbox:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, consumer: str = "") -> None:
        self._client, self._key, self.consumer = client, keys.events, consumer
        self._scheduled_key, self._release = keys.scheduled, client.register_script(_RELEASE)
        self._next_takeover = 0.0

    async def open(self) -> None:
        try:
            await self._client.xgroup_create(self._key, CONSUMER_GROUP, id="0", mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    async def fetch(self) -> list[Entry]:
        """Our own pending entries first, then those of dead consumers, then new ones and those whose time has come."""
        entries = await self._read("0")
        if not entries and time.monotonic() >= self._next_takeover:
            await self._release([self._scheduled_key, self._key])
            entries = await self._take_over()
        return entries or await self._read(">")

    async def trim(self) -> None:
        """Delete the entries that every consumer group, ours or not, is done with."""
        first_needed = await self._first_needed(await self._client.xinfo_groups(self._key))
        await self._client.xtrim(self._key, minid="{}-{}".format(*first_needed), approximate=False)

    async def logged(self) -> None:
        """Wait until every entry that is there now has been logged."""
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                entry = await self._last_id()
                while entry and not await self._has_logged(entry):  # noqa: ASYNC110 (another process may log it)
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            raise Overloaded(f"the events stream has not been read in {WAIT_SECONDS} s") from None

    async def _last_id(self) -> EntryId | None:
        newest: Any = await self._client.xrevrange(self._key, count=1)
        return _parse(newest[0][0]) if newest else None

    async def _has_logged(self, entry_id: EntryId) -> bool:
        ours = await self._our_group()
        return bool(ours) and await self._first_needed(ours) > entry_id

    async def backlog(self) -> int:
        """About how many entries are not logged yet."""
        for group in await self._our_group():
            if group["lag"] is not None:
                return int(group["lag"] + group["pending"])
        return int(await self._client.xlen(self._key))

    async def scheduled(self) -> int:
        return int(await self._client.zcard(self._scheduled_key))

    async def _our_group(self) -> list[dict[str, Any]]:
        with suppress(redis.ResponseError):
            groups = await self._client.xinfo_groups(self._key)
            return [group for group in groups if group["name"] == CONSUMER_GROUP.encode()]
        return []

    async def _first_needed(self, groups: list[dict[str, Any]]) -> EntryId:
        needed: list[EntryId] = []
        for group in groups:
            milliseconds, sequence = _parse(group["last-delivered-id"])
            needed.append((milliseconds, sequence + 1))
            if group["pending"] and (oldest := (await self._client.xpending(self._key, group["name"]))["min"]):
                needed.append(_parse(oldest))
        return min(needed, default=(0, 0))

    async def _read(self, after: str) -> list[Entry]:
        streams: Any = await self._client.xreadgroup(
            CONSUMER_GROUP, self.consumer, {self._key: after}, count=ENTRIES_AT_ONCE, block=BLOCK_MS
        )
        return [Entry(*entry) for entry in streams[0][1]] if streams else []

    async def _take_over(self) -> list[Entry]:
        _, entries, *_ = await self._client.xautoclaim(
            self._key, CONSUMER_GROUP, self.consumer, ABANDONED_AFTER_MS, count=ENTRIES_AT_ONCE
        )
        if not entries:
            self._next_takeover = time.monotonic() + BLOCK_MS / 1000
        return [Entry(*entry) for entry in entries]


def _parse(entry_id: bytes) -> EntryId:
    return tuple(map(int, entry_id.split(b"-")))
