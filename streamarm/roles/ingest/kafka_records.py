"""From a partition's records to their events, and to the records that gave none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from streamarm.errors import InputError, Unavailable
from streamarm.events.bulk import from_records
from streamarm.events.decoding import Batch, Rejection
from streamarm.events.feeds.feed import Feed
from streamarm.kafka.frames import framed

if TYPE_CHECKING:
    from streamarm.kafka.registry import Registry

PARTS = 32
NO_REGISTRY = "the record is framed for a Schema Registry; name that with --schema-registry"


class Obstacle(NamedTuple):
    """A record that must wait, and all behind it, since the fault is not its own."""

    offset: int
    cause: str


class Decoded(NamedTuple):
    """`unlogged` are the offsets that may be read again."""

    batch: Batch
    unlogged: Sequence[int] = ()
    obstacle: Obstacle | None = None


class TopicDecoder:
    def __init__(self, feed: Feed | None, registry: Registry | None) -> None:
        self._feed, self._registry = feed, registry

    def decode(self, records: Sequence[Any], arrival_us: int) -> Decoded:
        try:
            return self._decode(records, arrival_us)
        except Exception as error:
            # Its text may quote a record.
            return Decoded(Batch(), (), Obstacle(records[0].offset, f"decoding failed with {type(error).__name__}"))

    def _decode(self, records: Sequence[Any], arrival_us: int) -> Decoded:
        values, offsets, misfits, obstacle = [], [], [], None
        for record in records:
            # A record without a value is a tombstone, which is addressed to Kafka's compaction.
            if (value := record.value) is None:
                continue
            if (record.headers or value < b"\1") and (data := framed(record)):
                try:
                    value = self._unframed(data)
                except InputError as error:
                    misfits.append((record.offset, str(error)))
                    continue
                except Unavailable as error:
                    obstacle = Obstacle(record.offset, str(error))
                    break
            values.append(value)
            offsets.append(record.offset)
        batch = self._batch(values, arrival_us) if values else Batch()
        unlogged = self._unlogged(values, offsets, batch, arrival_us)
        batch.rejections += (Rejection(0, cause, b"") for _, cause in misfits)
        return Decoded(batch, [*unlogged, *(offset for offset, _ in misfits)], obstacle)

    def _unframed(self, data: bytes) -> bytes:
        if not self._registry:
            raise Unavailable(NO_REGISTRY)
        return self._registry.json_of(data, is_event=not self._feed)

    def _batch(self, values: Sequence[bytes], arrival_us: int) -> Batch:
        return self._feed.decode(values, arrival_us) if self._feed else from_records(values, arrival_us)

    def _unlogged(self, values: Sequence[bytes], offsets: Sequence[int], batch: Batch, arrival_us: int) -> list[int]:
        if not self._feed:
            return [offsets[rejection.number] for rejection in batch.rejections if not _is_early(rejection)]
        if not (batch.rejections or batch.skipped):
            return []
        has_ids, is_barren = bool(self._feed.mapping.id), not (batch.events or batch.scheduled)
        if is_barren and (has_ids or not any(map(_is_early, batch.rejections))):
            return list(offsets)
        if len(values) == 1:
            # Only ids keep the good orders of a message from counting again along with its bad ones.
            return list(offsets) if has_ids and batch.rejections else []
        # A feed's message holds any number of orders, so the batch does not say which record each came from.
        size = -(-len(values) // PARTS)
        parts = ((values[at : at + size], offsets[at : at + size]) for at in range(0, len(values), size))
        return [
            offset
            for some, places in parts
            for offset in self._unlogged(some, places, self._batch(some, arrival_us), arrival_us)
        ]


def _is_early(rejection: Rejection) -> bool:
    """Time alone cures this, so its dead letter can be resubmitted. Read again as well, it would count twice."""
    return rejection.error.endswith("in the future")
