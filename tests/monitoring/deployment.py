import json
import subprocess
from pathlib import Path

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.data import program
from tests.support.servers import Process, free_port

ROOT = Path(__file__).parents[2]
PROMETHEUS, GRAFANA = ROOT / "deploy/prometheus", ROOT / "deploy/grafana"


def alerts():
    return yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]


def dashboards():
    return [json.loads(path.read_text()) for path in sorted(GRAFANA.glob("dashboards/*.json"))]


def promtool(*arguments, **options):
    command = [program("promtool"), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def scrape(daemon):
    """Values by `(name, *label values)`, with the labels in alphabetical order."""
    families = text_string_to_metric_families(daemon.http.get("/metrics").raise_for_status().text)
    return {
        (sample.name.removeprefix("streamarm_"), *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def shipped_configuration(folder, token):
    """With a token file that exists here."""
    configuration = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    (folder / "token").write_text(token)
    configuration["scrape_configs"][0]["authorization"]["credentials_file"] = str(folder / "token")
    return configuration | {"rule_files": [str(PROMETHEUS / name) for name in configuration["rule_files"]]}


class Prometheus(Process):
    """The shipped configuration, faster, and with loopback addresses in place of Compose's names."""

    def __init__(self, folder, token, daemons):
        configuration = shipped_configuration(folder, token)
        configuration["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        job = configuration["scrape_configs"][0]
        names = job.pop("dns_sd_configs")[0]["names"]
        job["static_configs"] = [{"targets": [daemons[n].address], "labels": {"__meta_dns_name": n}} for n in names]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
        address = f"127.0.0.1:{free_port()}"
        flags = "--config.file=prometheus.yml", "--storage.tsdb.path=series", f"--web.listen-address={address}"
        super().__init__([program("prometheus"), *flags], folder)
        self.http = httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False)

    def is_ready(self):
        return self.http.get("/-/ready").is_success

    def query(self, expression):
        """The labels of each series that has a number."""
        answer = self.http.get("/api/v1/query", params={"query": expression}).json()
        assert answer["status"] == "success", answer
        return [series["metric"] for series in answer["data"]["result"] if series["value"][1] != "NaN"]


# Only a process that reads Kafka has these. The tests with a broker look for them.
KAFKA_METRICS = {"kafka_up", "kafka_poll_timestamp_seconds", "kafka_stuck_partitions"}
