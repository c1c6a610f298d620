"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def progress() -> Iterator[Callable[[str, float | None], None]]:
    """The bar appears at the first call, so quick work shows none."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(text: str, share: float | None) -> None:
            if not bars and sys.stderr.isatty():
                columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
                bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
                bars.extend((stack.enter_context(bar), bar.add_task(text, total=None)))
            if bars:
                bars[0].update(bars[1], description=text, total=None if share is None else 1, completed=share or 0)

        yield show
