"""GET /v1/rules, /v1/itemsets and /v1/recommend."""

import io
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypedDict

import msgspec
from aiohttp import web

from streamarm.files.writing import write_csv
from streamarm.publish.updates import document
from streamarm.publish.version import Version
from streamarm.publish.wire import Header
from streamarm.roles.api.views import Views
from streamarm.roles.compute import compute
from streamarm.roles.http.responses import write_chunks
from streamarm.rules.itemsets import Itemset, Itemsets
from streamarm.rules.query import Natural, Query, Texts
from streamarm.rules.recommend import Recommendation
from streamarm.rules.rule_table import Rule
from streamarm.rules.ruleset import Rules
from streamarm.rules.table import Table
from streamarm.views.spec import DEFAULT_VIEW

ROWS_ON_THE_LOOP = 1000
RULES_FILTERED_ON_THE_LOOP = 300_000
Show = Literal["strong", "substitutes", "emerging", "fading"]


class Read(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    view: str = DEFAULT_VIEW
    wait: bool = False


class Selection(Query, frozen=True):
    view: str = DEFAULT_VIEW
    wait: bool = False
    show: Show = "strong"

    def matches_in(self, version: Version, views: Views) -> Rules:
        rules = version.result.table(self.show)
        return self.matches(rules.with_catalogue(views.catalogue) if views.catalogue else rules)


class RulesQuery(Selection, frozen=True):
    limit: Natural = 100
    format: Literal["json", "csv"] = "json"


class ItemsetsQuery(Read, frozen=True):
    kind: Literal["all", "closed", "maximal"] = "all"
    item: Texts = ()
    sort: str = "count"
    limit: Natural = 100
    offset: Natural = 0
    format: Literal["json", "csv"] = "json"


class CartQuery(Read, frozen=True):
    item: tuple[str, ...] = ()
    attr: Texts = ()
    sort: str = "confidence"
    limit: Natural = 10
    significant: float | None = None


class RulePage(Header):
    total: int
    rules: list[Rule]


class ItemsetPage(Header):
    total: int
    itemsets: list[Itemset]


class Advice(TypedDict):
    version: int
    recommendations: list[Recommendation]


async def latest(views: Views, query: Read | Selection) -> Version:
    return await (await views.of(query.view, wait=query.wait)).latest(wait=query.wait)


async def get_rules(
    views: Views, request: web.Request, query: RulesQuery
) -> Annotated[web.StreamResponse, RulePage, "text/csv"]:
    """Query rules."""
    version = await latest(views, query)

    def select() -> tuple[int, Rules]:
        matches = query.matches_in(version, views)
        return len(matches), query.page(matches, query.show)

    return await _page(request, query, version, "rules", select)


async def get_itemsets(
    views: Views, request: web.Request, query: ItemsetsQuery
) -> Annotated[web.StreamResponse, ItemsetPage, "text/csv"]:
    """List frequent itemsets."""
    version = await latest(views, query)

    def select() -> tuple[int, Itemsets]:
        found = Itemsets.of(version.result.rules.frequent, query.kind).containing(*query.item)
        best = found.best_first(query.sort, query.offset + query.limit if query.limit else None)
        return len(found), best[query.offset :].with_catalogue(views.catalogue)

    return await _page(request, query, version, "itemsets", select)


async def get_recommendations(views: Views, _request: web.Request, query: CartQuery) -> Advice:
    """Recommend for a cart."""
    version = await latest(views, query)
    rules = version.result.rules.with_catalogue(views.catalogue)
    rules = rules.query(significant=query.significant) if query.significant is not None else rules
    found = rules.recommend(query.item, query.limit, sort=query.sort, attrs=query.attr)
    return {"version": version.number, "recommendations": found}


async def _page(
    request: web.Request,
    query: RulesQuery | ItemsetsQuery,
    version: Version,
    key: str,
    select: Callable[[], tuple[int, Table[Any]]],
) -> web.StreamResponse:
    def encoded() -> list[bytes]:
        total, table = select()
        if query.format == "json":
            return document({**version.header, "baskets": table.sets.baskets, "total": total}, {key: table})
        write_csv(table, buffer := io.BytesIO())
        return [buffer.getvalue()]

    size = max(len(version.result.rules), len(version.result.rules.sets.parent))
    is_heavy = min(query.limit or size, size) > ROWS_ON_THE_LOOP or size > RULES_FILTERED_ON_THE_LOOP
    chunks = await compute(encoded, is_heavy=is_heavy)
    headers = {"Content-Type": "application/json" if query.format == "json" else "text/csv; charset=utf-8"}
    if not is_heavy:
        return web.Response(body=b"".join(chunks), headers=headers)
    response = web.StreamResponse(headers=headers)
    response.content_length = sum(map(len, chunks))
    await response.prepare(request)
    await write_chunks(response, chunks)
    return response
