"""Reading a shop's own export beside pandas, and a mapped feed beside native events."""

import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from benchmarks.live import sustained
from benchmarks.measure import Row, best_of, duration, rate, times
from benchmarks.workloads import retail_like, warm_daemon
from streamarm.files.reading import Reading
from streamarm.files.sources import read

SCALE = float(os.environ.get("BENCHMARK_SCALE", 1))
ORDERS_PER_BODY = 5000
JSON = {"Content-Type": "application/json"}
START = datetime(2025, 1, 1, tzinfo=UTC).timestamp()


def line_items(rows):
    """In the columns of a typical export."""
    baskets = retail_like(rows // 9)
    orders = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))[:rows]
    items = pd.Series([item for basket in baskets for item in basket][:rows])
    chance = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "order_id": 500_000 + orders,
            "sku": "S" + items,
            "description": "Product number " + items,
            "quantity": chance.integers(1, 7, rows),
            "date": pd.to_datetime(START + 30 * orders, unit="s"),
            "price": chance.integers(20, 2000, rows) / 100,
        }
    )


def with_pandas(path):
    frame = pd.read_csv(path)
    return frame[frame["quantity"] > 0].groupby("order_id")["sku"].agg(list)


def csv():
    frame = line_items(int(5_000_000 * SCALE))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines.csv")
        for order, rows in {"in order": frame, "shuffled": frame.sample(frac=1, random_state=0)}.items():
            rows.to_csv(path, index=False)
            ours, block = best_of(lambda: read(path, Reading()), enough_seconds=20)
            peer, expected = best_of(lambda: with_pandas(path), enough_seconds=20)
            found = np.split(np.array(block.names, object)[block.items], block.sizes.cumsum()[:-1])
            assert sorted(map(list, found)) == sorted(expected)
            what = f"Read and group {len(rows) / 1e6:g}M line items from CSV, {order}"
            yield Row(what, duration(ours), f"pandas {duration(peer)}", times(peer / ours), "3x")


def native_event(number, ts, lines):
    items = [{"id": sku, "qty": quantity} for sku, quantity in lines]
    return {"id": f"order-{number}", "ts": ts, "items": items, "attrs": {"store": "s12"}}


def square_order(number, ts, lines):
    items = [{"catalog_object_id": sku, "quantity": str(quantity)} for sku, quantity in lines]
    fields = {"version": 1, "state": "COMPLETED", "location_id": "s12"}
    return {"id": f"order-{number}", "created_at": ts, "line_items": items, **fields}


def shopify_order(number, ts, lines):
    items = [{"sku": sku, "quantity": quantity, "current_quantity": quantity} for sku, quantity in lines]
    return {"id": number, "created_at": ts, "updated_at": ts, "location_id": 12, "line_items": items}


def toast_order(number, ts, lines):
    checks = [{"selections": [{"item": {"guid": sku}, "quantity": quantity} for sku, quantity in lines]}]
    order = {"guid": f"order-{number}", "openedDate": ts, "modifiedDate": ts, "checks": checks}
    return {"details": {"restaurantGuid": "s12", "order": order}}


def order_bodies(baskets, write):
    def order(number):
        lines = [(item, 2 if (number + at) % 5 == 0 else 1) for at, item in enumerate(baskets[number])]
        return write(number, datetime.fromtimestamp(START + number, UTC).isoformat(), lines)

    return [
        msgspec.json.encode(list(map(order, range(len(baskets))[at : at + ORDERS_PER_BODY])))
        for at in range(0, len(baskets), ORDERS_PER_BODY)
    ]


def ingested(baskets, write, path):
    config = '[feeds.square]\n[feeds.toast]\n[feeds.shopify]\nsignature_header = ""'
    batches = order_bodies(baskets, write)
    with warm_daemon("--window", "all", "--min-support", "1%", config=config) as daemon:
        sustained(daemon, batches[:1], path=path, headers=JSON)
        seconds = sustained(daemon, batches[1:], path=path, headers=JSON)
        assert daemon.get("status")["outcomes"]["counted"] == len(baskets)
        return seconds, daemon.rules()


def mapped():
    total = int(500_000 * SCALE)
    baskets = retail_like(total + ORDERS_PER_BODY)
    native, expected = ingested(baskets, native_event, "/v1/events")
    for name, write in {"square": square_order, "shopify": shopify_order, "toast": toast_order}.items():
        seconds, rules = ingested(baskets, write, f"/v1/feeds/{name}")
        assert rules == expected
        beside = f"native JSON events {rate(total, native)}"
        yield Row(f"Orders through the `{name}` preset", rate(total, seconds), beside, times(native / seconds), "0.33x")
