"""Where a command's result goes."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from streamarm.errors import InputError


@contextmanager
def written(target: Path | None, *, is_archive: bool = False) -> Iterator[IO[bytes]]:
    """A file is replaced only once the new one is whole. An archive of events is synced, and is its owner's alone."""
    if target is None:
        yield sys.stdout.buffer
        return
    try:
        if target.exists() and not target.is_file():
            with target.open("wb") as out:
                yield out
            return
        with tempfile.TemporaryDirectory(prefix=".streamarm-", dir=target.resolve().parent) as folder:
            with (draft := Path(folder, "draft")).open("wb") as out:
                yield out
                if is_archive:
                    out.flush()
                    os.fsync(out)
            if is_archive:
                draft.chmod(0o600)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target.resolve())
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
