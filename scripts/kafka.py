#!/usr/bin/env python3
"""Apache Kafka on loopback, for tests, benchmarks and trying things out. Needs Java 17+ and Maven.

scripts/kafka.py fetch
scripts/kafka.py serve [--port 9092] [--dir DIR] [--set KEY=VALUE ...]
scripts/kafka.py console-producer|console-consumer|topics|consumer-groups|configs ARGUMENT ...
"""

import argparse
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

VERSION = "4.1.1"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "streamarm", f"kafka-{VERSION}")
CLUSTER_ID = "c3RyZWFtYXJtLWxvY2FsLQ"
TOOLS = {
    "console-producer": "org.apache.kafka.tools.ConsoleProducer",
    "console-consumer": "org.apache.kafka.tools.consumer.ConsoleConsumer",
    "topics": "org.apache.kafka.tools.TopicCommand",
    "consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "configs": "kafka.admin.ConfigCommand",
}
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>kafka</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version></dependency>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>{VERSION}</version></dependency>
<dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-slf4j-impl</artifactId><version>2.24.3</version>
</dependency></dependencies></project>"""


def java() -> list[str]:
    """The command that runs a Kafka class. The jars are fetched on first use."""
    if not (shutil.which("java") and (shutil.which("mvn") or (CACHE / "libs").exists())):
        sys.exit("install Java 17 or later, and Maven")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / "libs").exists():
            print(f"fetching Apache Kafka {VERSION} into {CACHE}", file=sys.stderr)
            (CACHE / "pom.xml").write_text(POM)
            fetch = ["mvn", "--quiet", "--batch-mode", "dependency:copy-dependencies", "-DoutputDirectory=partial"]
            subprocess.run(fetch, cwd=CACHE, check=True, stdout=sys.stderr)
            (CACHE / "partial").rename(CACHE / "libs")
    return ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{CACHE}/libs/*"]


def serve(arguments: list[str]) -> list[str]:
    parser = argparse.ArgumentParser(prog="kafka.py serve")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--controller-port", type=int, default=9093)
    parser.add_argument("--dir", type=Path, default=Path("kafka-data"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a broker setting")
    options = parser.parse_args(arguments)
    folder = options.dir.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    settings = [
        "process.roles=broker,controller",
        "node.id=1",
        f"listeners=PLAINTEXT://127.0.0.1:{options.port},CONTROLLER://127.0.0.1:{options.controller_port}",
        f"controller.quorum.voters=1@127.0.0.1:{options.controller_port}",
        "controller.listener.names=CONTROLLER",
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
        f"log.dirs={folder / 'logs'}",
        "group.initial.rebalance.delay.ms=0",
        "offsets.topic.num.partitions=1",
        "offsets.topic.replication.factor=1",
        "transaction.state.log.num.partitions=1",
        "transaction.state.log.replication.factor=1",
        "transaction.state.log.min.isr=1",
        "broker.heartbeat.interval.ms=500",
        "broker.session.timeout.ms=3000",
        *options.set,
    ]
    properties = folder / "server.properties"
    properties.write_text("\n".join(settings) + "\n")
    if not (folder / "logs/meta.properties").exists():
        storage = ["kafka.tools.StorageTool", "format", "--cluster-id", CLUSTER_ID, "--config", str(properties)]
        if subprocess.run([*java(), *storage], check=False).returncode:
            sys.exit(f"Kafka does not accept the settings in {properties}")
    print(f"starting Kafka on 127.0.0.1:{options.port}", file=sys.stderr, flush=True)
    return ["kafka.Kafka", str(properties)]


if __name__ == "__main__":
    name, *rest = sys.argv[1:] or [""]
    if name not in ("fetch", "serve", *TOOLS):
        sys.exit(__doc__)
    command = java()
    if name != "fetch":
        os.execvp("java", [*command, *(serve(rest) if name == "serve" else [TOOLS[name], *rest])])
