import base64
import hmac
import json
from datetime import UTC, datetime, timedelta
from itertools import count, permutations
from pathlib import Path

import httpx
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

CASES = Path(__file__).parents[1] / "cases/feeds"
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


def basket_list(messages, name, **options):
    found = streamarm.frequent_itemsets(messages, min_count=1, feed=name, **options)
    return found.sets.baskets, oracle.as_itemsets(found)


def case(name):
    text = (CASES / name).read_text()
    return [each for each in map(json.loads, text.splitlines()) if each]


def decoded(name, *messages):
    return feed_of(name).decode([json.dumps(each).encode() for each in messages], now_us())


PAID = {
    "shopify": line_of(quantity=3, price="2.50", discount_allocations=[{"amount": "0.25"}, {"amount": "1.00"}]),
    "square": {
        "id": "a",
        "line_items": [{"name": "tea", "quantity": "3", "total_money": {"amount": 625, "currency": "USD"}}],
    },
    "toast": {"guid": "a", "checks": [{"selections": [{"item": {"guid": "tea"}, "quantity": 3, "price": 6.25}]}]},
    "segment": {
        "event": "Order Completed",
        "properties": {"order_id": 1, "products": [{"sku": "tea", "price": 1.25, "quantity": 5}]},
    },
    "cloudevents": {"id": "a", "items": [{"id": "tea", "amount": "6.25"}]},
    "debezium": {
        "op": "c",
        "after": {"id": 1, "order_id": 1, "product_id": "tea", "quantity": 5, "unit_price": "1.25"},
    },
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_line_has_what_was_paid(name):
    assert streamarm.frequent_itemsets([PAID[name]], min_count=1, feed=name)[0].revenue == 6.25


def test_money_that_needs_care():
    yen = {"id": "a", "line_items": [{"name": "tea", "total_money": {"amount": 300, "currency": "JPY"}}]}
    [event] = decoded("square", yen).events
    assert (event.items[0].amount, event.currency) == (300, "JPY")
    assert "`amount` must be a number" in decoded("shopify", line_of(price="free")).rejections[0].error
    row = PAID["debezium"]["after"] | {"unit_price": "AH0="}
    assert decoded("debezium", {"op": "c", "after": row}).events[0].items[0].amount is None


def test_toast_and_square_bring_their_modifiers():
    side = {
        "item": {"guid": "salad"},
        "modifiers": [{"item": {"guid": "ranch"}}, {"item": {"guid": "x"}, "voided": True}],
    }
    modifiers = [{"item": {"guid": "bacon"}}, {"item": {"guid": "egg"}, "voided": True}, {"item": None}, side]
    order = {"guid": "a", "checks": [{"selections": [{"item": {"guid": "burger"}, "modifiers": modifiers}]}]}
    assert decoded("toast", order).events[0].items[0].modifiers == ("bacon", "salad", "ranch")
    line = {"name": "burger", "modifiers": [{"catalog_object_id": "M1", "name": "Bacon"}, {"name": "No onion"}]}
    assert decoded("square", {"id": "a", "line_items": [line]}).events[0].items[0].modifiers == ("M1", "No onion")


def test_an_order_without_a_purchase_is_no_basket():
    [rejection] = decoded("segment", samples.segment(1, [None, ""])).rejections
    assert rejection.error.startswith("no line has an item at `product_id || sku")
    sale, emptied, refilled = (samples.shopify(1, items, at) for at, items in enumerate((["tea"], [], ["jam"])))
    assert basket_list([sale, emptied], "shopify") == (0, {})
    assert basket_list([emptied, sale, refilled], "shopify") == (1, {("jam",): 1})


def test_a_square_tab_grows_without_a_version():
    def tab(minute, *items):
        return {"id": "a", "updated_at": samples.changed_at(minute), "line_items": [{"name": item} for item in items]}

    assert basket_list([tab(1, "a"), tab(3, "a", "b"), tab(2, "c")], "square") == (1, oracle.itemsets(["ab"], 1))
    assert "`errors`" in decoded("square", {"errors": [{"code": "UNAUTHORIZED"}]}).rejections[0].error


def test_debezium_rows_that_come_back_or_move():
    changes = case("debezium-lines-rewritten.jsonl")
    for order in (changes, changes[::-1], changes * 2):
        assert basket_list(order, "debezium") == (1, oracle.itemsets([["tea", "jam", "milk"]], 1))
    moved = samples.debezium(2, 1, "jam", "u", lsn=50)
    moved["payload"]["before"] = moved["payload"]["before"] | {"order_id": "de1"}
    first = [samples.debezium(1, 0, "tea"), samples.debezium(1, 1, "jam")]
    assert basket_list([*first, moved], "debezium") == (2, {("tea",): 1, ("jam",): 1})
    times = {event.ts for event in decoded("debezium", *case("debezium-date-column.jsonl")).events}
    assert times == {datetime(2027, 1, 4, tzinfo=UTC).timestamp()}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (case("debezium-default-identity.jsonl")[-1], "REPLICA IDENTITY FULL"),
        (case("debezium-truncate.jsonl")[-1], "truncated"),
        ({"op": "c", "after": {"order_id": 1, "product_id": "tea"}}, "map `line`"),
        ({"id": 1, "order_id": 1, "product_id": "tea"}, "ExtractNewRecordState"),
    ],
)
def test_debezium_messages_that_cannot_be_followed(message, cause):
    batch = decoded("debezium", message, {"ts_ms": 1}, {"status": "END", "id": "7", "event_count": 1})
    assert (batch.events, batch.skipped, len(batch.rejections)) == ([], 2, 1)
    assert cause in batch.rejections[0].error


