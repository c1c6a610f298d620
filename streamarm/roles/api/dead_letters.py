"""GET and DELETE /v1/dead-letters."""

from typing import Annotated, TypedDict

import msgspec
from aiohttp import web

from streamarm.log.dead_letters import DeadLetters, LetterPage

LetterId = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")]


class Listing(msgspec.Struct, forbid_unknown_fields=True):
    after: LetterId = "0-0"
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100


class Choice(msgspec.Struct, forbid_unknown_fields=True):
    id: LetterId


class Deleted(TypedDict):
    deleted: int


async def get_dead_letters(letters: DeadLetters, _request: web.Request, query: Listing) -> LetterPage:
    """List dead letters."""
    return await letters.page(query.after, query.limit)


async def delete_dead_letter(letters: DeadLetters, _request: web.Request, query: Choice) -> Deleted:
    """Delete one."""
    return {"deleted": await letters.delete(query.id)}
