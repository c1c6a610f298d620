"""Read a view's stream of snapshots and deltas."""

from collections.abc import AsyncIterator
from typing import Any

import redis.asyncio

from streamarm.publish.wire import Assembler, Packet, label_of, number_in
from streamarm.store.keys import Keys

# An entry's id is `version-n`: a delta's parts count from 0, and a snapshot's from here.
FIRST_SNAPSHOT_PART = 1_000_000
ENTRIES_AT_ONCE = 16
BLOCK_MS = 1000

_MARK_RELAYED = """#!lua flags=allow-oom
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], 'relayed', ARGV[1]) end
"""


class UpdateStream:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, view: str) -> None:
        self._client, self._key, self._view_key = client, keys.updates(view), keys.view(view)

    async def delta(self, version: int) -> Packet | None:
        """The delta that leads to `version`, if the stream still holds it."""
        entries: Any = await self._client.xrange(self._key, f"{version}-0", f"{version}-{FIRST_SNAPSHOT_PART - 1}")
        parts = [fields[b"data"] for _, fields in entries]
        return Packet(label_of(parts[0]), parts) if parts else None

    async def follow(self, version_id: str | None, *, from_oldest: bool = False) -> AsyncIterator[Packet | None]:
        """Every packet after a version, and None for each quiet second.

        Wherever the next delta does not follow from the last version, it goes on from the newest snapshot, or oldest.
        """
        number = number_in(version_id or "")
        while True:
            if number is None:
                snapshots = await self._client.hget(self._view_key, "snapshots") or "0"
                number = int(snapshots.split()[0 if from_oldest else -1])
            async for packet, current_id in self._after_delta(number):
                if packet is None:
                    yield None
                    if current_id not in (None, version_id):
                        break
                elif packet.label.type == "snapshot" or packet.follows(version_id):
                    version_id = packet.label.id
                    yield packet
                else:
                    break
            number = None

    async def mark_relayed(self, version: int) -> None:
        await self._client.register_script(_MARK_RELAYED)([self._view_key], [version])

    async def _after_delta(self, number: int) -> AsyncIterator[tuple[Packet | None, str | None]]:
        """Packets, or None when quiet; each with the id of a version that was current before the read."""
        cursor, assembler = f"{number}-{FIRST_SNAPSHOT_PART - 1}", Assembler()
        while True:
            stored: Any = await self._client.hget(self._view_key, "id")
            found: Any = await self._client.xread({self._key: cursor}, ENTRIES_AT_ONCE, BLOCK_MS)
            if not found:
                yield None, stored and stored.decode()
            for cursor, fields in found[0][1] if found else ():  # noqa: B007 (the next read starts from it)
                if packet := assembler.add(fields[b"data"]):
                    yield packet, None
