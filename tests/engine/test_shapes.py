"""Every kind of view equals brute force over baskets that plain code has shaped: live, restarted, and in batch."""

import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import streamarm
from streamarm.files.options import view_of
from streamarm.mining.registry import ALGORITHMS
from streamarm.views.binning import Binning
from streamarm.views.bins import fitted_edges
from tests.support import data, oracle
from tests.support.live import HOUR, apply, feed_of, live
from tests.support.model import Model
from tests.support.shapes import SHAPES, ancestors, is_allowed, shaped


def expected_rules(baskets, shape):

    def needed(name):
        keys = [name, *ancestors(name), name.partition("=")[0]]
        support = next((shape["supports"][key] for key in keys if key in shape.get("supports", {})), "0.1")
        return oracle.min_count_for(len(baskets), support, 2)

    frequent = {items: n for items, n in oracle.itemsets_by_projection(baskets, 2).items() if is_allowed(items, shape)}
    return {(a, c): n for (a, c), n in oracle.rules(frequent, "0.5").items() if n[0] >= min(map(needed, a + c))}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_live(shape, seed):
    extent = {"seconds": 72 * HOUR} if seed % 2 or "group_by" in shape else {"baskets": 40}
    view = view_of(shape | {"window": extent.get("baskets", "3d"), "min_support": "0.1", "min_count": 2})
    for engine, result, model in live(view, feed_of(seed)):
        for member in [None, *["s1", "2", "s3"] * ("split_by" in shape)]:
            rules = (engine.result_of(member, None) if member else result).rules
            baskets = shaped(model, extent, shape, result.bins, member)
            assert rules.sets.baskets == len(baskets)
            assert oracle.as_rules(rules) == expected_rules(baskets, shape)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("name", sorted(SHAPES.keys() - {"split", "dynamic bins"}))
def test_batch(name, algorithm):
    shape, model, events = SHAPES[name], Model(), [event for events in feed_of(9) for event in events]
    apply(model, events)
    rules = streamarm.mine(events, "0.1", min_count=2, algorithm=algorithm, **shape)
    assert oracle.as_rules(rules) == expected_rules(shaped(model, {}, shape, shape.get("bins"), None), shape) != {}


def test_a_split_in_batch_equals_one_filter_at_a_time():
    events = [event for events in feed_of(9) for event in events]
    each = streamarm.mine_each(events, "store", min_count=2)
    assert list(each) == ["2", "s1", "s3"]
    for store, rules in each.items():
        assert oracle.as_rules(rules) == oracle.as_rules(streamarm.mine(events, min_count=2, filter={"store": store}))


@pytest.mark.parametrize("seed", range(10))
def test_lines_are_assembled_whatever_their_order(seed):
    chance, miner = random.Random(seed), streamarm.Miner(8, min_count=1, max_length=3)
    orders, cancelled = {}, set()
    for _ in range(40):
        events = []
        for _ in range(chance.randint(1, 6)):
            order, line, version = str(chance.randint(0, 3 + len(orders))), chance.randint(1, 4), chance.randint(0, 2)
            if chance.random() < 0.04:
                events.append({"id": order, "void": True})
                cancelled.add(order)
                continue
            item = None if chance.random() < 0.1 else chance.choice("abcde")
            events.append({"id": order, "line": line, "version": version, "items": [item], "void": item is None})
            if order not in cancelled:
                known = orders.setdefault(order, {}).get(line)
                if not known or (known[1] and (item is None or version > known[0])):
                    orders[order][line] = version, item
        miner.update(events)
        baskets = [
            {item for _, item in lines.values() if item}
            for order, lines in list(orders.items())[-8:]
            if order not in cancelled
        ]
        assert oracle.as_itemsets(miner.itemsets) == oracle.itemsets(baskets, 1, 3)
        assert miner.baskets == sum(map(bool, baskets))


def test_a_product_named_like_a_tag_is_another_item():
    rules = streamarm.mine(
        [{"items": ["store=s1"], "attrs": {"store": "s1"}}, {"items": ["x", "y"]}], dimensions="store"
    )
    kinds = {(rule.antecedent, rule.antecedent_kinds, rule.consequent_kinds) for rule in rules}
    assert kinds == {
        (("store=s1",), ("product",), ("attribute",)),
        (("store=s1",), ("attribute",), ("product",)),
        (("x",), None, None),
        (("y",), None, None),
    }
    assert [len(rules.query(form=form)) for form in ("products", "inter", "hybrid")] == [2, 2, 0]


