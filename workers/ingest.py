"""Ingest from Kafka, HTTP and the Redis stream: `python -m workers.ingest`.

`faust -A workers.ingest worker` runs the Kafka part alone, from the variables and the file.
"""

import sys
from functools import cache
from typing import Any

from streamarm.cli import main
from streamarm.cli.run import run, settings_of
from streamarm.errors import StreamarmError


@cache
def __getattr__(name: str) -> Any:
    if name != "app":
        raise AttributeError(name)
    from streamarm.roles.ingest.kafka_worker import standalone_app

    try:
        return standalone_app(settings_of(run.make_context("run", ["--role", "ingest"]).params))
    except StreamarmError as error:
        sys.exit(f"streamarm: {error}")


if __name__ == "__main__":
    main(["run", "--role", "ingest", *sys.argv[1:]])
