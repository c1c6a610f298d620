import pytest

import streamarm
from streamarm.files.options import view_of
from streamarm.mining.registry import ALGORITHMS
from tests.support import oracle
from tests.support.live import HOUR, feed_of, live, whole
from tests.support.questions import step_rules, steps

SETTINGS = {"next_by": "customer", "min_count": 2, "min_confidence": "0.25"}


@pytest.mark.parametrize("seed", range(8))
def test_live(seed):
    extent, within = {"seconds": 72 * HOUR} if seed % 2 else {"baskets": 40}, 6 * HOUR if seed % 4 > 1 else None
    view = view_of(SETTINGS | {"window": extent.get("baskets", "3d"), "within": within and "6h"})
    for _, result, model in live(view, feed_of(seed)):
        pairs = steps(model.records(**extent), within)
        assert result.rules.sets.baskets == len(pairs)
        assert (oracle.as_rules(result.rules), oracle.as_rules(result.table("repeats"))) == step_rules(pairs, 2, 0.25)


def test_a_step_stays_within_its_store():
    for engine, _, model in live(view_of(SETTINGS | {"window": 90, "split_by": "store"}), feed_of(3)):
        pairs = steps([each for each in model.records(90) if each["event"]["attrs"]["store"] == "s1"])
        assert oracle.as_rules(engine.result_of("s1", None).rules) == step_rules(pairs, 2, 0.25)[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_batch(algorithm):
    events, model = whole(feed_of(9))
    expected = step_rules(steps(model.records(), 12 * HOUR), 2, 0.25)
    for show, rules in zip(("strong", "repeats"), expected, strict=True):
        found = streamarm.mine(events, **SETTINGS, within="12h", show=show, algorithm=algorithm)
        assert oracle.as_rules(found) == rules != {}
    assert oracle.as_rules(found.query(antecedent="a")) == {key: n for key, n in rules.items() if "a" in key[0]}


def test_the_latest_basket_gives_offers_for_the_next_visit():
    visits = [["tent", "map"], ["stove"], ["gas"]]
    miner = streamarm.Miner(next_by="customer")
    miner.update([{"items": items, "attrs": {"customer": each}} for each in range(30) for items in visits])
    assert [miner.recommend([item], 1)[0].item for item in ("tent", "stove")] == ["stove", "gas"]
    assert "from 60 steps" in repr(miner.rules)


def test_a_view_of_customers_has_a_checkpoint():
    view = view_of({"group_by": "customer", "period": "1d", "window": "9d", "min_count": 2})
    *_, (engine, _, _) = live(view, feed_of(1))
    assert "itemsets" in engine.checkpoint().models
