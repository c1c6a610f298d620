"""Made-up orders in each preset's format, with a customer's details where the vendor has them."""

import base64
import hmac

EMAIL, STREET = "buyer@example.com", "1 Example Street"
CUSTOMER = {"email": EMAIL, "address": {"line": STREET}}
OPENED = "2025-03-01T10:00:00Z"
SECRET = "shared with the shop"


def changed_at(revision):
    return f"2025-03-01T10:0{revision}:00Z"


def shopify(order, items, revision=0, is_cancelled=False):
    lines = [{"id": at, "sku": item, "quantity": 2, "current_quantity": 2} for at, item in enumerate(items)]
    removed = {"sku": "removed", "quantity": 1, "current_quantity": 0, "fulfillment_status": None}
    return {
        "id": 2**60 + order,
        "created_at": "2025-03-01T05:00:00-05:00",
        "updated_at": changed_at(revision),
        "cancelled_at": changed_at(revision) if is_cancelled else None,
        "test": False,
        "location_id": 12,
        "line_items": [*lines, removed],
        "customer": CUSTOMER,
    }


def square(order, items, revision=0, is_cancelled=False):
    fields = {
        "id": f"sq{order}",
        "version": revision + 1,
        "state": "CANCELED" if is_cancelled else "OPEN",
        "created_at": OPENED,
        "location_id": "12",
        "line_items": [{"catalog_object_id": item, "name": "Shown", "quantity": "2.0"} for item in items],
        "fulfillments": [{"pickup_details": {"recipient": CUSTOMER}}],
    }
    return {"order": fields}


def toast(order, items, revision=0, is_cancelled=False, opened="2025-03-01T02:00:00.000-0800"):
    first, *others = ({"item": {"guid": item}, "quantity": 2.0, "voided": False} for item in items)
    checks = [
        {"selections": [first, {"item": {"guid": "spilt"}, "voided": True}], "customer": CUSTOMER},
        {"selections": [*others, {"item": None, "quantity": 1.0}], "voided": False},
        {"selections": [{"item": {"guid": "moved"}}], "deleted": True},
    ]
    fields = {"guid": f"to{order}", "openedDate": opened, "modifiedDate": changed_at(revision), "checks": checks}
    details = {"restaurantGuid": "12", "order": fields | {"voided": is_cancelled, "createdInTestMode": False}}
    return {"eventType": "order_updated", "guid": f"message-{revision}", "details": details}


def segment(order, items, revision=0, is_cancelled=False):
    products = [{"product_id": item, "quantity": 2} for item in items]
    return {
        "type": "track",
        "event": "Order Cancelled" if is_cancelled else "Order Updated" if revision else "Order Completed",
        "timestamp": changed_at(revision),
        "properties": {"order_id": f"se{order}", "affiliation": "12", "products": products},
        "context": {"traits": CUSTOMER},
    }


def cloudevents(order, items, revision=0, is_cancelled=False):
    lines = [{"id": item, "qty": 2} for item in items]
    event = {"id": f"ce{order}", "version": revision, "void": is_cancelled, "items": lines, "attrs": {"store": 12}}
    envelope = {"specversion": "1.0", "type": "sale", "source": "/tills/3", "id": f"{order}.{revision}", "time": OPENED}
    return envelope | {"data": event | {"customer": CUSTOMER}}


def debezium(order, line, item, op="c", lsn=1):
    row = {"id": line, "order_id": f"de{order}", "product_id": item, "quantity": 2, "ship_to": STREET}
    row["created_at"] = 1_740_823_200_000_000
    change = {"before": None if op == "c" else row, "after": None if op == "d" else row}
    return {"schema": {}, "payload": change | {"op": op, "source": {"lsn": lsn}, "ts_ms": 1_740_823_300_000}}


def debezium_order(order, items, revision=0, is_cancelled=False):
    op = "d" if is_cancelled else "u" if revision else "c"
    return [debezium(order, line, item, op, revision + 1) for line, item in enumerate(items)]


SAMPLES = {each.__name__: each for each in (shopify, square, toast, segment, cloudevents)}
SAMPLES["debezium"] = debezium_order


def signed(body, secret=SECRET):
    return {"X-Shopify-Hmac-Sha256": base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()}
