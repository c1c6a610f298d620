"""Query strings as typed values."""

from collections.abc import Collection
from functools import cache
from typing import TypeVar

import msgspec
from aiohttp import web

from streamarm.errors import InputError

Parameters = TypeVar("Parameters", bound=msgspec.Struct)


def parse(request: web.Request, kind: type[Parameters]) -> Parameters:
    given, repeatable = request.query, _repeatable(kind)
    values = {key: given.getall(key) if key in repeatable else given[key] for key in given}
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad query: {error}; the parameters are {', '.join(kind.__struct_fields__)}") from error


@cache
def _repeatable(kind: type[msgspec.Struct]) -> Collection[str]:
    return {field.name for field in msgspec.structs.fields(kind) if "tuple" in str(field.type)}
