"""GET /openapi.json. Parameters come from the types that parse them."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from streamarm.formats.events import Event
from streamarm.rules.itemsets import Itemset
from streamarm.rules.recommend import Recommendation
from streamarm.rules.ruleset import Rule
from streamarm.services.http.dead_letters import Choice, Listing
from streamarm.services.http.history import RuleQuery
from streamarm.services.http.queries import CartQuery, ItemsetsQuery, Read, RulesQuery
from streamarm.services.http.responses import json_response
from streamarm.services.http.updates import UpdatesQuery


def _shape(title: str, base: Any = msgspec.Struct, **fields: Any) -> Any:
    return msgspec.defstruct(title, list(fields.items()), bases=(base,))


_HEADER = _shape(
    "Header",
    **dict.fromkeys(("version", "baskets", "frequent_items", "min_count", "total"), int),
    **dict.fromkeys(("id", "at", "view", "log"), str),
    min_confidence=float,
    max_length=int | None,
    max_consequent=int | None,
    limited=bool,
    window=dict[str, Any],
)
_RECEIPT = _shape("Receipt", accepted=int, rejected=list[_shape("Rejection", index=int, error=str)])  # type: ignore[misc]
_STATUS = _shape(
    "Status", _HEADER, lag=int, has_miner=bool, outcomes=dict[str, int], candidates=dict[str, int], views=list[str]
)
_PROBE, _ERROR = _shape("Probe", status=str), _shape("Error", error=str)
_OBJECTS = list[dict[str, Any]]

# The summary, the query, the request's body, and the answer or its media type.
_OPERATIONS: dict[tuple[str, str], tuple[str, Any, Any, Any]] = {
    ("post", "/v1/events"): ("Log events", None, Event | list[Event], _RECEIPT),
    ("post", "/v1/feeds/{name}"): ("Log another system's messages", None, dict[str, Any] | _OBJECTS, _RECEIPT),
    ("get", "/v1/rules"): ("Query rules", RulesQuery, None, _shape("RulePage", _HEADER, rules=list[Rule])),
    ("get", "/v1/itemsets"): (
        "List itemsets",
        ItemsetsQuery,
        None,
        _shape("ItemsetPage", _HEADER, itemsets=list[Itemset]),
    ),
    ("get", "/v1/recommend"): (
        "Recommend for a cart",
        CartQuery,
        None,
        _shape("Advice", recommendations=list[Recommendation]),
    ),
    ("get", "/v1/history"): (
        "One rule over time",
        RuleQuery,
        None,
        _shape("History", since=int | None, history=_OBJECTS),
    ),
    ("get", "/v1/status"): ("A view's state", Read, None, _STATUS),
    ("get", "/v1/updates"): ("Follow a view", UpdatesQuery, None, "text/event-stream"),
    ("get", "/v1/dead-letters"): (
        "List dead letters",
        Listing,
        None,
        _shape("Letters", total=int, dead_letters=_OBJECTS),
    ),
    ("delete", "/v1/dead-letters"): ("Delete a dead letter", Choice, None, _shape("Deleted", deleted=int)),
    ("get", "/metrics"): ("Prometheus metrics", None, None, "text/plain"),
    ("get", "/healthz"): ("The process is up", None, None, _PROBE),
    ("get", "/readyz"): ("Redis answers, and the views have published", None, None, _PROBE),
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
            return {"content": {kind: {"schema": {"type": "string"}}}}
        return {"content": {media_type: {"schema": schema(kind)} for media_type in ("application/json", *media_types)}}

    paths: dict[str, Any] = {}
    for (method, path), (summary, query, body, answer) in _OPERATIONS.items():
        fields = msgspec.json.schema(query)["$defs"][query.__name__] if query else {"properties": {}}
        parameters = [
            {"name": name, "in": "query", "required": name in fields["required"], "schema": field}
            for name, field in fields["properties"].items()
        ]
        responses = {
            "200": {"description": "Done", **content(answer)},
            "default": {"description": "Refused; retry a 503", **content(_ERROR)},
        }
        operation: dict[str, Any] = {"summary": summary, "parameters": parameters, "responses": responses}
        if body:
            parameters.append(
                {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 255}}
            )
            operation["requestBody"] = {
                "required": True,
                **content(body, "application/msgpack", "application/x-ndjson"),
            }
        if "{name}" in path:
            parameters.append({"name": "name", "in": "path", "required": True, "schema": {"type": "string"}})
        paths.setdefault(path, {})[method] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamarm", "version": version("streamarm")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