def test_a_rule_that_its_ancestor_predicts_is_marked():
    taxonomy = pd.DataFrame({"item": ["skim", "whole", "oat"], "kind": ["milk"] * 3})
    sold = {
        ("skim", "bread"): 12,
        ("skim",): 8,
        ("whole", "bread"): 30,
        ("whole",): 30,
        ("oat", "bread"): 18,
        ("oat",): 2,
    }
    rules = streamarm.mine([list(items) for items, n in sold.items() for _ in range(n)], "1%", taxonomy=taxonomy).query(
        consequent="bread"
    )
    assert {rule.antecedent[0]: rule.explained for rule in rules} == {
        "kind=milk": False,
        "skim": True,
        "whole": True,
        "oat": False,
    }
    assert len(rules.query(unexplained=True)) == 2


def test_the_groceries_taxonomy_equals_an_independent_count():
    path = data.dataset("groceries_taxonomy.csv")
    above = {item.strip(): (f"level2={two}", f"level1={one}") for item, two, one in pd.read_csv(path).to_numpy()}
    above |= {two: (one,) for two, one in above.values()}
    baskets = [
        {*basket, *(name for item in basket for name in above[item])} for basket in data.baskets_of("groceries.csv")
    ]
    frequent = oracle.itemsets_by_projection(baskets, 492)
    frequent = {
        items: n for items, n in frequent.items() if not any(x in items for item in items for x in above.get(item, ()))
    }
    rules = streamarm.mine(data.dataset("groceries.csv"), "5%", taxonomy=path)
    assert oracle.as_rules(rules) == oracle.rules(frequent, "0.5")
    assert oracle.as_itemsets(streamarm.Itemsets.of(rules.frequent)) == frequent


@pytest.mark.parametrize(
    ("method", "values", "min_count", "edges"),
    [
        ("equal-depth:4", range(100), 1, (25, 50, 75)),
        ("equal-depth:4", [1] * 90 + [2] * 5 + [3] * 5, 1, (2,)),
        ("clustered:3", [1, 2, 3] * 30 + [50, 51] * 4 + [90.5, 91] * 4, 1, (50.0, 90.5)),
        ("clustered:3", [1, 2, 3] * 30 + [50, 51] * 4 + [90.5, 91] * 4, 10, (50.0,)),
    ],
)
def test_dynamic_bins(method, values, min_count, edges):
    assert fitted_edges(Binning.parse("age", method), np.array(values, float), min_count) == edges


def test_substitutes_equal_brute_force_live_and_in_batch():
    chance, miner, sold = random.Random(3), streamarm.Miner(600, min_count=8, substitutes=True), []
    for _ in range(15):
        new = [
            [chance.choice(["cola", "pepsi", "tea"]), *basket] for basket in data.shop(100, chance.randint(0, 1), 12)
        ]
        miner.update(new)
        window = (sold := sold + new)[-600:]
        counts, expected = oracle.itemsets(window, 1, 2), {}
        for a, b in combinations(sorted({item for basket in window for item in basket}), 2):
            both, chance_alone = counts.get((a, b), 0), counts[a,] * counts[b,]
            if (
                min(counts[a,], counts[b,]) >= 8
                and chance_alone >= 8 * len(window)
                and 2 * both * len(window) <= chance_alone
            ):
                expected |= {((a,), (b,)): (both, counts[a,], counts[b,]), ((b,), (a,)): (both, counts[b,], counts[a,])}
        assert oracle.as_rules(miner.show("substitutes")) == expected
    assert oracle.as_rules(streamarm.mine(window, min_count=8, show="substitutes")) == expected
    assert expected[("cola",), ("pepsi",)][0] == 0


def test_a_promotion_emerges_and_later_fades():
    miner, pair, sold = streamarm.Miner(6000, recent=1000, min_support="1%"), (("gin",), ("tonic",)), data.shop(9000)
    miner.update(sold[:6000])
    assert len(miner.show("emerging")) == len(miner.show("fading")) == 0
    for basket in sold[6000:8000:5]:
        basket += ["gin", "tonic"]
    miner.update(sold[6000:7000])
    assert oracle.as_rules(miner.show("emerging"))[pair] == (200, 200, 200)
    assert all("gin" in a + c or "tonic" in a + c for a, c in oracle.as_rules(miner.show("emerging")))
    miner.update(sold[7000:])
    assert len(miner.show("emerging")) == 0
    [rule] = miner.show("fading").query(antecedent="gin", consequent="tonic", where="length=2")
    assert (rule.count, rule.recent_count, rule.earlier_count, rule.growth) == (400, 0, 400, 0)
    assert list(streamarm.mine(sold[3000:], "1%", recent=1000, show="fading").query()) == list(
        miner.show("fading").query()
    )
