"""GET /v1/rules, /v1/itemsets and /v1/status."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web

from streamarm.errors import InputError
from streamarm.formats.updates import table_document
from streamarm.formats.versions import Version
from streamarm.rules.itemsets import Itemsets
from streamarm.rules.table import Table
from streamarm.services.follower import Follower
from streamarm.services.http.responses import json_response, write_chunks
from streamarm.services.ingest import compute
from streamarm.services.settings import DEFAULT_VIEW

ROWS_ON_THE_LOOP = 1000
ROWS_SORTED_ON_THE_LOOP = 50_000

Followers = Mapping[str, Follower]
Natural = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Read(msgspec.Struct, forbid_unknown_fields=True):
    view: str = DEFAULT_VIEW
    wait: bool = False


class Page(Read):
    sort: str = "count"
    limit: Natural = 100
    offset: Natural = 0


class RulesQuery(Page):
    sort: str = "lift"
    antecedent: list[str] = []
    consequent: list[str] = []


class ItemsetsQuery(Page):
    kind: str = "all"


Query = TypeVar("Query", bound=Read)


def parse(followers: Followers, request: web.Request, kind: type[Query]) -> tuple[Query, Follower]:
    given = request.query
    values = {key: given.getall(key) if key in ("antecedent", "consequent") else given[key] for key in given}
    try:
        query = msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad query: {error}; the parameters are {', '.join(kind.__struct_fields__)}") from error
    if query.view not in followers:
        raise web.HTTPNotFound(text=f"there is no view {query.view!r}; the views are {', '.join(followers)}")
    return query, followers[query.view]


async def get_rules(followers: Followers, request: web.Request) -> web.StreamResponse:
    query, follower = parse(followers, request, RulesQuery)
    version, _ = await follower.latest(wait=query.wait)
    rules = version.result.rules.containing(antecedent=query.antecedent, consequent=query.consequent)
    return await _page(request, query, version, "rules", rules)


async def get_itemsets(followers: Followers, request: web.Request) -> web.StreamResponse:
    query, follower = parse(followers, request, ItemsetsQuery)
    version, _ = await follower.latest(wait=query.wait)
    return await _page(request, query, version, "itemsets", Itemsets(version.result.rules.frequent).of_kind(query.kind))


async def get_status(followers: Followers, request: web.Request) -> web.Response:
    query, follower = parse(followers, request, Read)
    return json_response({**await follower.status(wait=query.wait), "views": list(followers)})


async def _page(request: web.Request, query: Page, version: Version, key: str, table: Table[Any]) -> web.StreamResponse:
    def document() -> list[bytes]:
        best = table.best_first(query.sort, query.offset + query.limit if query.limit else None)
        return table_document({**version.header(), "total": len(table)}, key, best.take(slice(query.offset, None)))

    is_heavy = min(query.limit or len(table), len(table)) > ROWS_ON_THE_LOOP or len(table) > ROWS_SORTED_ON_THE_LOOP
    chunks = await compute(document, is_heavy=is_heavy)
    if not is_heavy:
        return web.Response(body=b"".join(chunks), content_type="application/json")
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    response.content_length = sum(map(len, chunks))
    await response.prepare(request)
    await write_chunks(response, chunks)
    return response
