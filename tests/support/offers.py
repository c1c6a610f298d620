"""What any list of offers must satisfy, by brute force."""

from collections import Counter
from fractions import Fraction

import msgspec

SOURCES = ["pair", "category", "popular"]


def check(offers, baskets, cart, limit=10, banned=(), categories=None, is_complete=True):
    """`categories` gives a product's, as `aisle=dairy`. Unless `is_complete`, pairs may have been dropped."""
    offers, cart, categories = msgspec.to_builtins(offers), set(cart), categories or {}
    baskets = [set(basket) for basket in baskets]
    products = set().union(*baskets) - cart - set(banned)
    baskets = [basket | {categories[item] for item in basket & categories.keys()} for basket in baskets]
    counts = Counter(item for basket in baskets for item in basket)
    items, sources = [offer["item"] for offer in offers], [offer["source"] for offer in offers]
    assert len(set(items)) == len(items) == min(limit or len(products), len(products))
    assert set(items) <= products
    assert sources == sorted(sources, key=SOURCES.index)
    assert (scores := [offer["score"] for offer in offers]) == sorted(scores, reverse=True)
    leads = {"pair": cart, "category": {categories[item] for item in cart & categories.keys()}}
    for offer in offers:
        rule, holders = offer["rule"], [basket for basket in baskets if offer["item"] in basket]
        left = set(rule["antecedent"])
        assert list(rule["consequent"]) == [offer["item"]]
        assert len(left & leads.get(offer["source"], set())) == len(left) == (offer["source"] != "popular")
        exact = sum(left <= basket for basket in holders), sum(left <= basket for basket in baskets), len(holders)
        assert (rule["count"], rule["antecedent_count"], rule["consequent_count"]) == exact
        assert rule["count"]
        assert rule["support"] == exact[0] / len(baskets)
        best = {
            source: max((Fraction(sum(lead in b for b in holders), counts[lead] or 1) for lead in each), default=0)
            for source, each in leads.items()
        }
        if is_complete:
            assert offer["source"] == next((source for source in best if best[source]), "popular")
            assert not left or Fraction(*exact[:2]) == best[offer["source"]]
    return items
