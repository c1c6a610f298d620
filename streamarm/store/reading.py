"""Read what a view's miner has published."""

from collections.abc import AsyncIterator
from typing import Any, NamedTuple

import msgspec
import redis.asyncio

from streamarm.store.keys import Keys
from streamarm.store.publishing import FIRST_SNAPSHOT_PART, Status

_PROGRESS = """#!lua flags=no-writes
local view = redis.call('HMGET', KEYS[1], 'version', 'log', 'position', 'settings', 'holder_settings', 'expires_ms')
local is_mined = view[6] and tonumber(view[6]) > redis.call('TIME')[1] * 1000
return {view[1] or 0, view[2] or '', view[3] or 0, redis.call('HGET', KEYS[2], 'end') or 0,
        view[4] and view[4] == view[5] and 1 or 0, is_mined and 1 or 0}
"""


class Progress(NamedTuple):
    """`is_current` says that the version was mined with the settings of the view's present miner."""

    version: int
    log_id: str
    position: int
    log_end: int
    is_current: bool
    has_miner: bool

    @property
    def lag(self) -> int:
        return self.log_end - self.position


class ViewReader:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, name: str) -> None:
        self._client, self._keys, self.name = client, keys, name
        self._progress = client.register_script(_PROGRESS)

    async def progress(self) -> Progress:
        version, log_id, position, end, *flags = await self._progress([self._keys.view(self.name), self._keys.log])
        return Progress(int(version), log_id.decode(), int(position), int(end), bool(flags[0]), bool(flags[1]))

    async def packed_version(self) -> Any:
        return await self._client.hget(self._keys.view(self.name), "current")

    async def status(self) -> tuple[Status, int | None]:
        """The miner's status, and the position of its last checkpoint."""
        status, checkpoint = await self._client.hmget(self._keys.view(self.name), ["status", "checkpoint_position"])
        return msgspec.json.decode(status or b"{}", type=Status), None if checkpoint is None else int(checkpoint)

    async def delta_parts(self, version: int) -> list[bytes]:
        """Empty if the stream no longer holds the delta that leads to `version`."""
        key = self._keys.updates(self.name)
        entries: Any = await self._client.xrange(key, f"{version}-0", f"{version}-{FIRST_SNAPSHOT_PART - 1}")
        return [fields[b"data"] for _, fields in entries]

    async def hurry(self) -> None:
        """Ask the miner to skip its pause between versions."""
        await self._client.publish(self._keys.wanted(self.name), b"")

    async def advances(self) -> AsyncIterator[None]:
        """Yields whenever the view may have advanced, and at least every second."""
        async with self._client.pubsub() as listener:
            await listener.subscribe(self._keys.view(self.name))
            while True:
                await listener.get_message(timeout=1)
                yield
