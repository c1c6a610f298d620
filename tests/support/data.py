"""Public data sets, and seeded baskets."""

import csv
import gzip
import os
import random
import re
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pytest


def missing(reason):
    """CI must run everything. Elsewhere a missing server or data set is a skip."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


# What a program's version must look like, where an older one cannot do the job.
_VERSIONS = {
    "redis-server": r"v=([7-9]|\d\d+)\.",
    "java": r"\A\S+ (1[7-9]|[2-9]\d)\b",
    **dict.fromkeys(("docker compose", "docker-compose"), r"Compose version (?!v?1\.)"),
    "prometheus": r"version ([2-9]|\d\d+)\.",
}


def works(command):
    """Being on PATH is not enough: `docker` may lack its plugin, and `java` or `chromium` may be a mere stub."""
    try:
        done = subprocess.run(
            [*command.split(), "version" if "compose" in command else "--version"],
            capture_output=True,
            text=True,
            timeout=60,
        )
    except OSError, subprocess.TimeoutExpired:
        return False
    return not done.returncode and bool(re.search(_VERSIONS.get(command, ""), done.stdout + done.stderr))


@cache
def command_of(*choices):
    """The words of the first that works."""
    name, *words = (next(filter(works, choices), None) or missing(f"no working {choices[0]} is on PATH")).split()
    return [shutil.which(name), *words]


def program(*choices):
    return command_of(*choices)[0]


def dataset(name):
    path = Path(os.environ.get("STREAMARM_DATASETS", "unset"), name)
    if not path.exists():
        missing(f"set STREAMARM_DATASETS to a folder that holds {name}")
    return path.resolve()


@cache
def baskets_of(name):
    if name == "online_retail.csv.gz":
        return [event["items"] for event in online_retail_events()]
    if name.endswith(".csv"):
        return [list(filter(None, map(str.strip, row))) for row in csv.reader(dataset(name).read_text().splitlines())]
    return [line.split() for line in gzip.decompress(dataset(name).read_bytes()).decode().splitlines() if line.strip()]


def online_retail_rows():
    """The lines that are purchases."""
    with gzip.open(dataset("online_retail.csv.gz"), "rt", newline="") as lines:
        yield from (row for row in csv.DictReader(lines) if int(row["Quantity"]) > 0)


@cache
def online_retail_events():
    events = {}
    for row in online_retail_rows():
        if row["InvoiceNo"] not in events:
            time = datetime.fromisoformat(row["InvoiceDate"]).replace(tzinfo=UTC)
            events[row["InvoiceNo"]] = {"id": row["InvoiceNo"], "ts": time.timestamp(), "items": []}
        events[row["InvoiceNo"]]["items"].append(row["StockCode"])
    return list(events.values())


def shop(total, seed=0, products=30):
    """Baskets with a skewed catalogue and a few habits."""
    chance = random.Random(seed)
    names, weights = [f"p{n}" for n in range(products)], [1 / (n + 1) for n in range(products)]
    habits = [chance.sample(names, size) for size in (2, 3, 4)]
    return [
        sorted({*chance.choices(names, weights, k=3), *(chance.choice(habits) if chance.random() < 0.3 else ())})
        for _ in range(total)
    ]
