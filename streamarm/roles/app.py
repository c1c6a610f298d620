"""The routes, and how failures become answers."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

import redis
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from streamarm.errors import InputError, StreamarmError
from streamarm.events.event import Event
from streamarm.events.limits import MAX_BODY_BYTES
from streamarm.log.appending import Overloaded
from streamarm.log.dead_letters import DeadLetters
from streamarm.log.interface import LogChanged
from streamarm.publish.definitions import Definitions
from streamarm.roles import metrics
from streamarm.roles.api import page
from streamarm.roles.api.compare import Comparer
from streamarm.roles.api.dead_letters import delete_dead_letter, get_dead_letters
from streamarm.roles.api.history import get_history
from streamarm.roles.api.items import get_items
from streamarm.roles.api.log_routes import LogAccess
from streamarm.roles.api.offers import get_catalogue, get_recommendations
from streamarm.roles.api.queries import get_itemsets, get_rules
from streamarm.roles.api.readers import Readers
from streamarm.roles.api.status import get_status
from streamarm.roles.api.updates import get_updates
from streamarm.roles.api.view_cache import NoSuchView
from streamarm.roles.api.view_routes import ViewSettings, delete_view, get_view, put_view
from streamarm.roles.api.views import Views
from streamarm.roles.http import access
from streamarm.roles.http.openapi import described
from streamarm.roles.http.responses import json_response
from streamarm.roles.http.routes import Route
from streamarm.roles.ingest.commit import GroupCommit
from streamarm.roles.ingest.http_source import Ingest, allow_webhook, post_events, post_feed
from streamarm.roles.ingest.rereading import Rereading
from streamarm.roles.probes import Probes
from streamarm.roles.settings import Settings
from streamarm.store.embedded import NO_SPACE
from streamarm.tokens import Permission
from streamarm.web import FILES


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


def all_routes(
    settings: Settings,
    probes: Probes,
    commit: GroupCommit,
    views: Views,
    letters: DeadLetters,
    access_to_log: LogAccess,
    definitions: Definitions,
    comparer: Comparer,
    rereading: Rereading,
) -> list[Route]:
    async def get_openapi(_request: web.Request) -> dict[str, Any]:
        """This description."""
        return description()

    events, messages = Event | list[Event], dict[str, Any] | list[dict[str, Any]]
    ingest, feeds = Ingest(commit, views.of, settings.tokens), settings.feeds
    routes = [
        Route("postEvents", "POST", "/v1/events", "ingest", "ingest", partial(post_events, ingest), body=events),
        Route(
            "postFeed",
            "POST",
            "/v1/feeds/{name}",
            "ingest",
            "ingest",
            partial(post_feed, ingest, feeds),
            feeds,
            messages,
        ),
        Route("allowWebhook", "OPTIONS", "/v1/feeds/{name}", "ingest", "none", allow_webhook, feeds),
        Route("reread", "POST", "/v1/reread", "ingest", "all", rereading.reread),
        Route("getRules", "GET", "/v1/rules", "api", "read", partial(get_rules, views)),
        Route("getItemsets", "GET", "/v1/itemsets", "api", "read", partial(get_itemsets, views)),
        Route("getItems", "GET", "/v1/items", "api", "read", partial(get_items, views)),
        Route("recommend", "GET", "/v1/recommend", "api", "read", partial(get_recommendations, views)),
        Route("compare", "GET", "/v1/compare", "api", "read", comparer.compare),
        Route("getCatalogue", "GET", "/v1/catalogue", "api", "read", partial(get_catalogue, views)),
        Route("getHistory", "GET", "/v1/history", "api", "read", partial(get_history, views)),
        Route("getStatus", "GET", "/v1/status", "api", "read", partial(get_status, views)),
        Route("getUpdates", "GET", "/v1/updates", "api", "read", partial(get_updates, views)),
        Route("getDeadLetters", "GET", "/v1/dead-letters", "api", "all", partial(get_dead_letters, letters)),
        Route("deleteDeadLetter", "DELETE", "/v1/dead-letters", "api", "all", partial(delete_dead_letter, letters)),
        Route("export", "GET", "/v1/export", "api", "all", access_to_log.export),
        Route("erase", "POST", "/v1/erase", "api", "all", access_to_log.erase),
        Route("backup", "GET", "/v1/backup", "api", "all", access_to_log.backup),
        Route("getView", "GET", "/v1/views/{name}", "api", "all", partial(get_view, definitions)),
        Route("putView", "PUT", "/v1/views/{name}", "api", "all", partial(put_view, definitions), body=ViewSettings),
        Route("deleteView", "DELETE", "/v1/views/{name}", "api", "all", partial(delete_view, definitions)),
        Route("getMetrics", "GET", "/metrics", None, "read", probes.metrics),
        Route("getHealth", "GET", "/healthz", None, "none", probes.health),
        Route("getReadiness", "GET", "/readyz", None, "none", probes.readiness),
        Route("getOpenApi", "GET", "/openapi.json", None, "none", get_openapi),
        Route("getPage", "GET", "/", "api", "none", page.get_page),
        Route("getPageFile", "GET", "/static/{name}", "api", "none", page.get_file, FILES),
    ]
    description = cache(partial(described, routes))
    return routes


def application(
    settings: Settings, routes: Iterable[Route], readers: Readers, outage: Callable[[], str | None]
) -> web.Application:
    """`outage` may know why Redis does not answer."""
    # A signed webhook proves itself.
    signed = {f"/v1/feeds/{name}" for name, feed in settings.feeds.items() if feed.mapping.signature_header}
    permissions: dict[web.AbstractRoute, Permission] = {}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            permission = permissions.get(request.match_info.route)
            if permission != "none" and request.path not in signed:
                access.check(request, settings.tokens, permission or "none")
            with readers.standing_back() if permission == "ingest" else nullcontext():
                return await handler(request)
        except web.HTTPError as error:
            headers = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
            return json_response({"error": error.text}, error.status, headers)
        except InputError as error:
            return json_response({"error": str(error)}, 404 if isinstance(error, NoSuchView) else 400)
        except web.RequestPayloadError, HttpProcessingError, ConnectionError:
            return json_response({"error": "the body is cut short, or does not match its Content-Encoding"}, 400)
        except (Overloaded, LogChanged, StreamarmError, redis.RedisError) as error:
            if request.path not in access.PROBES:
                metrics.REQUESTS_DEFERRED.inc()
            cause = str(error)
            if isinstance(error, redis.RedisError):
                cause = outage() or (NO_SPACE if NO_SPACE in cause else "Redis is unavailable")
            return json_response({"error": cause}, 503, {"Retry-After": "1"})

    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    app = web.Application(middlewares=[_measure, guard], client_max_size=MAX_BODY_BYTES)
    for route in routes:
        if route.role in (None, *settings.roles):
            permissions |= dict.fromkeys(route.add_to(app.router), route.permission)
    return app
