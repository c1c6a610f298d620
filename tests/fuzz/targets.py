"""What must hold for any bytes. Each target has seeds, which are valid input."""

import gzip
import json
import tempfile
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path
from unittest.mock import patch

import msgpack
import msgspec
import numpy as np
import pandas as pd

from streamarm.errors import InputError, StreamarmError
from streamarm.events import bulk
from streamarm.events import decoding as formats
from streamarm.events.building import NotPlain, block_of_baskets, block_of_events, json_of
from streamarm.events.exporting import events_of
from streamarm.events.feeds.feed import Feed
from streamarm.events.feeds.mapping import mapping_of
from streamarm.events.outline import outline
from streamarm.files.catalogues import read_catalogue, read_taxonomy
from streamarm.files.contents import contents_of
from streamarm.files.options import reading_of
from streamarm.files.records import records
from streamarm.files.sources import read
from streamarm.log.digests import digests_of
from streamarm.log.schema import pack_block, unpack_block
from streamarm.publish.wire import WIRE_FORMAT, Assembler
from streamarm.rules.query import Query
from streamarm.subscribing.replica import Replica
from tests.feeds.samples import SAMPLES
from tests.files.test_line_items import workbook

NOW_US = 1_800_000_000 * 10**6


def _check_logged(batch):
    """Whatever is accepted can be logged and read back, and whatever is rejected can be reported."""
    if batch.events:
        block = block_of_events(batch.events, np.full(len(batch.events), NOW_US))
        stored = unpack_block(pack_block(block))
        assert len(digests_of(stored)) == len(batch.events)
        assert json_of(events_of(stored)) == json_of(events_of(block))
    assert all(rejection.error.encode() for rejection in batch.rejections)
    assert not formats.from_records(list(map(msgspec.json.encode, batch.scheduled)), 2 * NOW_US).rejections


def logged(batch):
    block = block_of_events(batch.events, np.full(len(batch.events), NOW_US), batch.baskets)
    return json_of(events_of(block)), batch.rejections


def in_bulk(name, delivery):
    """The quick decoder's batch, which must be logged just as the ordinary one's."""
    with patch.multiple(bulk, LEAST_BYTES=1, LEAST_RECORDS=1):
        batch = getattr(bulk, name)(delivery, NOW_US)
    assert logged(batch) == logged(getattr(formats, name)(delivery, NOW_US))
    return batch


def events(data):
    for decode in (formats.from_json, formats.from_ndjson, formats.from_msgpack):
        with suppress(InputError):
            _check_logged(decode(data, NOW_US))
    parts = data.split(b"\n")
    for name in ("from_json", "from_ndjson", "from_msgpack", "from_records"):
        with suppress(InputError):
            in_bulk(name, parts if name == "from_records" else data)
    batch = formats.from_records(parts, NOW_US)
    assert len(batch.events) + len(batch.rejections) == len(parts)
    _check_logged(batch)


@cache
def _feeds():
    return [Feed(name, mapping_of(name, {})) for name in SAMPLES]


def feeds(data):
    for feed in _feeds():
        batch = feed.decode([data], NOW_US)
        assert batch.skipped >= 0
        _check_logged(batch)


def _depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(_depth, inner), default=0) if isinstance(value, dict | list) else 0


def blocks(data):
    """The kernels that walk raw bytes agree with a decoder."""
    assert outline([data]).containers[0] <= len(data)
    with suppress(ValueError, TypeError, RecursionError, msgpack.StackError, NotPlain):
        baskets = msgpack.unpackb(data)
        if type(baskets) is list and _depth(baskets) < 100:
            assert outline([msgpack.packb(baskets)]).depths[0] == _depth(baskets)
            block = block_of_baskets(baskets)
            assert len(block) == len(baskets)
            if all(type(item) in (str, int) for basket in baskets for item in basket or ()):
                names = [str(item) for basket in baskets for item in basket or () if str(item).strip()]
                assert [block.names[code] for code in block.items] == names


def files(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.csv")
        path.write_bytes(data)
        with suppress(InputError):
            block = read(path, reading_of({}))
            assert block.sizes.sum() == len(block.items) == len(block.quantities)
            assert all(name.strip() for name in block.names)
            with contents_of(path, reading := reading_of({})) as contents:
                assert sum(1 for _ in records(contents, reading)) == len(block)
        for read_table in (read_catalogue, read_taxonomy):
            with suppress(InputError):
                read_table(path)


def updates(data):
    assembler, replica = Assembler(), Replica(Query(), None)
    with suppress(StreamarmError):
        for packet in filter(None, map(assembler.add, data.split(b"\n"))):
            if (packet.label.type == "snapshot" or packet.follows(replica.version_id)) and (
                update := replica.apply(packet)
            ):
                assert all(len(list(rules)) == len(rules) for rules in (update.rules, update.added, update.removed))


def _part(kind, version, **fields):
    header = {"format": WIRE_FORMAT, "type": kind, "version": version, "id": f"log-{version}", "part": 1, "parts": 1}
    return json.dumps(header | {"baskets": 9, "limited": False, "frequent_items": 3} | fields).encode()


_EVENT = {"id": "a", "version": 2, "ts": "2025-03-01T10:00:00Z", "items": ["x", 7, {"id": "y", "qty": 2}, None]}
_EVENTS = [_EVENT, {"id": 7, "line": 1, "void": True, "ts": 1.7e9, "attrs": {"a": 1.5, "b": True}}]
_MESSAGES = [sample(1, ["a", "b"]) for sample in SAMPLES.values()]
_RULES = [[["a"], ["b"], 3, 4, 6], [["a", "s=1"], ["b"], 2, 2, 6, ["product", "attribute"], ["product"]]]
SEEDS = {
    updates: [_part("snapshot", 1, rules=_RULES) + b"\n" + _part("delta", 2, previous_id="log-1", removed=_RULES[:1])],
    events: [json.dumps(_EVENTS).encode(), "\n".join(map(json.dumps, _EVENTS)).encode(), msgpack.packb(_EVENTS)],
    feeds: [*(json.dumps(message).encode() for message in _MESSAGES), *map(msgpack.packb, _MESSAGES)],
    blocks: [msgpack.packb([["tea", "a longer name", 17, None, 2.0], [], ["tea", {"id": "jam", "qty": 2}, 2**40]])],
    files: [
        b'order,sku,qty,date\n1,tea,1.5,13/02/2024 10:00 PM\n1,"a, b",-1,2024-02-13T10:00Z\n2,007,"1 200",1 Mar 2024\n',
        b"Title\n\nreceipt;item;date;time\r\n1;caf\xe9;45000;10:00\r\n",
        b"id,a,b,c\n1,1,0,x\n2,0,1,\n",
        b"Item 1,Item 2\na,b\nc,NaN\n",
        b'{"order": 1, "sku": "a", "qty": 2, "ts": 1700000000}',
        gzip.compress(b"a b\nc\n"),
        workbook(Sales=[["order", "sku", "qty", "date"], [1, "a", 1.5, date(2024, 3, 1)]]),
        pd.DataFrame({"order": [1], "sku": ["a"], "date": [date(2024, 3, 1)]}).to_parquet(compression=None),
        b'[["a", 1], {"items": ["b"]}]',
    ],
}
