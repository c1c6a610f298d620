"""GET, PUT and DELETE /v1/views/{name}."""

import asyncio
from typing import Any

import msgspec
from aiohttp import web

from streamarm.errors import InputError
from streamarm.events.limits import MAX_BODY_BYTES
from streamarm.publish.definitions import Definitions
from streamarm.roles.api.dead_letters import Deleted
from streamarm.roles.api.view_cache import NoSuchView
from streamarm.roles.http.responses import body_of
from streamarm.roles.http.routes import Nothing
from streamarm.settings import known_keys
from streamarm.views.spec import DEFAULT_VIEW, VIEW_SETTINGS, ViewSpec, view_name

ViewSettings = dict[str, Any]


async def get_view(definitions: Definitions, request: web.Request, query: Nothing) -> ViewSettings:
    """A view's settings."""
    if (stored := await asyncio.to_thread(definitions.get, name := request.match_info["name"])) is None:
        raise NoSuchView(f"there is no view {name!r}")
    return msgspec.json.decode(stored, type=ViewSettings)


async def put_view(definitions: Definitions, request: web.Request, query: Nothing) -> ViewSettings:
    """Add a view, or replace its settings."""
    name, body = view_name(request.match_info["name"]), await body_of(request)

    def define() -> ViewSettings:
        try:
            given = known_keys(msgspec.json.decode(body or b"", type=ViewSettings), VIEW_SETTINGS, f"view {name}")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"the body must be a JSON object of settings, of up to {MAX_BODY_BYTES >> 20} MB"
            ) from error
        definitions.define(name, msgspec.json.encode(given), ViewSpec.parse(given), "request")
        return given

    return await asyncio.to_thread(define)


async def delete_view(definitions: Definitions, request: web.Request, query: Nothing) -> Deleted:
    """Remove a view, and all that it has published."""
    if (name := request.match_info["name"]) == DEFAULT_VIEW:
        raise InputError("the default view can be changed, but not removed")
    if not await asyncio.to_thread(definitions.remove, name, "request"):
        raise NoSuchView(f"there is no view {name!r}")
    return {"deleted": 1}
