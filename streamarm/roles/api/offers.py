"""GET /v1/recommend and /v1/catalogue."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, NotRequired, TypedDict

import msgspec
from aiohttp import web

from streamarm.roles.api.queries import Read, computed, latest
from streamarm.roles.api.views import Views
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.query import Natural, Query, Texts
from streamarm.rules.recommend import Recommendation

# Beyond these, or with a pattern or a group, a request may have to look at every product.
OFFERS_ON_THE_LOOP, CART_ON_THE_LOOP = 50, 200


class CartQuery(Read, frozen=True):
    item: tuple[str, ...] = ()
    attr: Texts = ()
    exclude: Annotated[tuple[str, ...], msgspec.Meta(max_length=1000)] = ()
    among: str | None = None
    limit: Natural = 10
    sort: str | None = None
    significant: float | None = None

    @property
    def is_quick(self) -> bool:
        is_narrowed = self.among is not None or any(sign in text for text in self.exclude for sign in "*?[")
        return 0 < self.limit <= OFFERS_ON_THE_LOOP and len(self.item) <= CART_ON_THE_LOOP and not is_narrowed


class Advice(TypedDict):
    version: int
    baskets: int
    unknown: NotRequired[list[str]]
    limited: NotRequired[bool]
    recommendations: list[Recommendation]


class Labels(TypedDict):
    names: Mapping[str, str]
    prices: Mapping[str, float]


async def get_recommendations(views: Views, _request: web.Request, query: CartQuery) -> Advice:
    """Recommend for a cart."""
    if query.sort or query.significant is not None:
        return await _from_strong_rules(views, query)
    cache = views.offers.of(await views.of(query.view, wait=query.wait), views.catalogue)
    offers, version, is_limited = await cache.latest(wait=query.wait)
    ranked = partial(
        offers.recommend, query.item, query.limit, exclude=query.exclude, among=query.among, attrs=query.attr
    )
    if query.is_quick:
        found = ranked()
    else:
        with views.readers.admitted():
            found = await views.readers.run(ranked)
    advice = Advice(version=version, baskets=offers.baskets, unknown=offers.unknown(query.item), recommendations=found)
    if is_limited:
        advice["limited"] = True
    return advice


async def _from_strong_rules(views: Views, query: CartQuery) -> Advice:
    version, sort = await latest(views, query), query.sort or "confidence"

    def offers() -> list[Recommendation]:
        rules = version.result.rules.with_catalogue(views.catalogue)
        rules = rules if query.significant is None else Query.parse({"significant": query.significant}).matches(rules)
        exclude = *version.header.get("never_offer", ()), *query.exclude
        return rules.recommend(query.item, query.limit, sort=sort, attrs=query.attr, exclude=exclude, among=query.among)

    found = await computed(views, version, ("offers", sort) if query.significant is None else None, offers)
    return {"version": version.number, "baskets": version.header["baskets"], "recommendations": found}


async def get_catalogue(views: Views, _request: web.Request) -> Labels:
    """The catalogue's display names and prices."""
    catalogue = views.catalogue or Catalogue((), {})
    return {"names": catalogue.display_names, "prices": catalogue.prices}
