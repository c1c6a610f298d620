"""Sequential patterns by their definition. A customer is a list of baskets, and a pattern a tuple of sorted tuples."""

import math
import random
from datetime import datetime
from functools import cache

from tests.support import data


def holds(baskets, pattern, max_gap=math.inf, moments=None):
    moments, ends = moments or range(len(baskets)), None
    for wanted in map(set, pattern):
        places = [at for at, basket in enumerate(baskets) if wanted.issubset(basket)]
        if ends is not None:
            places = [at for at in places if any(end < at and moments[at] - moments[end] <= max_gap for end in ends)]
        ends = places
    return bool(ends)


def frequent(customers, min_count, max_length=None, max_gap=None, moments=None):
    """Whoever has a pattern has its beginning, with any gap."""
    items = sorted({item for baskets in customers for basket in baskets for item in basket})
    timed, gap = list(zip(customers, moments or [None] * len(customers), strict=True)), max_gap or math.inf
    found, waiting = {}, [((item,),) for item in items]
    for pattern in waiting:
        if (count := sum(holds(baskets, pattern, gap, times) for baskets, times in timed)) >= min_count:
            found[pattern] = count
            if sum(map(len, pattern)) != max_length:
                waiting += [(*pattern, (item,)) for item in items]
                waiting += [(*pattern[:-1], (*pattern[-1], item)) for item in items if item > pattern[-1][-1]]
    return found


def closed(counts):
    return {
        part: count
        for part, count in counts.items()
        if not any(other == count and whole != part and holds(whole, part) for whole, other in counts.items())
    }


def regulars(seed, total, most_baskets, products, most_items=3):
    """Some customers have no baskets, and some baskets no items."""
    chance = random.Random(seed)
    names, weights = [f"p{n}" for n in range(products)], [1 / (n + 1) for n in range(products)]
    return [
        [
            chance.choices(names, weights, k=chance.randint(0, most_items))
            for _ in range(chance.randint(0, most_baskets))
        ]
        for _ in range(total)
    ]


def counts_of(found):
    counts = {row.sequence: row.count for row in found}
    assert len(counts) == len(found)
    return counts


@cache
def online_retail_customers():
    invoices = {}
    for row in data.online_retail_rows():
        if row["CustomerID"] not in ("", "NA"):
            first = datetime.fromisoformat(row["InvoiceDate"]), row["CustomerID"], []
            invoices.setdefault(row["InvoiceNo"], first)[2].append(row["StockCode"])
    customers = {}
    for _, customer, items in sorted(invoices.values(), key=lambda invoice: invoice[0]):
        customers.setdefault(customer, []).append(items)
    return list(customers.values())
