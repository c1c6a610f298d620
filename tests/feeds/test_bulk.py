"""The quick way through a large delivery gives what the ordinary one does."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import msgpack
import numba
from hypothesis import given
from hypothesis import strategies as st

from streamarm.events import tokens
from streamarm.events.bulk import LEAST_BYTES
from tests.fuzz.targets import in_bulk
from tests.support import data

_PLAIN = ["tea", "17", 17, -1, " ", "", None, 'a"],\\', "é" * 1000, "x" * 29, "x" * 30]
_OBJECTS = [{"id": "tea", "qty": 2, "price": [1]}, {"id": 17, "qty": 0}]
_BAD = [1.5, True, ["tea"], "x" * 1001, 2**63, {"qty": 1}]
_items = st.lists(st.sampled_from(_PLAIN * 4 + _OBJECTS + _BAD), max_size=4)
_events = st.fixed_dictionaries({"items": _items}) | st.fixed_dictionaries(
    {}, optional={"items": _items | st.sampled_from([None, "tea", {}, 0]), "id": st.just("a"), "void": st.booleans()}
)


@given(st.lists(_events, min_size=1, max_size=3), st.sampled_from([None, 1]), st.booleans())
def test_it_takes_the_deliveries_without_a_bad_event(events, indent, is_ascii):
    texts = [json.dumps(event, ensure_ascii=is_ascii).encode() for event in events]
    packed = in_bulk("from_msgpack", msgpack.packb(events)), in_bulk("from_records", list(map(msgpack.packb, events)))
    written = (
        in_bulk("from_json", json.dumps(events, indent=indent, ensure_ascii=is_ascii).encode()),
        in_bulk("from_ndjson", b"\n".join(texts)),
        in_bulk("from_records", texts),
    )
    is_good = not packed[0].rejections
    is_plain = is_good and not any(item in _OBJECTS for event in events for item in event.get("items") or ())
    assert [batch.baskets is not None for batch in (*packed, *written)] == [is_good] * 2 + [is_plain] * 3


def test_an_item_written_in_two_ways_is_one_item():
    deliveries = [("from_msgpack", b"\x91\x81\xa5items\x92" + ways) for ways in (b"\xa1a\xd9\x01a", b"\x07\xcc\x07")]
    deliveries += [("from_json", b'[{"items": [ ]}, {"items": [%b]}]' % ways) for ways in (rb'"a","\u0061"', b"7 ,7")]
    for name, body in deliveries:
        block = in_bulk(name, body).baskets
        assert (len(block.names), block.baskets.sizes[-1]) == (1, 1)


def test_large_and_small_requests_share_blocks(start_daemon):
    daemon = start_daemon("--window", "all")
    baskets = data.shop(5000)
    bodies = [[{"items": basket} for basket in baskets[:size]] for size in (5000, 1, 2) * 4]
    assert len(msgpack.packb(bodies[0])) > LEAST_BYTES

    def post(body):
        headers = {"Content-Type": "application/msgpack"}
        return daemon.http.post("/v1/events", content=msgpack.packb(body), headers=headers).json()["accepted"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(post, bodies)) == list(map(len, bodies))
    daemon.assert_exact([event["items"] for body in bodies for event in body])


def test_names_that_differ_only_in_the_high_byte_of_each_word_spread_over_the_table():
    keys = [(a << 56, b << 56, c << 56) for a, b, c in product(range(48, 68), repeat=3)]
    cell_of = numba.njit(lambda key, multiplier: tokens._cell_of(key, multiplier, 20))
    assert len({cell_of(key, 0x5851F42D4C957F2D) for key in keys}) > 0.9 * len(keys)
