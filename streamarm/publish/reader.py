"""Read what a view's miner has published."""

import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

import redis.asyncio

from streamarm.log.ids import Outcomes
from streamarm.publish.outcomes import chunks_of, outcomes_in
from streamarm.publish.status import MinerStatus, status_from
from streamarm.publish.update_stream import UpdateStream
from streamarm.store.keys import Keys
from streamarm.store.lease import LEASE_SECONDS
from streamarm.views.spec import DEFAULT_VIEW

# A member of a split view is as far as that view, whenever no member is due to be mined.
_PROGRESS = f"""#!lua flags=no-writes
local own = redis.call('HMGET', KEYS[1], 'version', 'id', 'position', 'settings')
local defined, holder, members_due, position, erasures, failure = unpack(
  redis.call('HMGET', KEYS[2], 'defined', 'holder', 'members_due', 'position', 'erasures', 'failure'))
local log = redis.call('HMGET', KEYS[3], 'end', 'erasures')
local heard_ms = holder and redis.call('ZSCORE', KEYS[4], string.match(holder, '^[^:]*'))
local is_mined = heard_ms and heard_ms / 1000 + {LEASE_SECONDS} > tonumber(redis.call('TIME')[1])
return {{own[1] or 0, own[2] or '', members_due == '0' and position or own[3] or 0, log[1] or 0, failure or '',
        own[4] and own[4] == defined and 1 or 0, is_mined and 1 or 0, (erasures or '0') ~= (log[2] or '0') and 1 or 0,
        defined and 1 or 0}}
"""


class Progress(NamedTuple):
    """`is_current` says that the version was mined with the view's present settings."""

    version: int
    version_id: str
    position: int
    log_end: int
    is_current: bool
    has_miner: bool
    predates_erasure: bool
    is_defined: bool
    failure: str | None

    @property
    def lag(self) -> int:
        return self.log_end - self.position


class ViewReader:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, name: str) -> None:
        self._client, self._keys, self.name = client, keys, name
        self._whole, _, self._member = name.partition("/")
        self.updates = UpdateStream(client, keys, name)
        self._progress = client.register_script(_PROGRESS)

    async def progress(self) -> Progress:
        keys = [self._keys.view(self.name), self._keys.view(self._whole), self._keys.log, self._keys.miners]
        version, version_id, position, end, failure, *flags = await self._progress(keys)
        is_current, has_miner, predates_erasure, is_defined = map(bool, flags)
        numbers = int(version), version_id.decode(), int(position), int(end)
        return Progress(*numbers, is_current, has_miner, predates_erasure, is_defined, failure.decode() or None)

    async def packed_version(self) -> Any:
        return await self._client.hget(self._keys.view(self.name), "current")

    async def status(self) -> tuple[MinerStatus, int | None, int]:
        """The miner's status, the position of its last checkpoint, and how often the view has failed."""
        status, checkpoint, failures = await self._client.hmget(
            self._keys.view(self.name), ["status", "checkpoint_position", "failures"]
        )
        return status_from(status), None if checkpoint is None else int(checkpoint), int(failures or 0)

    async def outcomes(self, start: int, stop: int) -> Outcomes:
        """Of a range that the view has passed."""
        return outcomes_in(
            await self._client.hmget(self._keys.outcomes(self._whole), chunks_of(start, stop)), start, stop
        )

    async def log_state(self) -> tuple[bool, int]:
        """Whether an erasure is under way, and how many events lost their grace to a lack of memory."""
        begun, done, early = await self._client.hmget(self._keys.log, ["erasures", "erasures_done", "trimmed_early"])
        return begun != done, int(early or 0)

    async def hurry(self) -> None:
        """Ask the miner to skip its pause between versions."""
        await self._client.publish(self._keys.wanted, self.name)

    async def exists(self) -> bool:
        """The default view will, once a miner has started."""
        key = self._keys.members(self._whole) if self._member else self._keys.views
        return self.name == DEFAULT_VIEW or bool(await self._client.sismember(key, self.name))

    async def members(self) -> list[str]:
        names: Any = await self._client.smembers(self._keys.members(self.name))
        return sorted(map(bytes.decode, names))

    async def history(self) -> Any:
        return await self._client.lrange(self._keys.history(self.name), 0, -1)


async def view_names(client: redis.asyncio.Redis, keys: Keys) -> list[str]:
    names: Any = await client.smembers(keys.views)
    return sorted(map(bytes.decode, names))


async def advances(client: redis.asyncio.Redis, keys: Keys) -> AsyncIterator[str | None]:
    """The name of each view that advances, and None at least every second, since a message can be lost."""
    async with client.pubsub() as listener:
        await listener.subscribe(keys.views)
        while True:
            deadline = time.monotonic() + 1
            while (left := deadline - time.monotonic()) > 0:
                if message := await listener.get_message(timeout=left):
                    yield message["data"].decode() if message["type"] == "message" else None
            yield None