def test_a_shopify_tip_and_a_removed_line_are_no_products():
    assert basket_list(case("shopify-tip-and-removed-line.json"), "shopify") == (1, {("A",): 1})


def test_of_two_shopify_edits_in_a_second_the_later_stands(shop):
    for name, step in (("in order ", 1), ("swapped ", -1)):
        order, other = next(_orders), next(_orders)
        for items, moment in ((["tea"], "100"), (["jam"], "900"))[::step]:
            header = {"X-Shopify-Triggered-At": f"2025-03-01T10:00:00.{moment}123456Z"}
            shop.deliver("shopify", samples.shopify(order, [name + item for item in items]), **header)
        for items in (["rye"], ["rye", "fig"])[::step]:
            shop.add("shopify", samples.shopify(other, [name + item for item in items]))
        assert shop.itemsets_of(name) == oracle.itemsets([["jam"], ["rye", "fig"]], 1)


def test_a_webhook_is_not_told_to_retry_what_was_dead_lettered(shop):
    answer = shop.deliver("shopify", samples.shopify(next(_orders), ["tea"]) | {"created_at": "soon"})
    assert (answer.status_code, len(answer.json()["rejected"])) == (200, 1)


def test_toast_signs_the_body_and_its_timestamp(start_daemon):
    daemon = start_daemon("--feed", "toast", env={"STREAMARM_TOKEN": "token", "STREAMARM_SECRET_TOAST": "key"})
    body = json.dumps(samples.toast(1, ["tea"]) | {"timestamp": samples.OPENED}).encode()

    def status(signed):
        headers = {"Toast-Signature": base64.b64encode(hmac.digest(b"key", signed, "sha256"))} if signed else {}
        return httpx.post(f"{daemon.url}/v1/feeds/toast", content=body, headers=headers, trust_env=False).status_code

    assert [status(signed) for signed in (None, body, body + samples.OPENED.encode())] == [401, 401, 200]
    assert daemon.http.post("/v1/feeds/toast", content=body).status_code == 200
    assert daemon.http.post("/v1/feeds/toast", content=body, headers={"Authorization": "Bearer x"}).status_code == 401


@pytest.mark.parametrize("step", [1, -1])
def test_an_order_that_is_moved_waits_for_its_new_time(shop, step):
    order, times = next(_orders), [datetime.now(UTC) + timedelta(days=days) for days in (5, 6)]
    for revision, time in list(enumerate(times))[::step]:
        shop.deliver("toast", samples.toast(order, ["moved"], revision, opened=time.isoformat()))
    waiting = shop.redis.zrange("streamarm:scheduled", 0, -1, withscores=True)
    [(event, due)] = [each for each in waiting if json.loads(each[0])["id"] == f"to{order}"]
    assert due == pytest.approx(times[1].timestamp(), abs=1e-3)
    shop.redis.zrem("streamarm:scheduled", event)


@pytest.mark.parametrize("event", ["Completed Order", "order_completed", "completed order"])
def test_segments_older_names(event):
    message = {"event": event, "properties": {"orderId": 1, "products": [{"id": "tea"}]}}
    assert basket_list([message], "segment") == (1, {("tea",): 1})
    assert basket_list([message, message | {"event": "Cancelled Order"}], "segment") == (0, {})


def test_cloudevents_in_base64_and_their_handshake(shop):
    message = samples.cloudevents(7, ["tea"])
    wrapped = message | {"data": None, "data_base64": base64.b64encode(json.dumps(message["data"]).encode()).decode()}
    assert decoded("cloudevents", wrapped).events == decoded("cloudevents", message).events != []
    assert len(decoded("cloudevents", wrapped | {"data_base64": "bm90IGpzb24="}).rejections) == 1
    answer = shop.http.options("/v1/feeds/cloudevents", headers={"WebHook-Request-Origin": "events.example.com"})
    assert (answer.status_code, answer.headers["WebHook-Allowed-Origin"]) == (200, "events.example.com")
