"""A route's handler states its query and its answer as types. Parsing and the OpenAPI description both follow them."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, get_origin, get_type_hints

import msgspec
from aiohttp import web

from streamarm.roles.http.responses import json_response
from streamarm.rules.query import converted
from streamarm.tokens import Permission


class Nothing(msgspec.Struct, forbid_unknown_fields=True):
    """The query of a route that takes no parameters."""


class Route(NamedTuple):
    """`role` is None for a route of every process. `names` are what `{name}` in the path can be, if not anything.

    A handler that writes its own response returns `Annotated[StreamResponse, *its JSON type and other media types]`.
    """

    operation: str
    method: str
    path: str
    role: str | None
    permission: Permission
    handler: Callable[..., Awaitable[Any]]
    names: Collection[str] = ("{name}",)
    body: Any = None

    @property
    def function(self) -> Any:
        return getattr(self.handler, "func", self.handler)

    @property
    def query(self) -> Any:
        return get_type_hints(self.function).get("query")

    @property
    def answers(self) -> Sequence[Any]:
        answer = get_type_hints(self.function, include_extras=True)["return"]
        return answer.__metadata__ if get_origin(answer) is Annotated else [answer]

    def add_to(self, router: web.UrlDispatcher) -> Iterator[web.AbstractRoute]:
        kind = self.query
        repeatable = {each.name for each in msgspec.structs.fields(kind) if "tuple" in str(each.type)} if kind else ()

        async def respond(request: web.Request) -> web.StreamResponse:
            if kind:
                query = request.query
                given = {key: query.getall(key) if key in repeatable else query[key] for key in dict.fromkeys(query)}
                answer = await self.handler(request, converted(given, kind))
            else:
                answer = await self.handler(request)
            return answer if isinstance(answer, web.StreamResponse) else json_response(answer)

        for name in self.names:
            for method in (self.method, "HEAD") if self.method == "GET" and not kind else (self.method,):
                yield router.add_route(method, self.path.format(name=name), respond)
