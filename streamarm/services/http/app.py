"""The routes, and how failures become answers."""

import logging
import time
from functools import partial

import redis
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from streamarm.errors import InputError, StreamarmError
from streamarm.formats.limits import MAX_BODY_BYTES
from streamarm.services import metrics
from streamarm.services.followers import Followers, NoSuchView
from streamarm.services.http import access, page
from streamarm.services.http.dead_letters import delete_dead_letter, get_dead_letters
from streamarm.services.http.events import post_events, post_feed
from streamarm.services.http.history import get_history
from streamarm.services.http.openapi import get_openapi
from streamarm.services.http.probes import Probes
from streamarm.services.http.queries import get_itemsets, get_recommendations, get_rules, get_status
from streamarm.services.http.responses import json_response
from streamarm.services.http.updates import get_updates
from streamarm.services.ingest import GroupCommit
from streamarm.services.settings import Settings
from streamarm.store.appending import Overloaded
from streamarm.store.dead_letters import DeadLetters

_READS = {
    "/v1/rules": get_rules,
    "/v1/itemsets": get_itemsets,
    "/v1/recommend": get_recommendations,
    "/v1/history": get_history,
    "/v1/status": get_status,
    "/v1/updates": get_updates,
}


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A request that is not HTTP gets its 400 before any middleware, and deserves no traceback in the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


@web.middleware
async def _measure(request: web.Request, handler: Handler) -> web.StreamResponse:
    started, resource = time.perf_counter(), request.match_info.route.resource
    response = await handler(request)
    # A path that a caller made up must not become a series.
    route = "/" if request.path in page.PATHS else resource.canonical if resource else "unknown"
    metrics.REQUESTS.labels(route, response.status).inc()
    if route != "/v1/updates":
        metrics.REQUEST_SECONDS.labels(route).observe(time.perf_counter() - started)
    return response


def application(
    settings: Settings, probes: Probes, commit: GroupCommit | None, followers: Followers, letters: DeadLetters
) -> web.Application:
    """A process without the ingest role has no `commit`."""
    # The page holds no data, and a signed webhook proves itself.
    signed = {f"/v1/feeds/{name}" for name, feed in settings.feeds.items() if feed.mapping.signature_header}
    open_paths = {*access.PROBES, *page.PATHS, "/openapi.json", *signed}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in open_paths:
                access.check(request, settings.token)
            return await handler(request)
        except web.HTTPError as error:
            headers = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
            return json_response({"error": error.text}, error.status, headers)
        except InputError as error:
            return json_response({"error": str(error)}, 404 if isinstance(error, NoSuchView) else 400)
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            return json_response({"error": "the body is cut short, or does not match its Content-Encoding"}, 400)
        except (Overloaded, StreamarmError, redis.RedisError) as error:
            if request.path not in access.PROBES:
                metrics.REQUESTS_DEFERRED.inc()
            cause = "Redis is unavailable" if isinstance(error, redis.RedisError) else str(error)
            return json_response({"error": cause}, 503, {"Retry-After": "1"})

    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    app = web.Application(middlewares=[_measure, guard], client_max_size=MAX_BODY_BYTES)
    routes = app.router
    routes.add_get("/healthz", probes.health)
    routes.add_get("/readyz", probes.readiness)
    routes.add_get("/metrics", probes.metrics)
    routes.add_get("/openapi.json", get_openapi)
    if commit:
        routes.add_post("/v1/events", partial(post_events, commit))
        for name, feed in settings.feeds.items():
            routes.add_post(f"/v1/feeds/{name}", partial(post_feed, commit, feed))
    if "api" in settings.roles:
        for path, read in _READS.items():
            routes.add_get(path, partial(read, followers), allow_head=False)
        routes.add_get("/v1/dead-letters", partial(get_dead_letters, letters), allow_head=False)
        routes.add_delete("/v1/dead-letters", partial(delete_dead_letter, letters))
        for path in page.PATHS:
            routes.add_get(path, page.get_file)
    return app
