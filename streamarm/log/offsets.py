"""How far the log has come in each Kafka partition, and what it left out. Both move only together with a block."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import redis.asyncio

from streamarm.store.keys import Keys

CHUNK = 4096


class Cursor(msgspec.Struct, frozen=True, omit_defaults=True):
    """Reading goes on at `position`. It had come as far as `reached` before it was set back, `rounds` times in all.

    `newest` is the offset and digest of the last record, by which a copy of the topic is known.
    """

    position: int
    reached: int = 0
    rounds: int = 0
    topic_id: str = ""
    newest: tuple[int, int] | None = None

    @property
    def end(self) -> int:
        """The first offset that was never read."""
        return max(self.position, self.reached)

    def stored(self) -> bytes:
        return msgspec.json.encode(self.position if self == Cursor(self.position) else self)


class Pace(msgspec.Struct, array_like=True):
    """`event_us` is NO_TIME where the other partitions should not wait for this one."""

    lag: int
    event_us: int
    reported_us: int


class Unlogged:
    """The offsets of one partition whose records were passed but are not in the log: a bit for each, in chunks."""

    def __init__(self, partition: str, chunks: Mapping[int, int]) -> None:
        self._partition, self._stored, self._chunks = partition, chunks, dict(chunks)

    def __contains__(self, offset: int) -> bool:
        return bool(self._chunks.get(offset // CHUNK, 0) >> offset % CHUNK & 1)

    def add(self, start: int, stop: int) -> None:
        for chunk in range(start // CHUNK, -(-stop // CHUNK)):
            self._chunks[chunk] = self._chunks.get(chunk, 0) | _bits(chunk, start, stop)

    def remove(self, start: int, stop: int) -> None:
        self._chunks = {chunk: bits & ~_bits(chunk, start, stop) for chunk, bits in self._chunks.items()}

    def between(self, start: int, stop: int) -> tuple[int, int]:
        """How many there are, and the first of them or else `stop`."""
        found = {chunk: bits & _bits(chunk, start, stop) for chunk, bits in self._chunks.items()}
        firsts = (chunk * CHUNK + (bits & -bits).bit_length() - 1 for chunk, bits in found.items() if bits)
        return sum(bits.bit_count() for bits in found.values()), min(firsts, default=stop)

    def changes(self) -> list[tuple[str, bytes]]:
        """Fields to write. An empty one is to be deleted."""
        return [
            (_field(self._partition, chunk), bits.to_bytes(-(-bits.bit_length() // 8), "little"))
            for chunk, bits in self._chunks.items()
            if bits != self._stored.get(chunk, 0)
        ]


class Move(NamedTuple):
    """Valid only while the stored cursor is `expected`. Retention deleted `lost` records before they were read."""

    partition: str
    expected: Cursor | None
    cursor: Cursor
    pace: Pace
    lost: int = 0
    unlogged: Sequence[tuple[str, bytes]] = ()

    def row(self) -> tuple[Any, ...]:
        expected, pace = self.expected.stored() if self.expected else b"", msgspec.json.encode(self.pace)
        return self.partition, expected, self.cursor.stored(), str(self.lost), pace, self.unlogged


class Offsets:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys) -> None:
        self._client, self._keys = client, keys

    async def of(self, partitions: Sequence[str]) -> list[Cursor | None]:
        stored = await self._client.hmget(self._keys.offsets, list(partitions)) if partitions else []
        found = (msgspec.json.decode(cursor or b"null", type=Cursor | int | None) for cursor in stored)
        return [Cursor(cursor) if isinstance(cursor, int) else cursor for cursor in found]

    async def unlogged_among(self, offsets: Mapping[str, Collection[int]]) -> dict[str, Unlogged]:
        """For each partition, only the chunks that have those offsets."""
        fields = [_field(name, chunk) for name, some in offsets.items() for chunk in {each // CHUNK for each in some}]
        stored = await self._client.hmget(self._keys.offsets, fields) if fields else []
        found = [(field, bits) for field, bits in zip(fields, stored, strict=True) if bits]
        return {name: _unlogged(name, found) for name in offsets}

    async def unlogged(self, partition: str) -> Unlogged:
        fields = self._client.hscan_iter(self._keys.offsets, _field(partition, "*"), 1000)
        return _unlogged(partition, [(field.decode(), bits) async for field, bits in fields])

    async def forget_before(self, partition: str, offset: int) -> None:
        unlogged = await self.unlogged(partition)
        unlogged.remove(0, offset - offset % CHUNK)
        if fields := [field for field, _ in unlogged.changes()]:
            await self._client.hdel(self._keys.offsets, *fields)

    async def paces(self) -> dict[str, Pace]:
        stored: Any = await self._client.hgetall(self._keys.paces)
        return {partition.decode(): msgspec.json.decode(pace, type=Pace) for partition, pace in stored.items()}

    async def summary(self) -> tuple[int, int]:
        """The records that wait, and those that were lost."""
        lost = int(await self._client.hget(self._keys.offsets, "lost") or 0)
        return sum(pace.lag for pace in (await self.paces()).values()), lost


def _field(partition: str, chunk: int | str) -> str:
    return f"{partition}/{chunk}"


def _unlogged(partition: str, fields: Iterable[tuple[str, Any]]) -> Unlogged:
    named = ((field.split("/"), int.from_bytes(bits, "little")) for field, bits in fields)
    return Unlogged(partition, {int(chunk): bits for (name, chunk), bits in named if name == partition})


def _bits(chunk: int, start: int, stop: int) -> int:
    low, high = (min(max(offset - chunk * CHUNK, 0), CHUNK) for offset in (start, stop))
    return max((1 << high) - (1 << low), 0)
