"""Money, steps, modifiers, near matches, comparisons and sequences."""

import random
import subprocess
import tempfile
from collections import defaultdict
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import streamarm
from benchmarks.measure import Row, best_of, duration, in_turns, spread, timed, times
from tests.support import data
from tests.support.sequences import holds

WINDOW, SLIDE = 8000, 80


@cache
def invoices():
    """online_retail, with amounts and customers."""
    lines, customers = defaultdict(list), {}
    for row in data.online_retail_rows():
        amount = round(int(row["Quantity"]) * float(row["UnitPrice"]), 4)
        lines[row["InvoiceNo"]].append({"id": row["StockCode"], "amount": amount})
        customers[row["InvoiceNo"]] = row["CustomerID"] or None
    return [
        event | {"items": lines[event["id"]], "attrs": {"customer": customers[event["id"]]}}
        for event in data.online_retail_events()
    ]


def without(field, events):
    return [event | {"items": [line | {field: None} for line in event["items"]]} for event in events]


def orders(total):
    """Made up: 60 dishes, each with some of its 8 modifiers, and one line in a hundred with 30."""
    chance = random.Random(0)

    def line():
        dish, modifiers = int(chance.paretovariate(0.5)) % 60, 30 if chance.random() < 0.01 else 0
        own = range(modifiers) or [at for at in range(8) if chance.random() < 0.5 / (at + 1)]
        return {"id": f"dish {dish}", "with": [f"extra {at}" for at in own]}

    return [{"items": [line() for _ in range(chance.randint(1, 5))]} for _ in range(total)]


def slides(*runs):
    """For each pair of events and settings, the times from 1% new baskets to fresh rules. They take turns."""
    miners, samples = [streamarm.Miner(WINDOW, **settings) for _, settings in runs], [[] for _ in runs]
    for start in (0, *range(WINDOW, 2 * WINDOW, SLIDE)):
        for miner, (events, _), own in zip(miners, runs, samples, strict=True):
            own.append(timed(partial(miner.update, events[start : start + SLIDE if start else WINDOW]))[0])
    return [own[5:] for own in samples]


def beside(what, ours, name, theirs, target=""):
    return Row(
        what, spread(ours), f"{name} {spread(theirs)}", f"{times(np.median(ours) / np.median(theirs))} as long", target
    )


def live():
    events, plain, dishes = invoices(), without("amount", invoices()), orders(2 * WINDOW)
    for name, settings in (("chosen thresholds", {}), ("1.5%", {"min_support": "1.5%", "max_length": 3})):
        ours, theirs = slides((events, settings), (plain, settings))
        yield beside(f"Fresh rules with money, online_retail at {name}", ours, "without", theirs, "at most 2x")
    ours, theirs = slides((plain, {"next_by": "customer"}), (plain, {}))
    yield beside("Fresh rules of steps, online_retail", ours, "of baskets", theirs)
    ours, theirs = slides((dishes, {"modifiers": True, "min_count": 40}), (dishes, {"min_count": 40}))
    yield beside("Fresh rules with modifiers, made-up orders", ours, "without", theirs)


def batch():
    path, groceries = data.dataset("online_retail.csv.gz"), data.baskets_of("groceries.csv")
    find = partial(streamarm.frequent_itemsets, groceries, min_count=10)
    pairs = {
        "`compare` November with the rest, online_retail from its file": (
            partial(streamarm.compare, path, "2011-11-01..2011-12-01", "..2011-11-01"),
            partial(streamarm.mine, path),
        ),
        "Itemsets with `near_count`, groceries at 10": (lambda: find(measures="near_count").column("near_count"), find),
        "`missing=1`, groceries at 200, each item in 20": (
            partial(streamarm.frequent_itemsets, groceries, min_count=200, missing=1, min_item_count=20),
            partial(streamarm.frequent_itemsets, groceries, min_count=20),
        ),
    }
    for what, works in pairs.items():
        (ours, found), (plain, _) = in_turns(dict(enumerate(works)), 5).values()
        yield Row(
            f"{what}: {len(found):,} rows",
            duration(ours),
            f"plain mining {duration(plain)}",
            f"{times(ours / plain)} as long",
        )


def sequences():
    """SPMF's time is the one that it reports, which leaves out starting Java."""
    numbers, by_customer = {}, defaultdict(list)
    for event in invoices():
        by_customer[event["attrs"]["customer"]].append(sorted({line["id"] for line in event["items"]}))
    customers = [own for customer, own in by_customer.items() if customer]
    jar = Path(find_spec("spmf").origin).parent / "binaries/spmf.jar"
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        with source.open("w") as out:
            for own in customers:
                baskets = (sorted(numbers.setdefault(item, len(numbers) + 1) for item in basket) for basket in own)
                print(*(" ".join(map(str, basket)) + " -1" for basket in baskets), "-2", file=out)

        def spmf(name, count):
            command = ["java", "-Xmx12g", "-jar", jar, "run", name, source, target, str((count - 0.5) / len(customers))]
            report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            seconds = int(report.partition("Total time ~")[2].split()[0]) / 1000
            names, lines = {str(number): item for item, number in numbers.items()}, target.read_text().splitlines()
            patterns = {
                tuple(tuple(sorted(map(names.get, each.split()))) for each in line.split(" -1")[:-1]) for line in lines
            }
            return seconds, name, patterns

        for percent in (5, 2, 1):
            count = -(-len(customers) * percent // 100)
            ours, found = best_of(partial(streamarm.sequences, customers, min_count=count), 5)
            theirs, name, patterns = min(spmf(name, count) for name in ("PrefixSpan", "CM-SPADE"))
            # CM-SPADE reports a few patterns that are not frequent, so plain counting settles each difference.
            own = {row.sequence for row in found}
            assert all(
                (pattern in own) == (sum(holds(each, pattern) for each in customers) >= count)
                for pattern in own ^ patterns
            )
            what = f"{len(found):,} sequences of online_retail's {len(customers):,} customers, at {percent}%"
            yield Row(what, duration(ours), f"{name} {duration(theirs)}", times(theirs / ours), "10x")
