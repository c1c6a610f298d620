"""The OpenAPI description of some routes."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any, TypedDict

import msgspec

from streamarm.roles.http.routes import Route

MAX_KEY_LENGTH = 255


class Error(TypedDict):
    error: str


def described(routes: Iterable[Route]) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def content(kinds: Iterable[Any], *media_types: str) -> dict[str, Any]:
        """A kind is a type, for JSON, or a media type."""
        found: dict[str, Any] = {}
        for kind in kinds:
            if isinstance(kind, str):
                found[kind] = {"schema": {"type": "string"}}
            else:
                (schema,), named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
                components.update(named)
                found |= {media_type: {"schema": schema} for media_type in ("application/json", *media_types)}
        return found

    paths: dict[str, Any] = {}
    for route in routes:
        operation = paths.setdefault(route.path, {})[route.method.lower()] = {
            "operationId": route.operation,
            "summary": route.function.__doc__,
            "parameters": list(_parameters(route)),
            "responses": {
                "200": {"description": "Done", "content": content(route.answers)},
                "default": {"description": "Refused; retry a 503", "content": content([Error])},
            },
        }
        if route.body:
            are_events = route.role == "ingest"
            bodies = (
                content([route.body, "application/x-ndjson"], "application/msgpack")
                if are_events
                else content([route.body])
            )
            operation["requestBody"] = {"required": True, "content": bodies}
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamarm", "version": version("streamarm")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _parameters(route: Route) -> Iterator[dict[str, Any]]:
    string = {"type": "string"}
    if "{name}" in route.path:
        yield {"name": "name", "in": "path", "required": True, "schema": string}
    if route.permission == "ingest":
        yield {"name": "Idempotency-Key", "in": "header", "schema": string | {"maxLength": MAX_KEY_LENGTH}}
    if "text/event-stream" in route.answers:
        yield {"name": "Last-Event-ID", "in": "header", "schema": string}
    if route.query:
        schema = msgspec.json.schema(route.query)["$defs"][route.query.__name__]
        for name, each in schema["properties"].items():
            yield {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": each}
