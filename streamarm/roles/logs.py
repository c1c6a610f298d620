"""Logging for a process that runs for months."""

import asyncio
import logging

from pythonjsonlogger.json import JsonFormatter

RETRY_SECONDS = 1


def configure(log_format: str) -> None:
    handler = logging.StreamHandler()
    renamed = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=renamed, timestamp="time")
        if log_format == "json"
        else logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    )
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("streamarm").setLevel(logging.INFO)
    # These log every retry of an outage that our own code reports once.
    for name in ("aiokafka", "faust", "mode"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").addFilter(lambda record: not _is_from_kafka(record))


def _is_from_kafka(record: logging.LogRecord) -> bool:
    """aiokafka sets one failure on several futures, and only one of them is ours to await.

    It also leaves the connection of a cancelled start to the garbage collector, which closes it.
    """
    error = record.exc_info[1] if record.exc_info else None
    return type(error).__module__ == "aiokafka.errors" or record.getMessage().startswith("Unclosed AIOKafkaConnection")


class OutageLog:
    """Reports a failure once, however often it is retried."""

    def __init__(self, log: logging.Logger, message: str) -> None:
        self._log, self._message, self._reported = log, message, ""

    def report(self, error: Exception) -> None:
        if (text := str(error) or type(error).__name__) != self._reported:
            self._reported = text
            self._log.warning(self._message, text)

    async def pause(self, error: Exception) -> None:
        self.report(error)
        await asyncio.sleep(RETRY_SECONDS)

    def clear(self) -> None:
        self._reported = ""
