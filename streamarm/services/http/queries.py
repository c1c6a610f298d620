"""GET /v1/rules, /v1/itemsets, /v1/recommend and /v1/status."""

import io
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from aiohttp import web

from streamarm.files.writing import write_csv
from streamarm.formats.updates import document
from streamarm.formats.versions import Version
from streamarm.rules.itemsets import Itemsets
from streamarm.rules.query import Natural, Query, Texts
from streamarm.rules.ruleset import Rules
from streamarm.rules.table import Table
from streamarm.services.followers import Followers
from streamarm.services.http.parameters import parse
from streamarm.services.http.responses import json_response, write_chunks
from streamarm.services.ingest import compute
from streamarm.services.settings import DEFAULT_VIEW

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

    def matches_in(self, version: Version, followers: Followers) -> Rules:
        rules = version.result.table(self.show)
        return self.matches(rules.with_catalogue(followers.catalogue) if followers.catalogue else rules)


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


async def latest(followers: Followers, query: Read | Selection) -> Version:
    return await (await followers.of(query.view, wait=query.wait)).latest(wait=query.wait)


async def get_rules(followers: Followers, request: web.Request) -> web.StreamResponse:
    query = parse(request, RulesQuery)
    version = await latest(followers, query)

    def select() -> tuple[int, Rules]:
        matches = query.matches_in(version, followers)
        return len(matches), query.page(matches, query.show)

    return await _page(request, query, version, "rules", select)


async def get_itemsets(followers: Followers, request: web.Request) -> web.StreamResponse:
    query = parse(request, ItemsetsQuery)
    version = await latest(followers, query)

    def select() -> tuple[int, Itemsets]:
        found = Itemsets.of(version.result.rules.frequent, query.kind).containing(*query.item)
        best = found.best_first(query.sort, query.offset + query.limit if query.limit else None)
        return len(found), best[query.offset :].with_catalogue(followers.catalogue)

    return await _page(request, query, version, "itemsets", select)


async def get_recommendations(followers: Followers, request: web.Request) -> web.Response:
    query = parse(request, CartQuery)
    version = await latest(followers, query)
    rules = version.result.rules.with_catalogue(followers.catalogue)
    rules = rules.query(significant=query.significant) if query.significant is not None else rules
    found = rules.recommend(query.item, query.limit, sort=query.sort, attrs=query.attr)
    return json_response({"version": version.number, "recommendations": found})


async def get_status(followers: Followers, request: web.Request) -> web.Response:
    query = parse(request, Read)
    follower = await followers.of(query.view, wait=query.wait)
    status = await follower.status(wait=query.wait)
    views = {"views": await followers.names(), "members": await follower.reader.members()}
    return json_response({**status, **await followers.sources(), **views})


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
