"""What a daemon is told to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from streamarm.errors import InputError
from streamarm.events.feeds.feed import Feed
from streamarm.kafka.cluster import Cluster
from streamarm.money import Costs
from streamarm.roles.digest_settings import Digest
from streamarm.rules.catalogue import Catalogue
from streamarm.times import ENDLESS, Span
from streamarm.views.spec import ViewSpec

if TYPE_CHECKING:
    from streamarm.kafka.registry import Registry


@dataclass(frozen=True)
class Mining:
    views: Mapping[str, ViewSpec]
    retention: Span | None
    publish_seconds: float
    checkpoint_seconds: float | None
    full_pass_seconds: float | None
    full_pass_algorithm: str
    history_seconds: float | None
    is_relayed: bool
    costs: Costs

    def __post_init__(self) -> None:
        for name, view in self.views.items():
            window, kept = view.window, self.retention
            if kept and window.size > kept.size and (window.unit == kept.unit or window.size == ENDLESS):
                raise InputError(f"retention {kept} is shorter than the window {window} of the view {name}")


@dataclass(frozen=True)
class Settings:
    mining: Mining
    roles: frozenset[str]
    listen: str
    data_dir: Path
    prefix: str
    accept_data_loss: bool
    redis_url: str | None = field(repr=False)
    tokens: Mapping[str, str] = field(repr=False)
    kafka: Cluster | None
    registry: Registry | None
    topics: Mapping[str, Feed | None]
    feeds: Mapping[str, Feed]
    catalogue: Catalogue | None
    rules_topic: str | None
    digests: Sequence[Digest]
