"""Every Redis key and channel. A name that a user chose comes last, so it can never spell another kind of key."""

DEFAULT_PREFIX = "streamarm"
CONSUMER_GROUP = "streamarm"


class Keys:
    def __init__(self, prefix: str = DEFAULT_PREFIX) -> None:
        self.prefix = prefix
        # Streams: producers' events; and those that were rejected or in conflict.
        self.events, self.dead_letters = f"{prefix}:events", f"{prefix}:dead-letters"
        # Hash: the log's format, identity, extent, retention and lease. Channel: a block was appended.
        self.log = f"{prefix}:log"
        # With it go a hash of blocks by their start, and a sorted set of those starts, scored by the block's end.
        self.blocks, self.index = f"{self.log}:blocks", f"{self.log}:index"
        self.log_keys = [self.log, self.blocks, self.index]
        # Sorted set: positions before which ids are forgotten, scored by the position from which that holds.
        self.horizons = f"{self.log}:horizons"
        # String, which expires: an export or a backup is reading the log, so it should not be trimmed.
        self.reading = f"{self.log}:reading"
        # Hashes by Kafka partition: its cursor and unlogged offsets (and `lost`, a total); lag and event time.
        self.offsets, self.paces = f"{prefix}:kafka:offsets", f"{prefix}:kafka:paces"
        # Sorted set: the miners, by when they were last heard of.
        self.miners = f"{prefix}:miners"
        # Set: the names of the views. Channel: the view that a message names has advanced.
        self.views = f"{prefix}:views"
        # Hashes by view: its settings; and the fingerprint of what a settings file last said of it.
        # Channel: a definition has changed.
        self.definitions, self.filed = f"{prefix}:definitions", f"{prefix}:filed"
        # Hash: the bytes that each view, member and checkpoint may use; and under the empty name, their total.
        self.reserved = f"{prefix}:reserved"
        # Channel: a reader waits for the view or member that a message names.
        self.wanted = f"{prefix}:wanted"
        # Channel: a reader waits for the slides of the view or member that a message names.
        self.slides_wanted = f"{prefix}:slides-wanted"
        # Sorted set: events for later, by their time. Under it, a string for each order says which of them is its own.
        self.scheduled = f"{prefix}:scheduled"

    def writer(self, writer_id: str) -> str:
        """String: the number and position of a writer's last append."""
        return f"{self.log}:writer:{writer_id}"

    def view(self, name: str) -> str:
        """Hash: the lease, the current version and the status."""
        return f"{self.prefix}:view:{name}"

    def checkpoint(self, name: str) -> str:
        """String: the candidates and their counts."""
        return f"{self.prefix}:checkpoint:{name}"

    def members(self, name: str) -> str:
        """Set: the views that a split view has made."""
        return f"{self.prefix}:members:{name}"

    def history(self, name: str) -> str:
        """List: some earlier versions."""
        return f"{self.prefix}:history:{name}"

    def outcomes(self, name: str) -> str:
        """Hash: the outcome of each event, in chunks."""
        return f"{self.prefix}:outcomes:{name}"

    def digests(self, name: str) -> str:
        """Hash: for each receiver of a view's news, what it has been told."""
        return f"{self.prefix}:digests:{name}"

    def slides(self, name: str) -> str:
        """List: the window's baskets and their changes, for offers. A reader asks for them by creating it."""
        return f"{self.prefix}:slides:{name}"

    def all_of(self, name: str) -> list[str]:
        return [
            self.view(name),
            self.checkpoint(name),
            self.members(name),
            self.history(name),
            self.outcomes(name),
            self.digests(name),
            self.slides(name),
            self.updates(name),
        ]

    def holder(self, process: str) -> str:
        """Channel, never published to: a process that holds leases subscribes for as long as it lives."""
        return f"{self.prefix}:holder:{process}"

    def updates(self, name: str) -> str:
        """Stream: snapshots and deltas."""
        return f"{self.prefix}:updates:{name}"
