"""How far the log has come in each Kafka partition. It moves only together with a block."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import redis.asyncio

from streamarm.store.keys import Keys


class Pace(msgspec.Struct, array_like=True):
    lag: int
    event_us: int
    reported_us: int


class Move(NamedTuple):
    """Valid only while the stored offset is `expected`. Retention deleted `lost` records before they were read."""

    partition: str
    expected: int | None
    reached: int
    lost: int
    pace: Pace

    def row(self) -> tuple[str | bytes, ...]:
        expected = "" if self.expected is None else str(self.expected)
        return self.partition, expected, str(self.reached), str(self.lost), msgspec.json.encode(self.pace)


class Offsets:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys) -> None:
        self._client, self._keys = client, keys

    async def of(self, partitions: Sequence[str]) -> list[int | None]:
        stored = await self._client.hmget(self._keys.offsets, list(partitions)) if partitions else []
        return [None if offset is None else int(offset) for offset in stored]

    async def paces(self) -> dict[str, Pace]:
        stored: Any = await self._client.hgetall(self._keys.paces)
        return {partition.decode(): msgspec.json.decode(pace, type=Pace) for partition, pace in stored.items()}

    async def summary(self) -> tuple[int, int]:
        """The records that wait, and those that were lost."""
        lost = int(await self._client.hget(self._keys.offsets, "lost") or 0)
        return sum(pace.lag for pace in (await self.paces()).values()), lost
