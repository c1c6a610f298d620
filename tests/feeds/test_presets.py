import json
from datetime import UTC, datetime, timedelta
from itertools import count, permutations

import msgpack
import pytest

import streamarm
from streamarm.events.event import Line
from streamarm.events.feeds.mapping import presets
from streamarm.times import now_us
from tests.feeds import samples
from tests.feeds.samples import CUSTOMER, EMAIL, SAMPLES, STREET
from tests.feeds.test_mappings import feed_of
from tests.files.support import command, saved
from tests.support import oracle
from tests.support.servers import eventually

_orders = count()


def test_every_preset_has_a_sample():
    assert SAMPLES.keys() == presets().keys()


@pytest.mark.parametrize("pack", [lambda message: json.dumps(message).encode(), msgpack.packb], ids=["json", "msgpack"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sale_has_its_items_time_and_store(name, pack):
    batch = feed_of(name).decode([pack(SAMPLES[name](7, ["tea", "jam"]))], now_us())
    assert (batch.rejections, batch.skipped) == ([], 0)
    lines = [line for event in batch.events for line in event.items if line and line.id]
    assert lines == [Line("tea", 2), Line("jam", 2)]
    for event in batch.events:
        assert event.id == (2**60 + 7 if name == "shopify" else f"{name[:2]}7".replace("cl", "ce"))
        assert event.ts == datetime.fromisoformat(samples.OPENED).timestamp()
        assert name == "debezium" or str(event.attrs["store"]) == "12"


def lives(name, prefix):
    """Every order in which a sale, its redelivery, an edit and a cancellation can come; and the baskets that stand."""
    messages, standing = [], []
    for steps in [(0, 0), (0, 0, 1), (0, 0, 1, 2)]:
        for revisions in sorted(set(permutations(steps))):
            order = next(_orders)
            items = {0: ["tea", f"sold {order}"], 1: ["tea", f"edited {order}"], 2: ["tea", "cancelled"]}
            messages += [SAMPLES[name](order, [prefix + item for item in items[n]], n, n == 2) for n in revisions]
            standing += [] if 2 in steps else [items[max(steps)]]
    return messages, oracle.itemsets(standing, 1)


@pytest.mark.parametrize("door", ["http", "redis"])
@pytest.mark.parametrize("name", SAMPLES)
def test_sale_redelivery_edit_and_cancellation_in_any_order(shop, name, door):
    messages, expected = lives(name, prefix := f"{name} by {door}: ")
    conflicts = shop.get("status")["outcomes"]["conflict"]
    for message in messages:
        if door == "http":
            assert shop.deliver(name, message).json()["rejected"] == []
        else:
            shop.add(name, message)
    assert shop.itemsets_of(prefix) == expected
    assert shop.get("status")["outcomes"]["conflict"] == conflicts


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_of_messages_is_mined_alike(tmp_path, name):
    messages, expected = lives(name, "")
    path = saved(tmp_path, "\n".join(map(json.dumps, messages)))
    assert oracle.as_itemsets(streamarm.frequent_itemsets(path, min_count=1, feed=name)) == expected


def line_of(**fields):
    return samples.shopify(1, []) | {"line_items": [{"sku": "tea", "quantity": 1} | fields]}


@pytest.mark.parametrize(
    ("name", "message", "baskets"),
    [
        ("shopify", line_of(sku="", variant_id=17), [[17]]),
        ("shopify", line_of(sku=None, variant_id=None, title="Gift wrap"), [["Gift wrap"]]),
        ("shopify", line_of(current_quantity=0, fulfillment_status="fulfilled"), [["tea"]]),
        ("shopify", line_of() | {"test": True}, []),
        ("shopify", {"orders": [line_of(), line_of()]}, [["tea"], ["tea"]]),
        ("shopify", {"orders": []}, []),
        ("square", {"id": "a", "line_items": [{"name": "Custom", "quantity": "1"}]}, [["Custom"]]),
        ("square", {"id": "a", "state": "OPEN"}, []),
        ("square", {"id": "a", "state": "DRAFT", "line_items": [{"name": "x"}]}, []),
        ("square", {"id": "a", "state": "COMPLETED", "returns": [{"return_line_items": []}]}, []),
        ("toast", {"guid": "a", "checks": [{"selections": [{"item": {"guid": "tea"}}]}]}, [["tea"]]),
        ("toast", {"guid": "a", "checks": [], "createdInTestMode": True}, []),
        ("segment", samples.segment(1, ["tea"]) | {"event": "Order Refunded"}, []),
        ("segment", {"batch": [{"type": "identify", "traits": CUSTOMER}]}, []),
        ("cloudevents", {"specversion": "1.0", "source": "till", "id": "1", "data": {"items": ["tea"]}}, [["tea"]]),
        ("cloudevents", {"id": "a", "items": ["tea"]}, [["tea"]]),
        ("debezium", None, []),
        ("debezium", {"schema": None, "payload": None}, []),
        ("debezium", {"op": "c", "after": {"id": 1, "order_id": 1, "product_id": 17}}, [[17]]),
    ],
)
def test_what_vendors_also_send(name, message, baskets):
    batch = feed_of(name).decode([json.dumps(message).encode()], now_us())
    assert ([list(event.items) for event in batch.events], batch.rejections) == (baskets, [])


def test_a_square_notice_says_that_it_has_no_items(shop):
    answer = shop.deliver("square", {"type": "order.updated", "data": {"object": {"order_updated": {"order_id": "a"}}}})
    assert answer.status_code == 400
    assert "fetch the order" in answer.json()["error"]


def test_shopify_must_sign(shop):
    body = json.dumps(samples.shopify(next(_orders), ["forged"])).encode()
    for headers in ({}, samples.signed(body, "another secret"), samples.signed(body + b" ")):
        assert shop.http.post("/v1/feeds/shopify", content=body, headers=headers).status_code == 401
    without_secret = shop.http.post("/v1/feeds/unconfigured", content=body, headers=samples.signed(body, ""))
    assert without_secret.status_code == 403
    assert "STREAMARM_SECRET_UNCONFIGURED" in without_secret.text
    assert shop.itemsets_of("forged") == {}


def test_a_scheduled_order_counts_when_its_time_comes_unless_it_is_cancelled(shop):
    opened, kept, cancelled = (datetime.now(UTC) + timedelta(days=3)).isoformat(), next(_orders), next(_orders)
    for order, item in ((kept, "later tea"), (kept, "later tea"), (cancelled, "later jam")):
        answer = shop.deliver("toast", samples.toast(order, [item], opened=opened)).json()
        assert answer == {"accepted": 0, "rejected": [], "skipped": 0, "scheduled": 1}
    shop.deliver("toast", samples.toast(cancelled, ["later jam"], 1, is_cancelled=True, opened=opened))
    assert shop.itemsets_of("later ") == {}

    # Three days pass: the orders and their places in the queue move back by that much.
    [key] = shop.redis.keys("*scheduled")
    for event, due in shop.redis.zrange(key, 0, -1, withscores=True):
        assert due == pytest.approx(datetime.fromisoformat(opened).timestamp(), abs=1e-3)
        shop.redis.zadd(key, {json.dumps(json.loads(event) | {"ts": due - 3 * 86_400}): due - 3 * 86_400})
    eventually(lambda: shop.redis.zcard(key) == 2)
    assert shop.itemsets_of("later ") == {("tea",): 1}


def spoilt(value):
    """The message with each value in turn replaced by the customer's details, and once cut short."""
    if isinstance(value, dict):
        yield from (value | {key: other} for key, each in value.items() for other in (CUSTOMER, *spoilt(each)))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in (CUSTOMER, *spoilt(value[0])))


def test_customers_details_reach_no_answer_log_or_store(shop):
    answers, before = [], shop.redis.xlen("streamarm:dead-letters")
    for name, sample in SAMPLES.items():
        message = sample(next(_orders), ["private"])
        # All that is put into a CloudEvent's `attrs` is mapped, and so meant to be kept.
        bad = [json.dumps(each) for each in spoilt(message) if '"attrs": {"email' not in json.dumps(each)]
        body = "\n".join([*bad, json.dumps(message)[:-1]]).encode()
        answers.append(shop.deliver(name, body, **{"Content-Type": "application/x-ndjson"}).text)
        answers.append(shop.http.post("/v1/events", json=message).text)
        answers.append(command("check", "-", "--feed", name, stdin=body))
        shop.add(name, json.dumps(message)[:-1].encode())
        shop.add("misspelt", message)
    answers.append(shop.get("rules", limit=0))
    letters = shop.redis.xrange("streamarm:dead-letters")
    assert len(letters) > before + 30
    assert [each for each in (*answers, *letters, shop.log) if EMAIL in str(each) or STREET in str(each)] == []
