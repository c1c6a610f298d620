"""What each shape of a view does to baskets, in the plainest code."""

import math
from bisect import bisect_right
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd

from streamarm.views.bins import labels

ABOVE = {"a": ["ab", "abc"], "b": ["ab", "abc"], "c": ["c", "abc"], "d": ["", "de"], "e": ["e", "de"]}
TAXONOMY = pd.DataFrame([[item, *above] for item, above in ABOVE.items()], columns=["item", "aisle", "dept"])
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
SHAPES = {
    "exclusions": {"exclude": ["a", "F*"]},
    "filter": {"filter": {"store": ["s1", 2]}},
    "split": {"split_by": "store"},
    "taxonomy": {"taxonomy": TAXONOMY},
    "within levels": {"taxonomy": TAXONOMY, "within_levels": True},
    "supports": {"taxonomy": TAXONOMY, "supports": {"dept": "0.45", "aisle=ab": "0.3", "f": "0.02"}},
    "dimensions": {"dimensions": ["store", "hour", "weekday"], "timezone": "Asia/Kolkata"},
    "static bins": {"bins": {"age": [30, 50], "quantity": [2]}},
    "dynamic bins": {"bins": {"age": "equal-depth:3", "quantity": "clustered:2"}, "split_by": "store"},
    "customers": {"group_by": "customer", "period": "1d", "timezone": "America/New_York", "exclude": "a"},
}


def ancestors(name):
    product = name.partition(" ")[0]
    if name.startswith("aisle="):
        return [f"dept={dept}" for aisle, dept in ABOVE.values() if name == f"aisle={aisle}"][:1]
    levels = [
        f"{level}={value}" for level, value in zip(("aisle", "dept"), ABOVE.get(product, ()), strict=False) if value
    ]
    return [product] * (product != name) + levels


def shaped(model, extent, shape, edges, member):
    zone, baskets = ZoneInfo(shape.get("timezone", "UTC")), {}
    for number, record in enumerate(model.records(**extent)):
        lines, attrs = record["event"]["lines"], record["event"]["attrs"]
        store, local = attrs["store"] and str(attrs["store"]), datetime.fromtimestamp(record["time"], zone)
        if ("filter" in shape and store not in ("s1", "2")) or (
            "split_by" in shape and store != (member or store or "")
        ):
            continue
        items = {line["id"] for line in lines} - {item[0].lower() for item in shape.get("exclude", ())}
        items |= {above for item in items for above in ancestors(item) if "taxonomy" in shape}
        if "dimensions" in shape:
            items |= {f"hour={local.hour}", f"weekday={WEEKDAYS[local.weekday()]}", *[f"store={store}"] * bool(store)}
        if "bins" in shape:
            totals = {f"{item} quantity": sum(line["qty"] for line in lines if line["id"] == item) for item in items}
            for name, value in (totals | ({} if attrs["age"] == "?" else {"age": attrs["age"]})).items():
                own = edges[name.split()[-1]]
                items.add(f"{name}={labels(own)[bisect_right(own, value)]}")
        if "group_by" in shape:
            day = local.replace(hour=0, minute=0, second=0).timestamp()
            if attrs["customer"] and day > model.newest - extent.get("seconds", math.inf):
                baskets.setdefault((attrs["customer"], day), set()).update(items)
        else:
            baskets[number] = items
    return list(baskets.values())


def is_allowed(items, shape):
    levels = {name.partition("=")[0] if "=" in name else "" for name in items}
    holds_an_ancestor = any(above in items for name in items for above in ancestors(name))
    return not holds_an_ancestor and not (shape.get("within_levels") and len(levels) > 1)
