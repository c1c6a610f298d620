"""`streamarm backup`, `restore` and `repair`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import click
lazy import redis

from streamarm.cli.groups import store_options
from streamarm.cli.output import written
from streamarm.cli.query import connect, url_option
from streamarm.errors import InputError, StreamarmError
from streamarm.tabulating import counted
lazy from streamarm.log import backups
lazy from streamarm.log.redis_log import RedisLog
lazy from streamarm.log.repair import repair as repair_log
lazy from streamarm.store.connection import Store
lazy from streamarm.store.data_folder import DataFolder
lazy from streamarm.store.embedded import EmbeddedRedis
lazy from streamarm.store.keys import Keys


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@url_option
def backup(file: Path, url: str) -> None:
    """Copy a running daemon's log to FILE."""
    total, tail = 0, b""
    with written(None if str(file) == "-" else file, is_archive=True) as out:
        for piece in connect(url).download("/v1/backup"):
            out.write(piece)
            total, tail = total + len(piece), (tail + piece[-8:])[-8:]
        # A proxy may pass a broken answer on as a whole one.
        if tail != bytes(8):
            raise StreamarmError("the daemon's answer was cut short; its log says why")
    click.echo(f"{total / 1e6:,.1f} MB written", err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
@store_options
def restore(file: IO[bytes], **options: Any) -> None:
    """Load a backup into an empty store. A daemon then mines it with its own settings."""
    with _opened(options) as (client, keys, folder):
        total = backups.restore(file, client, keys)
        _note_the_end(client, keys, folder)
    click.echo(f"{counted(total, 'event')} restored" + (f" into {folder.path}" if folder else ""), err=True)


@click.command()
@store_options
def repair(**options: Any) -> None:
    """Let a damaged store go on without what it has lost. Stop the daemon first, and prefer a backup."""
    findings = []
    if not options["redis"]:
        if not options["data_dir"].expanduser().is_dir():
            raise InputError(f"there is no folder {options['data_dir']}; name the daemon's --data-dir or --redis")
        if DataFolder(options["data_dir"], Keys(options["prefix"])).rebuild_manifest():
            findings.append("the manifest was missing, and has been rebuilt")
    with _opened(options, accepts_loss=True) as (client, keys, folder):
        findings += filter(None, [folder.loss(client) if folder else None])
        findings += repair_log(RedisLog(client, keys))
        _note_the_end(client, keys, folder)
    click.echo("\n".join([*findings, "the store can be used again"]) if findings else "nothing is damaged", err=True)


@contextmanager
def _opened(
    options: dict[str, Any], *, accepts_loss: bool = False
) -> Iterator[tuple[redis.Redis, Keys, DataFolder | None]]:
    keys = Keys(options["prefix"])
    with (
        nullcontext()
        if options["redis"]
        else EmbeddedRedis(options["data_dir"], keys, accepts_loss=accepts_loss) as embedded
    ):
        store = Store(embedded.url if embedded else options["redis"], keys)
        store.check(accept_data_loss=True)
        try:
            with store.client() as client:
                yield client, keys, embedded.folder if embedded else None
        except redis.RedisError as error:
            raise StreamarmError(f"cannot use Redis at {store}: {error}") from error


def _note_the_end(client: redis.Redis, keys: Keys, folder: DataFolder | None) -> None:
    if folder:
        found: Any = client.hmget(keys.log, ["id", "end"])
        folder.note_acknowledged(found[0].decode(), int(found[1]))
