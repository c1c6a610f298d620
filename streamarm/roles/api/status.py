"""GET /v1/status."""

from typing import TypedDict

from aiohttp import web

from streamarm.publish.status import MinerStatus
from streamarm.publish.wire import Header
from streamarm.roles.api.queries import Read
from streamarm.roles.api.view_cache import ViewCache
from streamarm.roles.api.views import Views


class Sources(TypedDict):
    """What has yet to reach the log, or never will."""

    stream_backlog: int
    scheduled: int
    kafka_lag: int
    kafka_lost: int


class ViewStatus(Header, MinerStatus):
    total: int
    itemsets: int
    tables: list[str]
    lag: int
    position: int
    checkpoint: int | None
    has_miner: bool
    erasing: bool
    trimmed_early: int
    failure: str | None
    failures: int
    members: list[str]


class Status(ViewStatus, Sources):
    views: list[str]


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
    return {**await status_of(view, wait=query.wait), **await sources_of(views), "views": await views.names()}


async def status_of(view: ViewCache, *, wait: bool = False) -> ViewStatus:
    version, progress = await view.latest(wait=wait), await view.reader.progress()
    status, checkpoint, failures = await view.reader.status()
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
        "failure": progress.failure,
        "failures": failures,
        "members": await view.reader.members(),
    }
