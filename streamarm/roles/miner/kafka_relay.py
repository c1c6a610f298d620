"""Copy a view's updates from Redis to Kafka, for as long as this process mines the view."""

import asyncio
import logging
import time
from collections.abc import Callable

import redis

from streamarm.errors import StreamarmError
from streamarm.kafka import rules_topic
from streamarm.kafka.admin import KAFKA_ERRORS
from streamarm.kafka.cluster import Cluster
from streamarm.publish.reader import ViewReader
from streamarm.publish.updates import parts
from streamarm.publish.version import unpack_version
from streamarm.publish.wire import Packet, label_of
from streamarm.roles.logs import OutageLog

# A topic that someone else created may delete by age.
SNAPSHOT_SECONDS = 3600

log = logging.getLogger(__name__)


async def relay(cluster: Cluster, topic: str, reader: ViewReader, is_ours: Callable[[], bool]) -> None:
    """The topic itself says where to go on, so a crash at any point repeats and skips nothing."""
    outages = OutageLog(log, f"publishing to the topic {topic} is paused: %s")
    while is_ours():
        try:
            async with rules_topic.writer(cluster, topic) as writer:
                last_snapshot = time.monotonic()
                async for packet in reader.updates.follow(writer.version_id, from_oldest=True):
                    if not is_ours():
                        break
                    if not packet and time.monotonic() - last_snapshot > SNAPSHOT_SECONDS:
                        packet = await _snapshot(reader, writer.version_id)
                    if packet:
                        await writer.write(packet)
                        await reader.updates.mark_relayed(packet.label.version)
                        last_snapshot = time.monotonic() if packet.label.type == "snapshot" else last_snapshot
                        outages.clear()
        except (redis.RedisError, StreamarmError, *KAFKA_ERRORS) as error:
            await outages.pause(error)


async def _snapshot(reader: ViewReader, version_id: str | None) -> Packet | None:
    """A snapshot of that version, if it is still the current one."""
    packed = await reader.packed_version()
    version = packed and await asyncio.to_thread(unpack_version, packed)
    if not version or version.id != version_id:
        return None
    pieces = await asyncio.to_thread(parts, "snapshot", version.header, {"rules": version.result.rules})
    return Packet(label_of(pieces[0]), pieces)
