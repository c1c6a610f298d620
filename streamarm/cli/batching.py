"""Group records into requests: full ones from a file, prompt ones from a pipe that is still being written."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator

from streamarm.files.records import Record

BYTES_PER_REQUEST = 4 << 20
LINGER_SECONDS = 0.05


def batches(records: Iterable[Record], batch_size: int) -> Iterator[list[Record]]:
    """Records that were read before a failure are yielded before it is raised."""
    waiting: deque[Record] = deque()
    failures: list[Exception] = []
    has_room, is_ready, is_done = threading.Event(), threading.Event(), threading.Event()

    def read() -> None:
        try:
            for record in records:
                waiting.append(record)
                if len(waiting) >= batch_size:
                    has_room.clear()
                    is_ready.set()
                    has_room.wait()
        except Exception as error:
            failures.append(error)
        is_done.set()
        is_ready.set()

    threading.Thread(target=read, daemon=True).start()
    while not is_done.is_set() or waiting:
        if not is_done.is_set():
            is_ready.wait(LINGER_SECONDS)
        is_ready.clear()
        batch: list[Record] = []
        size = 0
        while waiting and len(batch) < batch_size and size < BYTES_PER_REQUEST:
            batch.append(waiting.popleft())
            size += len(batch[-1].json)
        has_room.set()
        if batch:
            yield batch
    if failures:
        raise failures[0]
