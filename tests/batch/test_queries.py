import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamarm
from tests.support import data, oracle

PRODUCTS = [f"p{n}" for n in range(10)]
CATALOGUE = pd.DataFrame({"sku": PRODUCTS, "name": [f"Tin {n}" for n in range(10)], "shelf": list("AABBBCCCCC")})
SHELF = dict(zip(PRODUCTS, CATALOGUE.shelf, strict=True))
RULES = streamarm.mine(data.shop(400, products=10), min_count=3, min_confidence=0.2, catalogue=CATALOGUE)
ROWS = list(RULES.with_measures("leverage"))
some = st.lists(st.sampled_from([*PRODUCTS, "unknown"]), max_size=2)


@given(
    some, some, some, st.sampled_from([0, 1, 1.5]), st.sampled_from(["lift", "count", "leverage"]), st.integers(0, 9)
)
def test_filters_sorting_and_limits(antecedent, consequent, item, least, sort, limit):
    query = {"antecedent": antecedent, "consequent": consequent, "item": item, "sort": sort}
    query["where"] = [f"lift >= {least}", "confidence<90%"]
    expected = [
        rule
        for rule in ROWS
        if set(antecedent) <= set(rule.antecedent)
        and set(consequent) <= set(rule.consequent)
        and set(item) <= {*rule.antecedent, *rule.consequent}
        and rule.lift >= least
        and rule.confidence < 0.9
    ]
    assert oracle.as_rules(whole := RULES.query(**query)) == oracle.as_rules(expected)
    assert [getattr(rule, sort) for rule in whole] == sorted((getattr(rule, sort) for rule in expected), reverse=True)
    assert list(RULES.query(**query, limit=limit, offset=2)) == list(whole)[2:][: limit or None]


def test_rules_between_two_shelves_and_by_display_name():
    def shelves(items):
        return {SHELF[item] for item in items}

    expected = [
        r for r in ROWS if any(x in shelves(r.antecedent) and y in shelves(r.consequent) for x, y in ("AB", "BA"))
    ]
    assert oracle.as_rules(RULES.query(between=("shelf=A", "Shelf = b"))) == oracle.as_rules(expected) != {}
    assert oracle.as_rules(RULES.query(search="tin 3")) == oracle.as_rules(RULES.query(item="p3"))
    assert RULES.query(antecedent="p3", where="length=2")[0].antecedent_names == ("Tin 3",)


@given(st.lists(st.sampled_from([*PRODUCTS, "unknown"]), max_size=6), st.integers(1, 4))
def test_recommendations(cart, limit):
    best = {}
    for rule in ROWS:
        [item, *others] = rule.consequent
        if not others and item not in cart and set(rule.antecedent) <= set(cart) and rule.lift > 1:
            best[item] = max(best.get(item, 0), rule.confidence)
    found = RULES.recommend(cart, limit)
    assert [each.rule.confidence for each in found] == sorted(best.values(), reverse=True)[:limit]
    assert all(best[each.item] == each.rule.confidence and set(each.rule.antecedent) <= set(cart) for each in found)
    assert len({each.item for each in found}) == len(found)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"where": "lift is high"}, "lift>=2"),
        ({"where": "luft>2"}, "luft"),
        ({"between": ["shelf=A"]}, "two groups"),
        ({"between": ["shelf=A", "aisle=1"]}, "aisle=1"),
        ({"significant": 5}, "significant"),
        ({"min_lift": 2}, "where"),
    ],
)
def test_a_bad_query_names_its_cause(query, cause):
    with pytest.raises(streamarm.InputError, match=cause):
        RULES.query(**query)
