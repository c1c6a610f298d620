"""The embedded Redis's folder, and whether it still holds all that was acknowledged.

Redis cannot tell a file that was cut short from one whose last write was torn, and starts empty without its manifest.
So the end of the acknowledged events is also noted in a file beside it. That note is written after Redis has synced and
is not synced itself, so it may be behind but is never ahead.
"""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import quote

import redis

from streamarm.errors import StreamarmError
from streamarm.store.keys import Keys

# An empty base file in Redis's binary format is smaller than this.
_EMPTY_BASE_BYTES = 200
_REMEDY = "restore a backup, or run `streamarm repair` to go on with what is left"


class DataFolder:
    def __init__(self, path: Path, keys: Keys) -> None:
        self.path, self._keys = path.expanduser().resolve(), keys
        self._manifest = self.path / "appendonlydir/appendonly.aof.manifest"
        self._note = self.path / f"acknowledged-{quote(keys.prefix, safe='')}"
        self._descriptor: int | None = None
        self._noted = ("", 0)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def check_files(self) -> None:
        """Before anything is written."""
        if self._manifest.exists():
            return
        if self._data_files():
            raise StreamarmError(f"{self._manifest} is missing; put it back, or have `streamarm repair` rebuild it")
        if end := self._acknowledged()[1]:
            raise StreamarmError(
                f"{self._manifest.parent} is missing or empty, and with it {end:,} acknowledged events; {_REMEDY}"
            )

    def loss(self, client: redis.Redis) -> str | None:
        """The acknowledged events that the log lacks, if any."""
        (noted_id, noted_end), (log_id, end) = self._acknowledged(), client.hmget(self._keys.log, ["id", "end"])
        if log_id not in (None, noted_id.encode()) or (found := int(end or 0)) >= noted_end:
            return None
        return f"{self.path} holds {found:,} of {noted_end:,} acknowledged events: {noted_end - found:,} are missing"

    def check_log(self, client: redis.Redis) -> None:
        if loss := self.loss(client):
            raise StreamarmError(f"{loss}, because its append-only file was cut short; {_REMEDY}")

    def note_acknowledged(self, log_id: str, end: int) -> None:
        if log_id != self._noted[0] or end > self._noted[1]:
            os.pwrite(self.open_note(), f"{log_id} {end:020}\n".encode(), 0)
            self._noted = log_id, end

    def open_note(self) -> int:
        """It has its place on the disk from the start, so that it can still be written when the disk is full."""
        if self._descriptor is None:
            self._descriptor = os.open(self._note, os.O_WRONLY | os.O_CREAT, 0o600)
            if not os.fstat(self._descriptor).st_size:
                os.write(self._descriptor, b"\n")
        return self._descriptor

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def rebuild_manifest(self) -> bool:
        """Return whether it was missing. With two base files, a rewrite was cut short, and the order is unknown."""
        if self._manifest.exists() or not self._data_files():
            return False
        files = sorted(
            (int(path.name.split(".")[2]), path.name) for path in self._manifest.parent.glob("appendonly.aof.*.*.*")
        )
        bases = [f"file {name} seq {number} type b\n" for number, name in files if ".base." in name]
        if len(bases) != 1:
            raise StreamarmError(f"{self._manifest} cannot be rebuilt from {len(bases)} base files; restore a backup")
        self._manifest.write_text(
            "".join(bases + [f"file {name} seq {number} type i\n" for number, name in files if ".incr." in name])
        )
        return True

    def _data_files(self) -> list[Path]:
        files = self._manifest.parent.glob("appendonly.aof.*.*.*")
        return [path for path in files if path.stat().st_size > (_EMPTY_BASE_BYTES if ".base." in path.name else 0)]

    def _acknowledged(self) -> tuple[str, int]:
        match = re.match(rb"(\w+) (\d+)\n", self._note.read_bytes() if self._note.exists() else b"")
        return (match[1].decode(), int(match[2])) if match else ("", 0)
