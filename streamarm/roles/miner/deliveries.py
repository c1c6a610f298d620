"""Run the Kafka relay and the digests of whichever views this process mines at the moment."""

import asyncio
import logging
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import redis

from streamarm.kafka.cluster import topic_of_view
from streamarm.publish.definitions import MAX_VIEWS
from streamarm.publish.reader import ViewReader
from streamarm.roles.logs import RETRY_SECONDS
from streamarm.roles.miner.digest import send_digests
from streamarm.roles.miner.miners import Miners
from streamarm.roles.settings import Settings
from streamarm.roles.tasks import cancel
from streamarm.store.connection import Store
from streamarm.store.keys import Keys
lazy from streamarm.roles.miner.kafka_relay import relay

ROUND_SECONDS = 0.25

log = logging.getLogger(__name__)


async def deliver(settings: Callable[[], Settings], miners: Miners, store: Store) -> None:
    """Each relay waits on a connection of its own, so these share no client with anything else."""
    tasks: dict[Hashable, asyncio.Task[None]] = {}
    async with store.async_client(connections=MAX_VIEWS + 100) as client:
        try:
            while True:
                wanted = dict(_wanted(settings(), miners, client, store.keys))
                for key in [key for key, task in tasks.items() if task.done() or key not in wanted]:
                    if not (task := tasks.pop(key)).cancel() and not task.cancelled() and (error := task.exception()):
                        log.error("a delivery of rules has failed, and starts again: %r", error)
                        await asyncio.sleep(RETRY_SECONDS)
                tasks |= {key: asyncio.ensure_future(start()) for key, start in wanted.items() if key not in tasks}
                await asyncio.sleep(ROUND_SECONDS)
        finally:
            await asyncio.gather(*map(cancel, tasks.values()))


def _wanted(
    settings: Settings, miners: Miners, client: redis.asyncio.Redis, keys: Keys
) -> Iterator[tuple[Hashable, Callable[[], Any]]]:
    if (cluster := settings.kafka) and (stem := settings.rules_topic):

        def relayed(name: str) -> Any:
            return relay(
                cluster, topic_of_view(stem, name), ViewReader(client, keys, name), partial(miners.holds, name)
            )

        yield from ((name, partial(relayed, name)) for name in miners.held())
    for digest in settings.digests:
        for url in digest.to if miners.holds(digest.view.partition("/")[0]) else ():
            yield (digest, url), partial(send_digests, digest, url, client, keys, settings.catalogue)
