"""Avro, Protobuf and framed JSON on a real broker. The registry is a stand-in that serves schemas by id."""

import base64
import json
from io import BytesIO

import fastavro
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tests.cluster.conftest import as_records, reach
from tests.monitoring.deployment import KAFKA_METRICS
from tests.support.registry import registry
from tests.support.servers import eventually

pytestmark = pytest.mark.kafka

LINE = {
    "type": "record",
    "name": "Line",
    "fields": [{"name": "id", "type": "string"}, {"name": "amount", "type": "double"}],
}
AVRO = {
    "type": "record",
    "name": "Sale",
    "fields": [{"name": "id", "type": ["null", "string"]}, {"name": "items", "type": {"type": "array", "items": LINE}}],
}
Field = descriptor_pb2.FieldDescriptorProto
PROTO = descriptor_pb2.FileDescriptorProto(name="sale.proto", syntax="proto3")
PROTO.message_type.add(name="Other")
PROTO.message_type.add(
    name="Sale",
    field=[
        Field(name="id", number=1, type=Field.TYPE_INT64, label=Field.LABEL_OPTIONAL),
        Field(name="items", number=2, type=Field.TYPE_STRING, label=Field.LABEL_REPEATED),
    ],
)


def framed(schema_id, payload):
    return b"\0" + schema_id.to_bytes(4) + payload


def avro(**sale):
    fastavro.schemaless_writer(out := BytesIO(), AVRO, sale)
    return framed(1, out.getvalue())


def protobuf(**sale):
    (pool := descriptor_pool.DescriptorPool()).Add(PROTO)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("Sale"))(**sale)
    # One index follows, and it is 1: the file's second message.
    return framed(2, b"\2\2" + message.SerializeToString())


def test_each_format_is_read_and_a_missing_schema_is_waited_for(kafka, start_on_kafka, name, running):
    schemas = {
        1: {"schema": json.dumps(AVRO)},
        2: {"schemaType": "PROTOBUF", "schema": base64.b64encode(PROTO.SerializeToString()).decode()},
    }
    kafka.create(name, 2)
    daemon = start_on_kafka("--min-count", "1", "--schema-registry", running(registry(schemas)))
    kafka.produce(name, [framed(3, b'{"items": ["json"]}'), *as_records([["behind"]])], [1])
    records = [
        avro(id=None, items=[{"id": "avro", "amount": 2.5}]),
        protobuf(items=["proto"]),
        protobuf(items=["proto"]),
    ]
    kafka.produce(name, [*records, framed(1, b"\xff\xff"), *as_records([["plain"]])])
    reach(daemon, 4)
    assert daemon.itemsets() == {("avro",): 1, ("proto",): 2, ("plain",): 1}
    [letter] = daemon.http.get("/v1/dead-letters").json()["dead_letters"]
    assert "does not fit its schema" in letter["error"]
    stuck = f'streamarm_kafka_stuck_partitions{{topic="{name}"}} '
    eventually(lambda: f"{stuck}1" in daemon.http.get("/metrics").text)
    assert all(f"\nstreamarm_{metric}" in daemon.http.get("/metrics").text for metric in KAFKA_METRICS)
    assert f"{name}:1 is stuck at offset 0: schema 3" in daemon.log

    schemas[3] = {"schemaType": "JSON", "schema": "{}"}
    reach(daemon, 6)
    assert daemon.itemsets().keys() >= {("json",), ("behind",)}
    eventually(lambda: f"{stuck}0" in daemon.http.get("/metrics").text)


def test_without_a_registry_the_flag_is_named(kafka, start_on_kafka, name):
    kafka.produce(kafka.create(name), [avro(id="a", items=[])])
    daemon = start_on_kafka()
    eventually(lambda: "--schema-registry" in daemon.log)
    assert daemon.http.get("/v1/dead-letters").json()["dead_letters"] == []
