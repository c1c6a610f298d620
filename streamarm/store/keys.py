"""Every Redis key and channel."""

from dataclasses import dataclass

DEFAULT_PREFIX = "streamarm"
CONSUMER_GROUP = "streamarm"


@dataclass(frozen=True)
class Keys:
    prefix: str = DEFAULT_PREFIX

    @property
    def events(self) -> str:
        """Stream: producers' events."""
        return f"{self.prefix}:events"

    @property
    def dead_letters(self) -> str:
        """Stream: rejected and conflicting events."""
        return f"{self.prefix}:dead-letters"

    @property
    def log(self) -> str:
        """Hash: the log's identity, extent and retention. Channel: a block was appended."""
        return f"{self.prefix}:log"

    @property
    def log_keys(self) -> list[str]:
        """`log`; a hash of blocks by their start; a sorted set of those starts, scored by the block's end."""
        return [self.log, f"{self.log}:blocks", f"{self.log}:index"]

    @property
    def offsets(self) -> str:
        """Hash: for each Kafka partition, the offset that the log has reached; and `lost`, a total."""
        return f"{self.prefix}:kafka:offsets"

    @property
    def paces(self) -> str:
        """Hash: for each Kafka partition, its lag and event time."""
        return f"{self.prefix}:kafka:paces"

    @property
    def miners(self) -> str:
        """Sorted set: the miners, by when they were last heard of."""
        return f"{self.prefix}:miners"

    @property
    def views(self) -> str:
        """Set: the names of the configured views. Channel: the view that a message names has advanced."""
        return f"{self.prefix}:views"

    @property
    def scheduled(self) -> str:
        """Sorted set: events for later, by their time."""
        return f"{self.prefix}:scheduled"

    def writer(self, writer_id: str) -> str:
        """String: the number of a writer's last append."""
        return f"{self.log}:writer:{writer_id}"

    def view(self, name: str) -> str:
        """Hash: the lease, the current version and the status."""
        return f"{self.prefix}:view:{name}"

    def checkpoint(self, name: str) -> str:
        """String: the candidates and their counts."""
        return f"{self.view(name)}:checkpoint"

    def members(self, name: str) -> str:
        """Set: the views that a split view has made."""
        return f"{self.view(name)}:members"

    def history(self, name: str) -> str:
        """List: some earlier versions."""
        return f"{self.view(name)}:history"

    def all_of(self, name: str) -> list[str]:
        return [self.view(name), self.checkpoint(name), self.members(name), self.history(name), self.updates(name)]

    def wanted(self, name: str) -> str:
        """Channel: a reader waits for the view, or for the member that a message names."""
        return f"{self.view(name)}:wanted"

    def holder(self, token: str) -> str:
        """Channel, never published to: a lease's holder subscribes for as long as it lives."""
        return f"{self.prefix}:holder:{token}"

    def updates(self, name: str) -> str:
        """Stream: snapshots and deltas."""
        return f"{self.prefix}:updates:{name}"
