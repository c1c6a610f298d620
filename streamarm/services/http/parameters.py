"""Query strings as typed values."""

from collections.abc import Collection
from functools import cache

import msgspec
from aiohttp import web

from streamarm.rules.query import Parameters, converted


def parse(request: web.Request, kind: type[Parameters]) -> Parameters:
    given, repeatable = request.query, _repeatable(kind)
    return converted({key: given.getall(key) if key in repeatable else given[key] for key in given}, kind)


@cache
def _repeatable(kind: type[msgspec.Struct]) -> Collection[str]:
    return {field.name for field in msgspec.structs.fields(kind) if "tuple" in str(field.type)}
