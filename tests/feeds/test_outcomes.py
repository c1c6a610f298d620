"""Received equals rejected, skipped and scheduled, plus each view's outcomes."""

import json
from collections import Counter
from itertools import count

import msgpack
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from streamarm.events import decoding
from streamarm.times import now_us
from tests.feeds import samples

_examples = count()
_good = st.fixed_dictionaries(
    {"items": st.lists(st.sampled_from(["sum a", "sum b", 17, None, "", {"id": "sum c", "qty": 0}]), max_size=2)},
    optional={
        "id": st.sampled_from("xyz"),
        "version": st.integers(0, 1),
        "ts": st.sampled_from(["2025-03-01T10:00:00Z", 1_000_000_000]),
        "attrs": st.sampled_from([{"store": "leeds"}, {"store": "york", "customer": 1}]),
    },
)
_parts = st.sampled_from([{"id": "x", "void": True}, {"id": "w", "line": 1, "items": ["sum a"]}])
_BAD = [7, "tea", {}, {"void": True}, {"items": [[1]]}, {"items": [], "ts": 1e15}, {"items": [], "attrs": [1]}]
_BAD.append({"items": [], "deep": json.loads("[" * 70 + "]" * 70)})
_mixed = st.lists(_good | _good | _parts | st.sampled_from(_BAD), min_size=1, max_size=8)
_ENCODINGS = {
    "application/json": (json.dumps, decoding.from_json),
    "application/x-ndjson": (lambda batch: "\n".join(map(json.dumps, batch)), decoding.from_ndjson),
    "application/msgpack": (msgpack.packb, decoding.from_msgpack),
}


@given(_mixed)
def test_every_encoding_rejects_the_bad_events_and_no_others(batch):
    bad = [at for at, event in enumerate(batch) if event in _BAD]
    records = [json.dumps(event).encode() if at % 2 else msgpack.packb(event) for at, event in enumerate(batch)]
    decoded = [decoding.from_records(records, now_us())]
    for encode, decode in _ENCODINGS.values():
        body = encode(batch)
        decoded.append(decode(body.encode() if isinstance(body, str) else body, now_us()))
    for each in decoded:
        assert [rejection.number for rejection in each.rejections] == bad
        assert each.events == decoded[0].events
        assert len(each.events) == len(batch) - len(bad)


def tallies(shop):
    views = {view: Counter(shop.get("status", view=view)["outcomes"]) for view in ("default", "leeds", "weekly")}
    doors = Counter(letters=shop.redis.xlen("streamarm:dead-letters"))
    for family in text_string_to_metric_families(shop.http.get("/metrics").text):
        for sample in family.samples:
            doors[sample.name.removeprefix("streamarm_events_").removesuffix("_total")] += sample.value
    return doors, views


def test_received_is_the_sum_of_the_outcomes(shop):
    doors_before, views_before = tallies(shop)
    expected = Counter()

    @settings(max_examples=60)
    @given(_mixed, st.sampled_from([*_ENCODINGS, "redis"]), st.lists(st.sampled_from(["sale", "refund", "junk"])))
    def deliver(batch, door, messages):
        run = next(_examples) // 6
        expected.update("rejected" if event in _BAD else "accepted" for event in batch)
        expected.update({"sale": "accepted", "refund": "skipped", "junk": "rejected"}[kind] for kind in messages)
        batch = [e | {"id": f"{e['id']}{run}"} if e not in _BAD and "id" in e else e for e in batch]
        sale = samples.segment(f"sum{run}", ["sum a"])
        orders = [{"sale": sale, "refund": sale | {"event": "Order Refunded"}, "junk": 7}[kind] for kind in messages]
        if door == "redis":
            for event in batch:
                shop.add(None, event)
            shop.add("segment", orders)
        else:
            body = _ENCODINGS[door][0](batch)
            answer = shop.http.post("/v1/events", content=body, headers={"Content-Type": door}).json()
            assert answer["accepted"] + len(answer["rejected"]) == len(batch)
            answer = shop.deliver("segment", orders).json()
            assert answer["accepted"] + len(answer["rejected"]) + answer["skipped"] == len(orders)

    deliver()
    doors, views = tallies(shop)
    assert {key: doors[key] - doors_before[key] for key in expected} == expected
    assert doors["letters"] - doors_before["letters"] >= expected["rejected"]
    outcomes = [views[view] - views_before[view] for view in views]
    assert [each.total() for each in outcomes] == [expected["accepted"]] * 3
    assert set().union(*outcomes) == {"counted", "duplicate", "conflict", "replaced", "voided", "late", "filtered"}
