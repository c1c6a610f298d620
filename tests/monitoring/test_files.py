import re
import subprocess
import sys

import yaml

from tests.monitoring.deployment import GRAFANA, PROMETHEUS, ROOT, alerts, promtool, shipped_configuration


def test_prometheus_accepts_the_configuration(tmp_path):
    promtool("check", "config", "--syntax-only", PROMETHEUS / "prometheus.yml")
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(shipped_configuration(tmp_path, "secret")))
    assert f"{len(alerts())} rules found" in promtool("check", "config", tmp_path / "prometheus.yml")


def test_every_alert_is_shown_to_fire():
    promtool("test", "rules", PROMETHEUS / "alerts.test.yml")
    fired = re.findall(r'exp_samples: .*alertname="(\w+)"', (PROMETHEUS / "alerts.test.yml").read_text())
    assert set(fired) == {alert["alert"] for alert in alerts()}


def test_every_alert_links_to_its_entry_in_the_runbook():
    entries = re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert [(alert["alert"], alert["annotations"]["runbook"]) for alert in alerts()] == [
        (name, f"docs/runbook.md#{name.lower()}") for name in entries
    ]


def test_the_committed_dashboards_are_what_the_script_builds(tmp_path):
    subprocess.run([sys.executable, GRAFANA / "build.py", tmp_path], check=True)
    built, committed = ({p.name: p.read_text() for p in each.iterdir()} for each in (tmp_path, GRAFANA / "dashboards"))
    assert built == committed, "run python deploy/grafana/build.py"
