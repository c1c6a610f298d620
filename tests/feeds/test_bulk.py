"""The quick way through a large msgpack body gives what the ordinary one does."""

from concurrent.futures import ThreadPoolExecutor

import msgpack
from hypothesis import given
from hypothesis import strategies as st

from streamarm.formats.bulk import LEAST_BYTES, from_bulk
from streamarm.formats.events import from_msgpack
from tests.fuzz.targets import NOW_US, logged
from tests.support import data

_GOOD = ["tea", "17", 17, " ", None, "é" * 1000, {"id": "tea", "qty": 2, "price": [1]}, {"id": 17, "qty": 0}]
_BAD = [1.5, True, b"tea", ["tea"], "x" * 1001, 2**63, {"qty": 1}, msgpack.ExtType(1, b"x")]
_items = st.lists(st.sampled_from(_GOOD * 6 + _BAD), max_size=4)
_events = st.fixed_dictionaries({"items": _items}) | st.fixed_dictionaries(
    {}, optional={"items": _items | st.sampled_from([None, "tea", {}, 0]), "id": st.just("a"), "void": st.booleans()}
)


@given(st.lists(_events, max_size=3))
def test_it_takes_the_bodies_without_a_bad_event(events):
    body = msgpack.packb(events)
    ordinary, bulk = from_msgpack(body, NOW_US), from_bulk(body, NOW_US)
    assert (bulk and logged(bulk)) == (None if ordinary.rejections else logged(ordinary))


def test_an_item_written_in_two_ways_is_one_item():
    for ways in (b"\xa1a\xd9\x01a", b"\x07\xcc\x07"):
        block = from_bulk(b"\x91\x81\xa5items\x92" + ways, NOW_US).baskets
        assert (len(block.names), block.baskets.sizes.tolist()) == (1, [1])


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
