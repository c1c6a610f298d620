"""GET /v1/compare. A version has no baskets, so the view's window is read from the log again."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, NotRequired, TypedDict

import msgspec
import redis
from aiohttp import web

from streamarm.files.writing import csv_chunks
from streamarm.log.redis_log import RedisLog
from streamarm.models.comparing import LEVEL, compared
from streamarm.publish.definitions import Definitions
from streamarm.publish.updates import document
from streamarm.publish.version import Version
from streamarm.publish.wire import WindowEdges
from streamarm.roles.api.queries import Read, latest, streamed
from streamarm.roles.api.view_cache import NoSuchView
from streamarm.roles.api.views import Views
from streamarm.rules.chosen import Chosen
from streamarm.rules.comparison import Comparison, Difference, Mined
from streamarm.rules.query import Natural, Query, unknown_items
from streamarm.store.keys import Keys
from streamarm.views.pipeline import Pipeline
from streamarm.views.sides import Side
from streamarm.views.spec import DEFAULT_VIEW, ViewSpec

# Expired baskets are freed when the window settles.
EVENTS_BETWEEN_SETTLING = 1_000_000


class ComparisonQuery(Query, frozen=True, kw_only=True):
    a: str
    b: str
    view: str = DEFAULT_VIEW
    wait: bool = False
    limit: Natural = 100
    format: Literal["json", "csv"] = "json"


class Differences(TypedDict):
    version: int
    view: str
    window: WindowEdges
    a: Mined
    b: Mined
    total: int
    unknown: NotRequired[dict[str, str | None]]
    rules: list[Difference]


class Comparer:
    """One comparison runs at a time, since each holds a window. The last is kept, for its further pages."""

    def __init__(self, client: redis.Redis, keys: Keys, views: Views) -> None:
        self._client, self._keys, self._views = client, keys, views
        self._turn, self._last = asyncio.Lock(), dict[object, Comparison]()

    async def compare(
        self, request: web.Request, query: ComparisonQuery
    ) -> Annotated[web.StreamResponse, Differences, "text/csv"]:
        """Compare two sets of a view's baskets."""
        views = self._views
        with views.readers.admitted():
            async with self._turn:
                version = await latest(views, Read(query.view, query.wait))
                if (key := (version.id, query.a, query.b, query.significant)) not in self._last:
                    self._last = {key: await asyncio.to_thread(self._compared, version, query)}
                found = self._last[key].with_catalogue(views.catalogue)

        def encoded() -> Iterator[bytes]:
            matches = query.matches(found)
            chosen = Chosen(matches.page(query))
            if query.format == "csv":
                return csv_chunks(chosen.empty, chosen.chunks())
            header = {"version": version.number, "view": query.view, "window": version.header["window"]}
            header |= {"a": found.a, "b": found.b, "total": len(matches)}
            if unknown := unknown_items(query.items, found.sets.items_by_text, views.catalogue):
                header["unknown"] = unknown
            return document(header, {"rules": chosen})

        return await streamed(views, request, query.format, encoded)

    def _compared(self, version: Version, query: ComparisonQuery) -> Comparison:
        name, _, member = query.view.partition("/")
        if not (settings := Definitions(self._client, self._keys).get(name)):
            raise NoSuchView(f"the view {name!r} has no settings")
        view = ViewSpec.parse(msgspec.json.decode(settings))
        if member:
            view = replace(view, filter={**view.filter, str(view.split_by): (member,)})
        sides = tuple(Side.parse(text, view) for text in (query.a, query.b))
        event_log = RedisLog(self._client, self._keys)
        event_log.hold()
        pipeline = Pipeline(view, start := event_log.start(), version.result.bins, sides=sides)
        window, settled = pipeline.window, start.mark.position
        for block in event_log.blocks(settled, version.header["window"]["position"]):
            event_log.hold()
            pipeline.feed(block)
            if window.end - settled >= EVENTS_BETWEEN_SETTLING:
                window.settle()
                settled = window.end
        window.settle()
        return compared(pipeline, sides, query.significant or LEVEL)
