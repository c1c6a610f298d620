"""GET /v1/items: complete a name that is being typed."""

import heapq
from collections.abc import Mapping
from typing import Annotated, NotRequired, TypedDict

import msgspec
from aiohttp import web

from streamarm.offers.ranking import Offers
from streamarm.roles.api.queries import Read, latest
from streamarm.roles.api.views import Views
from streamarm.rules.frequent import Frequent
from streamarm.rules.names import text_of
from streamarm.rules.query import unknown_items
from streamarm.spelling import folded


class ItemsQuery(Read, frozen=True):
    search: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    rare: bool = False
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 20


class Item(TypedDict):
    item: str
    name: str
    count: int
    price: NotRequired[float]


class Items(TypedDict):
    version: int
    baskets: int
    items: list[Item]
    nearest: NotRequired[Item]


async def get_items(views: Views, _request: web.Request, query: ItemsQuery) -> Items:
    """Find items by a part of their name."""
    version, catalogue = await latest(views, query), views.catalogue
    names, prices = (catalogue.display_names, catalogue.prices) if catalogue else ({}, {})
    offers = None
    if query.rare:
        offers, *_ = await views.offers.of(await views.of(query.view), catalogue).latest(wait=query.wait)

    def answer() -> Items:
        counts = (_all_products(offers) if offers else {}) | _frequent(version.result.rules.frequent)

        def described(text: str) -> Item:
            item = Item(item=text, name=names.get(text, text), count=counts[text])
            if text in prices:
                item["price"] = prices[text]
            return item

        items = list(map(described, _best_matches(query, counts, names)))
        found = Items(version=version.number, baskets=version.header["baskets"], items=items)
        if not items and (meant := unknown_items([query.search], counts, catalogue)[query.search]):
            found["nearest"] = described(meant)
        return found

    with views.readers.admitted():
        return await views.readers.run(answer)


def _frequent(frequent: Frequent) -> dict[str, int]:
    return dict(zip(frequent.texts, frequent.counts[1 : len(frequent.names) + 1].tolist(), strict=True))


def _all_products(offers: Offers) -> dict[str, int]:
    listed = dict.fromkeys(offers.shop.groups.rows if offers.shop.groups else (), 0)
    return listed | {text_of(offers.names[item]): offers.counts.item(item) for item in offers.commonest.tolist()}


def _best_matches(query: ItemsQuery, counts: Mapping[str, int], names: Mapping[str, str]) -> list[str]:
    """The item of that very id, then those that read the same, then the commonest."""
    words = folded(query.search)
    spellings = ((text, (folded(text), folded(names.get(text, "")))) for text in counts)
    ranked = (
        (text != query.search, not (words and words in both), -counts[text], text)
        for text, both in spellings
        if words in both[0] or words in both[1]
    )
    return [text for *_, text in heapq.nsmallest(query.limit, ranked)]
