"""A topic's id, which is new when the topic is created again. It came with Metadata v10, and aiokafka stops at v5."""

from collections.abc import Collection
from typing import Any

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_UUID = Schema(("high", Int64), ("low", Int64))
_NO_ID = 0, 0
_PARTITIONS = CompactArray(
    ("error", Int16),
    *((name, Int32) for name in ("partition", "leader", "epoch")),
    *((name, _NODES) for name in ("replicas", "in_sync", "offline")),
    _TAGS,
)
_TOPICS = CompactArray(
    ("error", Int16),
    ("name", _TEXT),
    ("id", _UUID),
    ("is_internal", Boolean),
    ("partitions", _PARTITIONS),
    ("operations", Int32),
    _TAGS,
)


class _Answer(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", _TOPICS),
        ("operations", Int32),
        _TAGS,
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _UUID), ("name", _TEXT), _TAGS)),
        *((name, Boolean) for name in ("creates_topics", "cluster_operations", "topic_operations")),
        _TAGS,
    )


class _Metadata(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics

    def build(self, question: Any) -> Any:
        return question([(_NO_ID, topic, {}) for topic in self._topics], False, False, False, {})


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
