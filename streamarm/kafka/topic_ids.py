"""A topic's id, which is new when the topic is created again. It came with Metadata v10, and aiokafka stops at v5."""

from collections.abc import Collection
from functools import partial
from typing import Any

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema

_flexible = partial(Schema, tagged_fields=())
_TEXT, _NODES = CompactString("utf-8"), CompactArray(Int32)
_UUID = Schema(("high", Int64), ("low", Int64))
_NO_ID = 0, 0
_BROKER = _flexible(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))
_PARTITION = _flexible(
    ("error", Int16),
    *((name, Int32) for name in ("partition", "leader", "epoch")),
    *((name, _NODES) for name in ("replicas", "in_sync", "offline")),
)
_TOPIC = _flexible(
    ("error", Int16),
    ("name", _TEXT),
    ("id", _UUID),
    ("is_internal", Boolean),
    ("partitions", CompactArray(_PARTITION)),
    ("operations", Int32),
)


class _Answer(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = _flexible(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(_BROKER)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(_TOPIC)),
        ("operations", Int32),
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 10, _Answer
    SCHEMA = _flexible(
        ("topics", CompactArray(_flexible(("id", _UUID), ("name", _TEXT)))),
        *((name, Boolean) for name in ("creates_topics", "cluster_operations", "topic_operations")),
    )


class _Metadata(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics

    def build(self, question: Any) -> Any:
        return question([(_NO_ID, topic) for topic in self._topics], False, False, False)


async def topic_ids(client: Any, node: int, topics: Collection[str]) -> dict[str, str]:
    """Of the topics that exist. Before Kafka 2.8 there are no ids, and each is empty."""
    try:
        # On a connection of its own, since the usual one is held by a fetch that waits for records.
        answer = await client.send(node, _Metadata(topics), group="topic ids")
    except NotImplementedError:
        return dict.fromkeys(topics, "")
    return {
        name: "" if uuid == _NO_ID else _UUID.encode(uuid).hex() for error, name, uuid, *_ in answer.topics if not error
    }
