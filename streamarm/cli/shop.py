"""A simulated shop. Its products, habits and promotions are made up."""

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
}
HABITS = {("bread", "butter"): 0.06, ("pasta", "pesto"): 0.08, ("cereal", "milk"): 0.08}
PROMOTIONS = (
    Promotion("strawberries and cream", ("strawberries", "cream")),
    Promotion("barbecue weekend", ("charcoal", "sausages", "ketchup")),
    Promotion("film night", ("nachos", "salsa")),
)
PROMOTION_SHARE = 0.14
STORES = ("north", "south", "centre")


def sale(chance: random.Random, promotion: Promotion | None) -> dict[str, object]:
    return {"items": basket(chance, promotion), "attrs": {"store": chance.choice(STORES)}}


def basket(chance: random.Random, promotion: Promotion | None) -> list[str]:
    items = {product for product, share in PRODUCTS.items() if chance.random() < share}
    for products, share in (*HABITS.items(), *([(promotion.products, PROMOTION_SHARE)] if promotion else [])):
        if chance.random() < share:
            items.update(products)
    return sorted(items) or basket(chance, promotion)
