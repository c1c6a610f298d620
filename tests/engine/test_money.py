import json

import pandas as pd
import pytest

import streamarm
from streamarm.files.options import view_of
from streamarm.mining.registry import ALGORITHMS
from streamarm.rules.itemsets import Itemsets
from tests.support import data
from tests.support.commands import run
from tests.support.live import HOUR, feed_of, live, whole
from tests.support.questions import COSTS, priced, sums
from tests.support.shapes import TAXONOMY, ancestors

CATALOGUE = pd.DataFrame({"item": list(COSTS), "cost": list(COSTS.values())})


def check(table, baskets, **options):
    for row in table.with_measures("revenue", "margin"):
        items = row.items if hasattr(row, "items") else row.antecedent + row.consequent
        assert (row.revenue, row.margin) == sums(baskets, items, **options), items


def lines_of(model, **extent):
    return [record["event"]["lines"] for record in model.records(**extent)]


@pytest.mark.parametrize("seed", range(6))
def test_live(seed):
    extent = {"seconds": 72 * HOUR} if seed % 2 else {"baskets": 40}
    view = view_of({"window": extent.get("baskets", "3d"), "min_count": 2, "split_by": "store" if seed > 3 else None})
    for engine, result, model in live(view, feed_of(seed, priced), COSTS):
        if view.split_by:
            own = [each["event"] for each in model.records(**extent) if each["event"]["attrs"]["store"] == "s1"]
            check(engine.result_of("s1", None).rules, [event["lines"] for event in own])
            continue
        check(result.rules, lines_of(model, **extent))
        check(Itemsets.of(result.rules.frequent), lines_of(model, **extent))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_batch(algorithm):
    events, model = whole(feed_of(9, priced))
    for kind in ("all", "closed"):
        found = streamarm.frequent_itemsets(events, min_count=2, kind=kind, algorithm=algorithm, catalogue=CATALOGUE)
        assert sum(row.margin is not None for row in found) > 10
        check(found, lines_of(model))


def test_a_category_has_the_money_of_its_products():
    events, model = whole(feed_of(9, priced))
    found = streamarm.frequent_itemsets(events, min_count=5, taxonomy=TAXONOMY, catalogue=CATALOGUE)
    assert ("aisle=ab", "c") in [row.items for row in found]
    check(found, lines_of(model), covers=lambda name, product: name == product or name in ancestors(product))


def test_sums_are_exact_where_floats_would_drift():
    [row] = streamarm.frequent_itemsets([[{"id": "gum", "amount": "0.1"}]] * 100_001, min_count=1)
    assert row.revenue == 10_000.1


def test_baskets_without_amounts_make_revenue_null_until_they_leave():
    miner = streamarm.Miner(3, min_count=1)
    miner.update([["tea"]])
    assert [row.revenue for row in miner.itemsets.with_measures("revenue")] == [None]
    seen = []
    for _ in range(3):
        miner.update([[{"id": "tea", "amount": 2}]])
        seen += [row.revenue for row in miner.itemsets.with_measures("revenue")]
    assert seen == [None, None, 6]


def test_two_currencies_are_not_added_up():
    events = [{"items": [{"id": "tea", "amount": 2}], "currency": name} for name in ("EUR", "eur", "USD")]
    with pytest.raises(streamarm.InputError, match=r"more than one currency .'EUR', 'USD'"):
        list(streamarm.frequent_itemsets(events, min_count=1, measures="revenue"))
    each = streamarm.mine_each(events, "currency", kind="all", min_count=1)
    assert each["USD"][0].revenue == 2
    assert streamarm.frequent_itemsets(events, min_count=1)[0].count == 3


@pytest.mark.parametrize("amount", ["1,50", "NaN", True, [], 1e10])
def test_an_amount_that_is_no_number(amount):
    with pytest.raises(streamarm.InputError, match="`amount` must be a number"):
        streamarm.mine([{"items": [{"id": "tea", "amount": amount}]}])


@pytest.mark.parametrize("flags", [("--sort", "profit"), ("--where", "profit>1"), ("--measures", "profit")])
def test_an_unknown_measure_is_refused_before_the_file_is_read(flags):
    assert "no measure 'profit'" in run("mine", "absent.csv", *flags).error
    assert "no measure 'profit'" in run("compare", "absent.csv", "--a", "x=1", "--b", "x=2", *flags).error


def test_the_best_pairs_of_a_real_shop_equal_a_join():
    path, flags = data.dataset("online_retail.csv.gz"), ["--min-count", 300, "--min-length", 2, "--max-length", 2]
    shown = run("mine", path, "--itemsets", *flags, "--sort", "revenue", "--limit", 20, "--format", "jsonl").out
    lines = pd.read_csv(path, dtype={"InvoiceNo": str}).query("Quantity > 0")
    paid = (lines.Quantity * lines.UnitPrice).groupby([lines.StockCode, lines.InvoiceNo]).sum()
    rows = list(map(json.loads, shown.splitlines()))
    assert len(rows) == 20
    for row in rows:
        assert row["revenue"] == round(sum(map(paid.get, row["items"])).sum(), 4)
