"""GET /openapi.json. Parameters come from the types that parse them."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, get_type_hints

import msgspec
from aiohttp import web

from streamarm.formats.events import Event
from streamarm.rules.itemsets import Itemset
from streamarm.rules.recommend import Recommendation
from streamarm.rules.ruleset import Rule
from streamarm.services.http.dead_letters import Choice, Listing
from streamarm.services.http.events import MAX_KEY_LENGTH
from streamarm.services.http.history import RuleQuery
from streamarm.services.http.queries import CartQuery, ItemsetsQuery, Read, RulesQuery
from streamarm.services.http.responses import json_response
from streamarm.services.http.updates import UpdatesQuery
from streamarm.store.status import Status


class _Operation(NamedTuple):
    """`answer` is a type, for JSON, or a media type."""

    summary: str
    answer: Any
    query: Any = None
    body: Any = None


def _shape(title: str, base: Any = msgspec.Struct, /, *, optional: Any = None, **fields: Any) -> Any:
    sometimes = [(name, kind | msgspec.UnsetType, msgspec.UNSET) for name, kind in (optional or {}).items()]
    return msgspec.defstruct(title, [*fields.items(), *sometimes], bases=(base,), kw_only=True)


def _list(kind: Any) -> Any:
    return list[kind]


_EDGE = int | str | None
_HEADER = _shape(
    "Header",
    **dict.fromkeys(("version", "baskets", "frequent_items", "min_count", "total"), int),
    **dict.fromkeys(("id", "at", "view", "log"), str),
    min_confidence=float,
    max_length=int | None,
    max_consequent=int | None,
    limited=bool,
    window=_shape("Window", size=str, position=int, after=_EDGE, until=_EDGE, complete_after=_EDGE),
    optional={"min_support": float, "supports": dict[str, float], "bins": dict[str, list[float]]},
)
_STATUS = _shape(
    "Status",
    _HEADER,
    **dict.fromkeys(("itemsets", "lag", "position", "stream_backlog", "scheduled", "kafka_lag", "kafka_lost"), int),
    **dict.fromkeys(("tables", "views", "members"), list[str]),
    **{name: kind for name, kind in get_type_hints(Status).items() if name != "format"},
    checkpoint=int | None,
    has_miner=bool,
)
_RECEIPT = _shape(
    "Receipt",
    accepted=int,
    rejected=_list(_shape("Rejection", index=int, error=str)),
    optional={"skipped": int, "scheduled": int},
)
_POINT = _shape(
    "Point",
    at=str,
    **dict.fromkeys(("version", "baskets", "min_count"), int),
    **dict.fromkeys(("count", "antecedent_count", "consequent_count"), int | None),
    **dict.fromkeys(("support", "confidence", "lift"), float | None),
)
_LETTER = _shape(
    "DeadLetter",
    **dict.fromkeys(("id", "at", "source", "error"), str),
    is_whole=bool,
    optional={"data": str, "data_base64": str},
)
_RULES = _shape("RulePage", _HEADER, rules=list[Rule])
_ITEMSETS = _shape("ItemsetPage", _HEADER, itemsets=list[Itemset])
_ADVICE = _shape("Advice", version=int, recommendations=list[Recommendation])
_HISTORY = _shape("History", version=int, since=int | None, history=_list(_POINT))
_LETTERS = _shape("DeadLetters", total=int, dead_letters=_list(_LETTER))
_PROBE, _ERROR = _shape("Probe", status=str), _shape("Error", error=str)
_MESSAGES = dict[str, Any] | list[dict[str, Any]]

_OPERATIONS = {
    "postEvents": ("post", "/v1/events", _Operation("Log events", _RECEIPT, body=Event | list[Event])),
    "postFeed": ("post", "/v1/feeds/{name}", _Operation("Log another system's messages", _RECEIPT, body=_MESSAGES)),
    "getRules": ("get", "/v1/rules", _Operation("Query rules", _RULES, RulesQuery)),
    "getItemsets": ("get", "/v1/itemsets", _Operation("List frequent itemsets", _ITEMSETS, ItemsetsQuery)),
    "recommend": ("get", "/v1/recommend", _Operation("Recommend for a cart", _ADVICE, CartQuery)),
    "getHistory": ("get", "/v1/history", _Operation("One rule over time", _HISTORY, RuleQuery)),
    "getStatus": ("get", "/v1/status", _Operation("A view's state", _STATUS, Read)),
    "getUpdates": ("get", "/v1/updates", _Operation("Follow a view", "text/event-stream", UpdatesQuery)),
    "getDeadLetters": ("get", "/v1/dead-letters", _Operation("List dead letters", _LETTERS, Listing)),
    "deleteDeadLetter": (
        "delete",
        "/v1/dead-letters",
        _Operation("Delete one", _shape("Deleted", deleted=int), Choice),
    ),
    "getMetrics": ("get", "/metrics", _Operation("Prometheus metrics", "text/plain")),
    "getHealth": ("get", "/healthz", _Operation("The process is up", _PROBE)),
    "getReadiness": ("get", "/readyz", _Operation("Redis answers, and the views have published", _PROBE)),
    "getOpenApi": ("get", "/openapi.json", _Operation("This description", dict[str, Any])),
    "getPage": ("get", "/", _Operation("The live page", "text/html")),
    "getPageFile": ("get", "/static/{name}", _Operation("A file of the live page", "text/*")),
}


async def get_openapi(_request: web.Request) -> web.Response:
    return json_response(_description())


@cache
def _description() -> dict[str, Any]:
    components: dict[str, Any] = {}

    def schema(kind: Any) -> dict[str, Any]:
        (found,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        components.update(named)
        return found

    def content(kind: Any, *media_types: str) -> dict[str, Any]:
        if isinstance(kind, str):
            return {kind: {"schema": {"type": "string"}}}
        return {media_type: {"schema": schema(kind)} for media_type in ("application/json", *media_types)}

    paths: dict[str, Any] = {}
    for name, (method, path, (summary, answer, query, body)) in _OPERATIONS.items():
        answers = content(answer) | (content("text/csv") if query in (RulesQuery, ItemsetsQuery) else {})
        operation = paths.setdefault(path, {})[method] = {
            "operationId": name,
            "summary": summary,
            "parameters": list(_parameters(path, query, has_body=bool(body))),
            "responses": {
                "200": {"description": "Done", "content": answers},
                "default": {"description": "Refused; retry a 503", "content": content(_ERROR)},
            },
        }
        if body:
            bodies = content(body, "application/msgpack") | content("application/x-ndjson")
            operation["requestBody"] = {"required": True, "content": bodies}
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamarm", "version": version("streamarm")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _parameters(path: str, query: Any, *, has_body: bool) -> Iterator[dict[str, Any]]:
    text = {"type": "string"}
    if "{name}" in path:
        yield {"name": "name", "in": "path", "required": True, "schema": text}
    if has_body:
        yield {"name": "Idempotency-Key", "in": "header", "schema": text | {"maxLength": MAX_KEY_LENGTH}}
    if query is UpdatesQuery:
        yield {"name": "Last-Event-ID", "in": "header", "schema": text}
    if query:
        fields = msgspec.json.schema(query)["$defs"][query.__name__]
        for name, field in fields["properties"].items():
            yield {"name": name, "in": "query", "required": name in fields["required"], "schema": field}
