import random

import pytest

import streamarm
from streamarm.files.options import view_of
from streamarm.mining.registry import ALGORITHMS
from streamarm.rules.itemsets import Itemsets
from tests.support import oracle
from tests.support.live import HOUR, feed_of, live, whole
from tests.support.questions import form_itemsets, modified

SETTINGS = {"modifiers": True, "min_count": 3, "max_length": 3}


def expected(model, **extent):
    return form_itemsets([record["event"]["lines"] for record in model.records(**extent)], 3, 3)


@pytest.mark.parametrize("seed", range(4))
def test_live(seed):
    extent = {"seconds": 72 * HOUR} if seed % 2 else {"baskets": 40}
    for _, result, model in live(view_of(SETTINGS | {"window": extent.get("baskets", "3d")}), feed_of(seed, modified)):
        frequent = expected(model, **extent)
        assert oracle.as_itemsets(Itemsets.of(result.rules.frequent)) == frequent
        assert oracle.as_rules(result.rules) == oracle.rules(frequent, "0.5")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_batch(algorithm):
    events, model = whole(feed_of(9, modified))
    assert oracle.as_itemsets(streamarm.frequent_itemsets(events, algorithm=algorithm, **SETTINGS)) == expected(model)


def test_bacon_on_the_burger_is_not_bacon_on_the_salad():
    order = [{"id": "burger", "with": ["bacon"]}, {"id": "burger", "with": ["egg"]}, {"id": "salad"}]
    found = oracle.as_itemsets(streamarm.frequent_itemsets([order], min_count=1, modifiers=True, max_length=1))
    assert found.keys() == {("burger",), ("burger[bacon]",), ("burger[egg]",), ("salad",)}
    assert len(streamarm.frequent_itemsets([order], min_count=1, max_length=1)) == 2


@pytest.mark.parametrize("settings", [{}, {"min_count": 1}, {"min_count": 20}])
def test_thirty_modifiers_on_a_line(settings):
    chance, toppings = random.Random(0), [f"topping {number}" for number in range(30)]
    orders = [[{"id": "pizza", "with": chance.sample(toppings[:4], 2)}, "cola"] for _ in range(500)]
    miner = streamarm.Miner(modifiers=True, **settings)
    miner.update([*orders, *[[{"id": "pizza", "with": toppings}]] * 3])
    assert miner.limited == (settings == {"min_count": 1})
    assert miner.baskets == 503
    assert not settings or oracle.as_itemsets(miner.itemsets)["pizza",] == 503
