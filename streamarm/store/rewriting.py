"""Have Redis write its append-only file anew, which is the only way for deleted data to leave it."""

import logging
import time
from typing import Any

import redis

log = logging.getLogger(__name__)


def rewrite_file(client: redis.Redis) -> bool:
    """Return False if it failed, and should be tried again."""

    def settled() -> dict[str, Any]:
        while (state := client.info("persistence"))["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]:
            time.sleep(0.05)
        return state

    # A rewrite that is under way started from older data.
    if not settled()["aof_enabled"]:
        return True
    try:
        client.bgrewriteaof()
    except redis.ResponseError as error:
        is_forbidden = isinstance(error, redis.exceptions.NoPermissionError) or "unknown command" in str(error)
        log.warning("Redis did not rewrite its append-only file, which may still hold erased events: %s", error)
        return is_forbidden
    return bool(settled()["aof_last_bgrewrite_status"] == "ok")
