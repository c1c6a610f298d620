"""No container engine is needed: the files are checked by their own tools, and their commands run as processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from streamarm.cli.run import run
from tests.support.data import command_of, program
from tests.support.kafka import ROOT, Kafka, require_kafka
from tests.support.servers import Daemon, Process, clean_environment, eventually, free_port

SECRETS = {"REDIS_PASSWORD": "r3dis0secret", "STREAMARM_TOKEN": "t0ken0secret", "GRAFANA_PASSWORD": "gr4fana0secret"}
ROLES = ("ingest", "miner", "api")


def compose_config(secrets):
    compose = command_of("docker compose", "docker-compose")
    command = [*compose, "--env-file", os.devnull, "--profile", "demo", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=clean_environment(secrets), capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    finished = compose_config(SECRETS)
    assert (finished.returncode, finished.stderr) == (0, "")
    return json.loads(finished.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_password(secret):
    finished = compose_config(SECRETS | {secret: ""})
    assert finished.returncode
    assert secret in finished.stderr


def test_compose_stays_on_loopback_and_keeps_its_data(services):
    for name, service in services.items():
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        assert "healthcheck" in service or name == "till"
        mounts = service.get("volumes", ())
        assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
        assert ("build" in service) != any(mount["type"] == "volume" for mount in mounts)


def test_the_image_holds_what_it_runs_and_is_not_root():
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    copied = {name for names in re.findall(r"^COPY (.+) \S+$", dockerfile, re.MULTILINE) for name in names.split()}
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)
    assert int(re.findall(r"^USER (\d+)", dockerfile, re.MULTILINE)[-1]) > 0


def test_the_kubernetes_manifests_are_valid_and_run_the_same_commands(services):
    folder = ROOT / "deploy/kubernetes"
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    assert kustomization["resources"] == [f"{role}.yaml" for role in ROLES]
    variables = {literal.partition("=")[0] for literal in kustomization["configMapGenerator"][0]["literals"]}
    assert variables <= {parameter.envvar for parameter in run.params}
    for role in ROLES:
        deployment, service, budget = documents = list(yaml.safe_load_all((folder / f"{role}.yaml").read_text()))
        for document in documents:
            kubernetes_validate.validate(document, kubernetes_validate.latest_version(), strict=True)
        pod = deployment["spec"]["template"]
        assert pod["metadata"]["labels"] == service["spec"]["selector"] == budget["spec"]["selector"]["matchLabels"]
        assert pod["spec"]["containers"][0]["command"] == services[role]["command"]


@pytest.mark.kafka
def test_the_compose_files_own_commands_make_a_working_system(services, running, tmp_path):
    """Only addresses and folders change: each container's port becomes a free one on loopback."""
    require_kafka(), program("redis-server")
    ports = {port: str(free_port()) for port in ("6379", "9092", "19092", "9093")}
    for name in ("workers", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)

    def local(text, own=None):
        text = re.sub(r"\b(redis|kafka|0\.0\.0\.0)(?=:\d)", "127.0.0.1", text)
        return re.sub(r"\b\d{4,5}\b", lambda number: (ports | {"8080": own}).get(number[0], number[0]), text)

    def parts_of(name, own=None):
        command = [sys.executable if word == "python" else local(word) for word in services[name]["command"] or ()]
        return command, {key: local(value, own) for key, value in services[name].get("environment", {}).items()}

    def is_healthy(name, env, own=None):
        kind, *check = (local(word, own) for word in services[name]["healthcheck"]["test"])
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else [sys.executable, *check[1:]]
        return subprocess.run(command, env=clean_environment(env), capture_output=True).returncode == 0

    command, env = parts_of("redis")
    running(Process([*command, "--bind", "127.0.0.1"], tmp_path / "redis"))
    eventually(lambda: is_healthy("redis", env))
    settings = {
        key.removeprefix("KAFKA_").lower().replace("_", "."): text for key, text in parts_of("kafka")[1].items()
    }
    del settings["log.dirs"]
    broker = running(Kafka(tmp_path / "kafka", settings, port=int(ports["9092"])))

    workers = []
    for role in ("ingest", *["miner"] * services["miner"]["deploy"]["replicas"], "api"):
        worker = Daemon(tmp_path, env=SECRETS)
        port = worker.address.partition(":")[2]
        worker.command, worker.env = parts_of(role, port)
        workers.append(running(worker))
        assert is_healthy(role, worker.env, port)
    till = running(Process(parts_of("till")[0], tmp_path))
    ingest, *_, api = workers
    eventually(lambda: api.get("status")["baskets"] > 200)
    till.stop()
    ingest.post([["by", "hand"]])
    sales = [json.loads(record.value) for number in range(6) for record in broker.records("baskets", number)]
    sold = [[line["id"] for line in sale["items"]] for sale in sales]
    eventually(lambda: api.get("status")["baskets"] == len(sold) + 1)
    version = api.assert_exact([*sold, ["by", "hand"]])["version"]
    eventually(lambda: json.loads(broker.records("streamarm.rules")[-1].value)["version"] == version)
    for worker in workers:
        assert worker.stop() == 0
        assert {json.loads(line)["level"] for line in worker.log.splitlines()} <= {"INFO", "WARNING"}
        assert not any(secret in worker.log for secret in SECRETS.values())
