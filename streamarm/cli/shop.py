"""A simulated shop. Its products, prices, customers and promotions are made up."""

import random
from typing import NamedTuple


class Promotion(NamedTuple):
    title: str
    products: tuple[str, ...]


# The share of baskets that each product, or each group of products, is picked for.
PRODUCTS = {
    **dict.fromkeys(["milk", "bananas"], 0.16),
    **dict.fromkeys(["apples", "eggs", "bread", "cheese", "yoghurt", "tomatoes", "potatoes", "coffee"], 0.09),
    **dict.fromkeys(["tea", "rice", "onions", "chicken", "orange juice", "chocolate", "crisps", "soap"], 0.06),
    **dict.fromkeys(["strawberries", "cream", "charcoal", "sausages", "nachos", "salsa", "butter", "pasta"], 0.02),
    **dict.fromkeys(["razor", "nappies"], 0.04),
}
HABITS = {("bread", "butter"): 0.06, ("pasta", "pesto"): 0.08, ("cereal", "milk"): 0.08}
PROMOTIONS = (
    Promotion("strawberries and cream", ("strawberries", "cream")),
    Promotion("barbecue weekend", ("charcoal", "sausages", "ketchup")),
    Promotion("film night", ("nachos", "salsa")),
)
PROMOTION_SHARE = 0.14
STORES = ("north", "south", "centre")
CUSTOMERS, SHARE_WITH_A_CARD = 300, 0.8
# What a customer often comes back for, after buying the first.
NEXT_VISIT = {"razor": "blades", "coffee": "filters", "nappies": "nappies"}
RETURN_SHARE = 0.75
USUAL_PRICE = "1.89"
PRICES = {
    **dict.fromkeys(["milk", "bananas", "onions", "pasta", "crisps"], "1.15"),
    **dict.fromkeys(["cheese", "strawberries", "sausages", "pesto", "cereal"], "3.40"),
    **dict.fromkeys(["coffee", "chicken", "charcoal", "razor", "blades", "nappies"], "6.99"),
}


class Shop:
    def __init__(self, chance: random.Random) -> None:
        self._chance, self._last_bought = chance, dict[int, set[str]]()

    def sale(self, promotion: Promotion | None) -> dict[str, object]:
        chance, items = self._chance, self._basket(promotion)
        attrs = {"store": chance.choice(STORES)}
        if chance.random() < SHARE_WITH_A_CARD:
            customer = chance.randrange(CUSTOMERS)
            before = self._last_bought.get(customer, ())
            items |= {then for first, then in NEXT_VISIT.items() if first in before and chance.random() < RETURN_SHARE}
            self._last_bought[customer], attrs["customer"] = items, f"card-{customer}"
        lines = [{"id": item, "amount": PRICES.get(item, USUAL_PRICE)} for item in sorted(items)]
        return {"items": lines, "attrs": attrs}

    def _basket(self, promotion: Promotion | None) -> set[str]:
        items = {product for product, share in PRODUCTS.items() if self._chance.random() < share}
        for products, share in (*HABITS.items(), *([(promotion.products, PROMOTION_SHARE)] if promotion else [])):
            if self._chance.random() < share:
                items.update(products)
        return items or self._basket(promotion)
