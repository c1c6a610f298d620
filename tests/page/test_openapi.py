import re
from pathlib import Path
from types import SimpleNamespace

import httpx
import jsonschema
import pytest
from openapi_spec_validator import validate

from streamarm.roles.api.compare import Comparer
from streamarm.roles.api.log_routes import LogAccess
from streamarm.roles.app import all_routes, application
from streamarm.roles.ingest.rereading import Rereading
from streamarm.roles.probes import Probes
from tests.page.shop import BASKETS
from tests.support.servers import Daemon, eventually

MANUAL = Path(__file__).parents[2] / "docs/http.md"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    flags = "--feed", "segment", "--full-pass-every", "100ms"
    with Daemon(tmp_path_factory.mktemp("daemon"), *flags, env={"STREAMARM_TOKEN": "secret"}) as daemon:
        daemon.post([*BASKETS, {"items": 3}])
        eventually(lambda: daemon.get("status")["last_full_pass"])
        yield daemon
    assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture(scope="module")
def description(daemon):
    return daemon.http.get("/openapi.json").json()


def operations(description):
    return [(method, path, each) for path, methods in description["paths"].items() for method, each in methods.items()]


def test_it_is_valid_and_describes_every_route(description):
    validate(description)
    feeds = {"shop": SimpleNamespace(mapping=SimpleNamespace(signature_header=None))}
    settings = SimpleNamespace(feeds=feeds, roles={"api", "ingest"}, tokens={})
    views = SimpleNamespace(of=None)
    probes, access = Probes(None, None, None, None, ()), LogAccess(None, None, views)
    described = all_routes(
        settings, probes, None, views, None, access, None, Comparer(None, None, views), Rereading(None, None)
    )
    routes = application(settings, described, None, None).router.routes()
    served = {
        (route.method.lower(), re.sub(r"(/static/|/feeds/).*", r"\1{name}", route.resource.canonical))
        for route in routes
        if route.method != "HEAD"
    }
    assert served == {(method, path) for method, path, _ in operations(description)}


def test_real_answers_have_exactly_the_described_fields(daemon, description):
    schemas = description["components"]["schemas"]
    closed = {"schemas": {name: schema | {"additionalProperties": False} for name, schema in schemas.items()}}
    requests = {
        "postEvents": {"json": [{"items": ["milk"]}, 7]},
        "postFeed": {
            "json": {
                "type": "track",
                "event": "Order Completed",
                "properties": {"order_id": 1, "products": [{"product_id": "tea"}]},
            }
        },
        "recommend": {"params": {"item": "gin"}},
        "getHistory": {"params": {"antecedent": "gin", "consequent": "tonic"}},
        "compare": {"params": {"a": "2001-01-01..", "b": "store!=north"}},
        "putView": {"json": {"window": 5}},
        "erase": {"params": {"id": "none"}},
        "deleteDeadLetter": {"params": {"id": "1-1"}},
    }
    checked = 0
    daemon.http.put("/v1/views/segment", json={}).raise_for_status()
    for method, path, operation in operations(description):
        # This daemon has no Kafka to read again.
        if path != "/v1/reread" and (content := operation["responses"]["200"]["content"].get("application/json")):
            options = requests.get(operation["operationId"], {})
            answer = daemon.http.request(method, path.format(name="segment"), **options)
            assert answer.status_code == 200, answer.text
            jsonschema.validate(answer.json(), content["schema"] | {"components": closed})
            checked += 1
    assert checked == 19


def test_only_what_holds_no_data_is_open_without_the_token(daemon, description):
    with httpx.Client(base_url=daemon.url, trust_env=False) as stranger:
        codes = {
            path: stranger.request(method, path.format(name="segment" if "feeds" in path else "live.js")).status_code
            for method, path, _ in operations(description)
            if method != "options"
        }
    opened = {"/", "/static/{name}", "/openapi.json", "/healthz", "/readyz"}
    assert codes == {path: 200 if path in opened else 401 for path in codes}


def test_an_overlong_url_is_refused_without_a_traceback(daemon):
    assert daemon.http.get("/v1/rules", params={"search": "a" * 9000}).status_code == 400
    assert "Traceback" not in daemon.log


def test_the_manual_names_every_route_and_parameter(description):
    manual = MANUAL.read_text()
    for method, path, operation in operations(description):
        assert f"`{method.upper()} {path}`" in manual
        assert [each["name"] for each in operation["parameters"] if f"`{each['name']}`" not in manual] == []
