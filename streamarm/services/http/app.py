"""The routes, and how failures become answers."""

from functools import partial

import redis
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from streamarm.errors import InputError, StreamarmError
from streamarm.formats.events import MAX_BODY_BYTES
from streamarm.services import metrics
from streamarm.services.http import access
from streamarm.services.http.events import post_events
from streamarm.services.http.probes import Probes
from streamarm.services.http.queries import Followers, get_itemsets, get_rules, get_status
from streamarm.services.http.responses import json_response
from streamarm.services.http.updates import get_updates
from streamarm.services.ingest import GroupCommit
from streamarm.store.appending import Overloaded

_READS = {"/v1/rules": get_rules, "/v1/itemsets": get_itemsets, "/v1/status": get_status, "/v1/updates": get_updates}


def application(token: str | None, probes: Probes, commit: GroupCommit | None, followers: Followers) -> web.Application:
    """A process without the ingest role has no `commit`, and one without the API role no `followers`."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            access.check(request, token)
            return await handler(request)
        except web.HTTPError as error:
            headers = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
            return json_response({"error": error.text}, error.status, headers)
        except InputError as error:
            return json_response({"error": str(error)}, 400)
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            return json_response({"error": "the body is cut short, or does not match its Content-Encoding"}, 400)
        except (Overloaded, StreamarmError, redis.RedisError) as error:
            if request.path not in access.OPEN_PATHS:
                metrics.REQUESTS_DEFERRED.inc()
            cause = "Redis is unavailable" if isinstance(error, redis.RedisError) else str(error)
            return json_response({"error": cause}, 503, {"Retry-After": "1"})

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.router.add_get("/healthz", probes.health)
    app.router.add_get("/readyz", probes.readiness)
    app.router.add_get("/metrics", probes.metrics)
    if commit:
        app.router.add_post("/v1/events", partial(post_events, commit))
    if followers:
        for path, read in _READS.items():
            app.router.add_get(path, partial(read, followers), allow_head=False)

    async def index(_request: web.Request) -> web.Response:
        return json_response({"routes": [f"{route.method} {route.url_for()}" for route in routes]})

    routes = [route for route in app.router.routes() if route.method != "HEAD"]
    app.router.add_get("/", index)
    return app
