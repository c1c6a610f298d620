"""GET and DELETE /v1/dead-letters."""

from typing import Annotated

import msgspec
from aiohttp import web

from streamarm.services.http.parameters import parse
from streamarm.services.http.responses import json_response
from streamarm.store.dead_letters import DeadLetters

LetterId = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")]


class Listing(msgspec.Struct, forbid_unknown_fields=True):
    after: LetterId = "0-0"
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100


class Choice(msgspec.Struct, forbid_unknown_fields=True):
    id: LetterId


async def get_dead_letters(letters: DeadLetters, request: web.Request) -> web.Response:
    query = parse(request, Listing)
    return json_response(await letters.page(query.after, query.limit))


async def delete_dead_letter(letters: DeadLetters, request: web.Request) -> web.Response:
    return json_response({"deleted": await letters.delete(parse(request, Choice).id)})
