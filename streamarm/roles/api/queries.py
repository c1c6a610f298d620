"""GET /v1/rules and /v1/itemsets."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from typing import Annotated, Literal, NotRequired, cast

import msgspec
from aiohttp import web

from streamarm.errors import InputError
from streamarm.files.writing import csv_chunks
from streamarm.publish.updates import document
from streamarm.publish.version import Version
from streamarm.publish.wire import Header
from streamarm.roles.api.views import Views
from streamarm.roles.http.responses import hang_up
from streamarm.rules.chosen import MOST_LISTED, Chosen
from streamarm.rules.itemsets import Itemset, Itemsets
from streamarm.rules.overview import OVERVIEW
from streamarm.rules.pair_lifts import PairLift, pair_lifts
from streamarm.rules.query import Natural, Query, Texts, unknown_items
from streamarm.rules.rule_table import Rule
from streamarm.rules.ruleset import Rules
from streamarm.views.spec import DEFAULT_VIEW

ROWS_ON_THE_LOOP = 1000
# Once a query of the same needs has built its indexes and measures; and before that.
RULES_FILTERED_ON_THE_LOOP, RULES_INDEXED_ON_THE_LOOP = 300_000, 2000
RULES_OVERVIEWED_LIGHTLY = 10_000
MAX_SHARED = 256
_HEADERS = {"json": {"Content-Type": "application/json"}, "csv": {"Content-Type": "text/csv; charset=utf-8"}}
Show = Literal["strong", "substitutes", "emerging", "fading", "repeats"]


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

    def chosen_in(self, version: Version, views: Views) -> tuple[int, Chosen]:
        """How many rules match, and the page of them."""
        matches = self.matches_in(version, views)
        if self.sort == OVERVIEW:
            return len(matches), Chosen(self.page(matches, self.show))
        sort = matches.checked(self.sort_for(self.show))
        is_long = not 0 < self.limit <= MOST_LISTED - self.offset or sort in matches.index.orders
        order = matches.order(sort) if is_long and len(matches) > MOST_LISTED else None
        return len(matches), Chosen(self.page(matches, self.show, order), order)


class RulesQuery(Selection, frozen=True):
    limit: Natural = 100
    format: Literal["json", "csv"] = "json"
    pairs: bool = False


class ItemsetsQuery(Read, frozen=True):
    kind: Literal["all", "closed", "maximal"] = "all"
    item: Texts = ()
    measures: Texts = ()
    sort: str = "count"
    limit: Natural = 100
    offset: Natural = 0
    format: Literal["json", "csv"] = "json"


class RulePage(Header):
    total: int
    unknown: NotRequired[dict[str, str | None]]
    pairs: NotRequired[list[PairLift]]
    rules: list[Rule]


class ItemsetPage(Header):
    total: int
    unknown: NotRequired[dict[str, str | None]]
    itemsets: list[Itemset]


def shared[Value](version: Version, key: Hashable, make: Callable[[], Value]) -> Value:
    """What any reader has made of this version before. The least recently used gives way."""
    value = version.shared.pop(key) if key in version.shared else make()
    version.shared[key] = value
    if len(version.shared) > MAX_SHARED:
        del version.shared[next(iter(version.shared))]
    return cast(Value, value)


async def latest(views: Views, query: Read | Selection) -> Version:
    return await (await views.of(query.view, wait=query.wait)).latest(wait=query.wait)


async def get_rules(
    views: Views, request: web.Request, query: RulesQuery
) -> Annotated[web.StreamResponse, RulePage, "text/csv"]:
    """Query rules."""
    if query.pairs and not 0 < query.limit <= ROWS_ON_THE_LOOP:
        raise InputError(f"pairs needs a limit of at most {ROWS_ON_THE_LOOP}")
    version = await latest(views, query)
    needs = (
        None if query.sort == OVERVIEW and _size(version) > RULES_OVERVIEWED_LIGHTLY else (query.show, query.needs())
    )
    return await _page(views, request, query, version, needs, partial(query.chosen_in, version, views))


async def get_itemsets(
    views: Views, request: web.Request, query: ItemsetsQuery
) -> Annotated[web.StreamResponse, ItemsetPage, "text/csv"]:
    """List frequent itemsets."""
    version = await latest(views, query)

    def select() -> tuple[int, Chosen]:
        found = Itemsets.of(version.result.rules.frequent, query.kind).containing(*query.item)
        best = found.best_first(query.sort, query.offset + query.limit if query.limit else None)
        best = best[query.offset :].with_measures(*Query(measures=query.measures).asked_measures, query.sort)
        return len(found), Chosen(best.with_catalogue(views.catalogue))

    return await _page(views, request, query, version, "itemsets" if query.kind == "all" else None, select)


async def _page(
    views: Views,
    request: web.Request,
    query: RulesQuery | ItemsetsQuery,
    version: Version,
    needs: Hashable,
    select: Callable[[], tuple[int, Chosen]],
) -> web.StreamResponse:
    def encoded() -> Iterator[bytes]:
        total, chosen = select()
        if query.format == "csv":
            return csv_chunks(chosen.empty, chosen.chunks())
        header = {**version.header, "baskets": chosen.empty.sets.baskets, "total": total}
        asked, known = query.items if isinstance(query, Query) else query.item, chosen.empty.sets.items_by_text
        if unknown := unknown_items(asked, known, views.catalogue):
            header["unknown"] = unknown
        if isinstance(query, RulesQuery) and query.pairs:
            header["pairs"] = pair_lifts(chosen.table())
        return document(header, {"rules" if isinstance(query, RulesQuery) else "itemsets": chosen})

    if min(query.limit or _size(version), _size(version)) > ROWS_ON_THE_LOOP:
        return await streamed(views, request, query.format, encoded)
    body = await computed(views, version, needs, lambda: b"".join(encoded()))
    return web.Response(body=body, headers=_HEADERS[query.format])


async def streamed(
    views: Views, request: web.Request, form: str, encoded: Callable[[], Iterator[bytes]]
) -> web.StreamResponse:
    with views.readers.admitted():
        pieces, response = await views.readers.run(encoded), web.StreamResponse(headers=_HEADERS[form])
        # The first pieces hold the first rows, and so show any fault in the query while it can still be answered.
        start = await views.readers.run(lambda: list(islice(pieces, 3)))
        await response.prepare(request)
        try:
            await views.readers.stream(response, chain(start, pieces))
        except ConnectionError:
            hang_up(request)
    return response


async def computed[Value](views: Views, version: Version, needs: Hashable, work: Callable[[], Value]) -> Value:
    """On the event loop only if it is quick. Work whose `needs` are None is as slow each time as the first."""
    size = _size(version)
    is_heavy = needs is None or size > RULES_FILTERED_ON_THE_LOOP
    if size <= RULES_INDEXED_ON_THE_LOOP or (needs in version.prepared and not is_heavy):
        return work()
    with views.readers.admitted() if is_heavy else nullcontext():
        value = await views.readers.run(work)
    if len(version.prepared) < MAX_SHARED:
        version.prepared.add(needs)
    return value


def _size(version: Version) -> int:
    return max(
        max(len(rules), len(rules.sets.parent)) for rules in (version.result.rules, *version.result.tables.values())
    )
