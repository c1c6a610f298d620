"""How Redis's memory is shared out."""

import os
from contextlib import suppress
from pathlib import Path

# All that the views store.
SHARE_FOR_VIEWS = 0.25
# Past this, the grace of old events shrinks.
SHARE_FOR_GRACE = 0.6
# Ingest pauses past the first, if all but the views is past the second. So the views can never be what stops it.
SHARE_FOR_INGEST, SHARE_FOR_THE_LOG = 0.8, 0.7

MEMORY = """
local function memory()
  local info = redis.call('INFO', 'memory')
  local function bytes(name) return tonumber(string.match(info, '\\n' .. name .. ':(%d+)') or 0) end
  local limit = bytes('maxmemory') > 0 and bytes('maxmemory') or bytes('total_system_memory')
  return bytes('used_memory'), limit > 0 and limit or 2 ^ 50
end
"""


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's bytes, or the lowest limit of a container or service that this process is in."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            mount, name = (
                ("memory", "memory.limit_in_bytes") if "memory" in controllers.split(",") else ("", "memory.max")
            )
            for folder in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):
                    limits.append(int((root / "sys/fs/cgroup" / mount / folder / name).read_text()))
    return min(limits)
