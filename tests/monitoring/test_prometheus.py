import re

from tests.monitoring.deployment import KAFKA_METRICS, Prometheus, alerts, dashboards
from tests.support.data import shop
from tests.support.servers import eventually


def test_every_panel_has_data_and_alerts_fire_in_a_running_deployment(start_daemon, redis_server, running, tmp_path):
    flags, env = ("--redis", redis_server.url, "--full-pass-every", "1s"), {"STREAMARM_TOKEN": "secret"}
    daemons = {role: start_daemon(*flags, "--role", role, env=env) for role in ("miner", "ingest", "api")}
    prometheus = running(Prometheus(tmp_path, "secret", daemons))
    queries = [target["expr"] for board in dashboards() for p in board["panels"] for target in p.get("targets", ())]
    variables = {"$view": "default", "$__rate_interval": "1m", "$__range": "1h"}
    empty = {re.sub(r"\$\w+", lambda name: variables[name[0]], query) for query in queries}
    assert len(empty) > 30
    # An alert on a misspelt metric would never fire.
    empty |= {name for alert in alerts() for name in re.findall(r"streamarm_\w+", alert["expr"])}
    empty -= {f"streamarm_{name}" for name in KAFKA_METRICS}
    for board in dashboards():
        empty.add(re.fullmatch(r"label_values\((\w+), view\)", board["templating"]["list"][1]["query"])[1])

    def all_have_data():
        daemons["ingest"].post(shop(100))
        daemons["api"].get("rules")
        empty.difference_update([query for query in empty if prometheus.query(query)])
        print("still empty:", sorted(empty)[:3])
        return not empty

    eventually(all_have_data, seconds=90)
    assert {series["service"] for series in prometheus.query("up == 1")} == set(daemons)

    def firing():
        return {series["alertname"] for series in prometheus.query('ALERTS{alertstate="firing"}')}

    assert firing() == set()
    daemons["ingest"].post([{"items": 3}, {"id": "a", "items": ["tea"]}, {"id": "a", "items": ["gin"]}])
    eventually(lambda: firing() == {"StreamarmRejections", "StreamarmConflicts"})
