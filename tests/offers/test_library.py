import random
from unittest.mock import patch

import pandas
import pytest

import streamarm
from streamarm import InputError, Miner
from tests.support import data
from tests.support.commands import run
from tests.support.model import Model
from tests.support.offers import check

CATALOGUE = pandas.DataFrame(
    {
        "sku": ["tea", "chai", "jam", "soap", "post"],
        "name": ["Tea", "Chai", "Jam", "Soap", "Postage"],
        "Category": ["drinks", "drinks", "spreads", "home", ""],
        "Unit Price": ["2,50 €", "3,00 €", "1.250,00 €", "on request", ""],
    }
)
BASKETS = [["tea", "jam", "post"]] * 3 + [["soap", "post"]] * 5 + [["soap"]]


def random_events(chance, products, ids):
    for _ in range(chance.randint(1, 60)):
        items = chance.choices(
            range(products), [1 / (n + 1) for n in range(products)], k=chance.choice([0, 1, 3, 9, 40])
        )
        event = {"id": chance.randrange(ids), "version": chance.randrange(3), "items": [f"p{n}" for n in items]}
        yield event | ({"void": True} if chance.random() < 0.05 else {})


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("max_cells", [10**7, 1500])
def test_offers_follow_slides_edits_and_voids(seed, max_cells):
    chance, model, products = random.Random(seed), Model(), [12, 400][seed % 2]
    miner = Miner(window=150, min_count=1000)
    with patch("streamarm.mining.pair_rows.MAX_CELLS", max_cells):
        for step in range(25):
            miner.update(events := list(random_events(chance, products, 60 * step + 20)))
            for event in events:
                model.apply(event, 0)
            cart, limit = (
                [f"p{chance.randrange(products)}" for _ in range(chance.randrange(5))],
                chance.choice([0, 3, 10]),
            )
            if chance.random() < 0.7:
                check(miner.recommend(cart, limit), model.window(150), cart, limit, is_complete=max_cells > 1500)


def test_the_pairs_stay_within_their_bound_and_still_admit_new_products():
    miner, baskets = Miner("all", min_count=1000), [[f"p{n}" for n in range(m, m + 300)] for m in range(0, 300, 10)]
    with patch("streamarm.mining.pair_rows.MAX_CELLS", 20_000):
        miner.update(baskets)
        miner.recommend([])
        assert len(miner._pairs[None].offers.rows.cells) < 35_000
    miner.update(more := [["p200", "new"]] * 30)
    assert check(miner.recommend(["p200"]), baskets + more, ["p200"], is_complete=False)[0] == "new"


def test_the_order_in_which_a_small_shop_was_filled_does_not_show():
    baskets, slid, fresh = data.shop(3000), Miner(1000), Miner(1000)
    for start in range(0, 3000, 100):
        slid.update(baskets[start : start + 100])
        slid.recommend([])
    fresh.update(baskets[:1999:-1])
    for cart in baskets[:30]:
        assert [offer.item for offer in slid.recommend(cart)] == [offer.item for offer in fresh.recommend(cart)]


@pytest.mark.parametrize("setting", ["catalogue", "taxonomy"])
def test_a_product_that_never_sold_falls_back_on_its_category_and_then_on_popularity(setting):
    miner = Miner(
        never_offer="POST*", **{setting: CATALOGUE if setting == "catalogue" else CATALOGUE[["sku", "Category"]]}
    )
    miner.update(BASKETS)
    offers, categories = miner.recommend(["chai"]), {"tea": "Category=drinks", "chai": "Category=drinks"}
    check(offers, BASKETS, ["chai"], banned=["post"], categories=categories)
    assert [offer.source for offer in offers] == ["category", "category", "popular"]
    assert [offer.item for offer in miner.recommend(["post"], among="category=drinks")] == ["tea"]
    assert [offer.item for offer in miner.recommend(["post"], exclude=["?a*", "TEA"])] == ["soap"]


def test_names_and_prices():
    miner = Miner(min_count=1, catalogue=CATALOGUE)
    miner.update(BASKETS)
    found = {offer.item: (offer.name, offer.price) for offer in miner.recommend(["post"])}
    assert found == {"tea": ("Tea", 2.5), "jam": ("Jam", 1250), "soap": ("Soap", None)}
    offer = miner.rules.recommend(["jam"], exclude="post")[0]
    assert (offer.item, offer.price, offer.rule.antecedent_prices) == ("tea", 2.5, (1250,))
    assert miner.rules.query(antecedent="soap").to_polars()["antecedent_prices"].to_list() == [[None]]


def test_members_and_dimensions():
    events = [{"items": ["tea", item], "attrs": {"store": store}} for store, item in [("n", "jam"), ("s", "lime")] * 30]
    split, whole = Miner(split_by="store"), Miner(dimensions="store")
    for miner in (split, whole):
        miner.update(events)
    assert [offer.item for offer in split.recommend(["tea"], member="s")] == ["lime"]
    split.update([{"items": ["tea", "cake"], "attrs": {"store": store}} for store in "nns"])
    check(split.recommend(["tea"], member="s"), [["tea", "lime"]] * 30 + [["tea", "cake"]], ["tea"])
    for store, item in (("n", "jam"), ("s", "lime")):
        first, _ = whole.recommend(["tea"], attrs=[f"store={store}"])
        assert (first.item, first.rule.antecedent_kinds) == (item, ("attribute",))


@pytest.mark.parametrize("ask", [{"cart": "tea"}, {"cart": [], "limit": -1}, {"cart": [], "among": "aisle=1"}])
def test_bad_requests(ask):
    assert Miner().recommend(["tea"]) == []
    with pytest.raises(InputError):
        Miner().recommend(**ask)


@pytest.mark.parametrize(
    ("name", "least"), [("groceries.csv", 0.37), ("online_retail.csv.gz", 0.29), ("retail.dat.gz", 0.28)]
)
def test_offers_beat_the_simple_models_on_real_shops(name, least):
    best, *others = streamarm.evaluate(data.dataset(name), tests=2000)
    assert best.model == "offers"
    assert best.low < best.hit_rate < best.high
    assert best.hit_rate > max(least, *(other.hit_rate for other in others))


def test_evaluate_splits_by_time_and_learns_nothing_from_the_later_baskets(tmp_path):
    early = [f"{n},{item},2026-01-01" for n in range(90) for item in ("tea", "jam")]
    late = [f"{n},{item},2026-02-01" for n in range(90, 100) for item in (("tea", "jam") if n < 94 else ("ice", "gin"))]
    (path := tmp_path / "sales.csv").write_text("\n".join(["order,item,date", *late, *early]))
    result = streamarm.evaluate(path)
    assert (result.trained_on, result.tested_on, result["offers"].hit_rate, result["cosine"].coverage) == (
        90,
        10,
        0.4,
        1,
    )
    assert run("evaluate", path).out.strip() == repr(result)
    with pytest.raises(InputError, match="two or more products"):
        streamarm.evaluate([["tea"]] * 50)
