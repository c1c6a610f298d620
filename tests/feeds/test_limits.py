import json
import sys
import tracemalloc
import zlib
from pathlib import Path

import msgpack
import pytest

from streamarm.errors import InputError
from streamarm.events import decoding
from streamarm.events.limits import (
    MAX_ATTRS,
    MAX_BODY_BYTES,
    MAX_CONTAINERS,
    MAX_DEPTH,
    MAX_EVENTS_PER_BODY,
    MAX_ITEMS_PER_BASKET,
    MAX_TEXT_LENGTH,
)
from streamarm.times import now_us
from tests.feeds.test_mappings import feed_of

GOOD = {"items": ['a "[{\\']}
FEED = feed_of("own", lines="items", attrs="attrs")


def through_feed(body, arrival_us):
    return FEED.decode([body], arrival_us, is_one_body=True)


def lines_through_feed(body, arrival_us):
    return FEED.decode(decoding.lines_of(body), arrival_us, is_one_body=True)


def nested(levels):
    return GOOD | {"more": json.loads("[" * (levels - 1) + "]" * (levels - 1))}


@pytest.mark.parametrize(
    ("event_of", "limit"),
    [
        (lambda size: {"items": list(range(size))}, MAX_ITEMS_PER_BASKET),
        (lambda size: {"items": ["é" * size]}, MAX_TEXT_LENGTH),
        (lambda size: GOOD | {"attrs": dict.fromkeys(map(str, range(size)), 1)}, MAX_ATTRS),
        (nested, MAX_DEPTH),
    ],
    ids=["items", "name", "attributes", "nesting"],
)
def test_an_event_at_a_limit_is_accepted_and_one_past_it_is_not(event_of, limit):
    batch = [event_of(limit), event_of(limit + 1), GOOD]
    records = [json.dumps(event).encode() for event in batch]
    for decoded in (
        decoding.from_json(json.dumps(batch).encode(), now_us()),
        decoding.from_msgpack(msgpack.packb(batch), now_us()),
        decoding.from_records(records, now_us()),
        FEED.decode(records, now_us()),
    ):
        [rejection] = decoded.rejections
        assert (len(decoded.events), rejection.number) == (2, 1)
        assert str(limit) in rejection.error


def test_no_depth_takes_the_batch_down():
    good = json.dumps(GOOD).encode()
    for batch in (
        decoding.from_json(b"[%b, %b%b, %b] \n" % (good, b"[" * 100_000, b"]" * 100_000, good), now_us()),
        decoding.from_msgpack(
            b"\x93%b%b\x90%b" % (msgpack.packb(GOOD), b"\x91" * 100_000, msgpack.packb(GOOD)), now_us()
        ),
    ):
        assert (len(batch.events), [rejection.number for rejection in batch.rejections]) == (2, [1])


def repeated(start, piece, end):
    return start + piece * ((MAX_BODY_BYTES // 2) // len(piece)) + end


MANY = MAX_CONTAINERS + 1
FLOODS = {
    "events": (decoding.from_json, lambda: repeated(b"[", b"{},", b"{}]")),
    "lines": (decoding.from_ndjson, lambda: repeated(b"", b"{}\n", b"")),
    "msgpack events": (decoding.from_msgpack, lambda: b"\xdd" + MANY.to_bytes(4) + b"\x80" * MANY),
    "nesting": (decoding.from_json, lambda: repeated(b"", b"[", b"")),
    "items": (decoding.from_json, lambda: repeated(b'[{"items": [', b'"ab",', b"1]}]")),
    "attributes": (
        decoding.from_json,
        lambda: b'{"attrs": {%b"a":1}}' % b"".join(b'"%d":1,' % n for n in range(500_000)),
    ),
    "a name": (decoding.from_json, lambda: repeated(b'{"items": ["', b"a", b'"]}')),
    "a feed's messages": (through_feed, lambda: repeated(decoding.BOM + b"[", b'"ab",', b"1]")),
    "a feed's items": (through_feed, lambda: repeated(b'{"items": [', b'"ab",', b"1]}")),
    "a feed's arrays": (through_feed, lambda: b'{"a": [%b1]}' % (b"[%b[]]," % (b"[]," * 3000) * 2000)),
    "a feed's msgpack": (through_feed, lambda: msgpack.packb({"a": [[[]] * 3000] * 2000})),
    "a feed's lines": (lines_through_feed, lambda: repeated(b"", b'{"a": [%b1]}\n' % (b"[]," * 1000), b"")),
    "a feed's arrays in lines": (lines_through_feed, lambda: repeated(b"", b"[%b1]\n" % (b'"ab",' * 1000), b"")),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_is_refused_before_it_is_built(flood):
    decode, body = FLOODS[flood][0], FLOODS[flood][1]()
    decode(b"[]", now_us())
    tracemalloc.start()
    try:
        batch = decode(body, now_us())
        assert (batch.events, len(batch.rejections)) == ([], 1)
    except InputError as error:
        assert "may" in str(error)  # noqa: PT017 (a body is refused whole, or as its one event)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3 * MAX_BODY_BYTES


def test_an_oversized_record_spares_the_others_of_its_fetch():
    flood = b"[%b1]" % (b"1," * MAX_EVENTS_PER_BODY)
    batch = FEED.decode([json.dumps(GOOD).encode(), flood, b" " * (MAX_BODY_BYTES + 1)], now_us())
    assert (len(batch.events), [rejection.number for rejection in batch.rejections]) == (1, [1, 2])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the daemon's peak memory from /proc")
@pytest.mark.parametrize("path", ["/v1/events", "/v1/feeds/square"])
def test_a_compressed_gigabyte_is_refused_without_being_inflated(shop, path):
    def peak():
        return int(Path(f"/proc/{shop.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) << 10

    packer = zlib.compressobj(wbits=31)
    first, again = (packer.compress(b" " * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    before = peak()
    answer = shop.http.post(path, content=first + again * 1024, headers={"Content-Encoding": "gzip"})
    assert answer.status_code == 413
    assert peak() - before < 5 * MAX_BODY_BYTES
