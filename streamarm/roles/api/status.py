"""GET /v1/status."""

from typing import TypedDict

from aiohttp import web

from streamarm.publish.status import MinerStatus
from streamarm.publish.wire import Header
from streamarm.roles.api.queries import Read
from streamarm.roles.api.views import Views


class Sources(TypedDict):
    """What has yet to reach the log, or never will."""

    stream_backlog: int
    scheduled: int
    kafka_lag: int
    kafka_lost: int


class Status(Header, MinerStatus, Sources):
    total: int
    itemsets: int
    tables: list[str]
    lag: int
    position: int
    checkpoint: int | None
    has_miner: bool
    erasing: bool
    trimmed_early: int
    views: list[str]
    members: list[str]


async def sources_of(views: Views) -> Sources:
    backlog, scheduled, (lag, lost) = (
        await views.inbox.backlog(),
        await views.inbox.scheduled(),
        await views.offsets.summary(),
    )
    return Sources(stream_backlog=backlog, scheduled=scheduled, kafka_lag=lag, kafka_lost=lost)


async def get_status(views: Views, _request: web.Request, query: Read) -> Status:
    """A view's state."""
    view = await views.of(query.view, wait=query.wait)
    version, progress = await view.latest(wait=query.wait), await view.reader.progress()
    status, checkpoint = await view.reader.status()
    erasing, trimmed_early = await view.reader.log_state()
    return {
        **version.header,
        "total": len(version.result.rules),
        "itemsets": int(version.result.rules.frequent.reported.sum()),
        "tables": ["strong", *version.result.tables],
        "lag": progress.lag,
        "position": progress.position,
        "checkpoint": checkpoint,
        "has_miner": progress.has_miner,
        "erasing": erasing,
        "trimmed_early": trimmed_early,
        **status,
        **await sources_of(views),
        "views": await views.names(),
        "members": await view.reader.members(),
    }
