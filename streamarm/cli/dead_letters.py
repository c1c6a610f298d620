"""`streamarm dead-letters`."""

import base64
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from streamarm.cli.groups import output_format
from streamarm.cli.query import connect, url_option
from streamarm.errors import InputError, StreamarmError
from streamarm.tabulating import Json, counted, printable

if TYPE_CHECKING:
    from streamarm.cli.client import Client

_PATH = "/v1/dead-letters"


@click.command("dead-letters")
@click.argument("ids", nargs=-1)
@url_option
@click.option(
    "--resubmit", "action", flag_value="resubmit", help="Send them again. A conflict must be named by its id."
)
@click.option("--delete", "action", flag_value="delete", help="Delete them.")
@click.option("--to", metavar="URL", help="Where to resubmit, if the daemon at --url has no ingest role.")
@output_format("text", "jsonl")
def dead_letters(ids: tuple[str, ...], url: str, to: str | None, action: str | None, output: str) -> None:
    """List, resubmit or delete rejected events: those in IDS, or all."""
    client = connect(url)
    letters = [letter for letter in _all(client) if not ids or letter["id"] in ids]
    if unknown := set(ids) - {letter["id"] for letter in letters}:
        raise InputError(f"there is no dead letter {min(unknown)}")
    if action == "resubmit":
        ingest = connect(to) if to else client
        accepted = sum(_resubmit(client, ingest, letter, is_named=bool(ids)) for letter in letters)
        if accepted < len(letters):
            raise StreamarmError(f"{counted(accepted, 'event')} accepted; {len(letters) - accepted:,} still dead")
        click.echo(f"{counted(accepted, 'event')} accepted", err=True)
        return
    for letter in letters:
        if action == "delete":
            client.delete(_PATH, id=letter["id"])
        elif output == "jsonl":
            click.echo(json.dumps(letter, ensure_ascii=False))
        else:
            click.echo(printable(f"{letter['id']}  {letter['at']}  {letter['source']}  {letter['error']}"))
            click.echo(f"    {printable(letter.get('data', '(binary)')[:200])}")
    click.echo(counted(len(letters), "dead letter") + (" deleted" if action else ""), err=True)


def _all(client: Client) -> Iterator[Json]:
    after = "0-0"
    while page := client.get(_PATH, after=after, limit=1000)["dead_letters"]:
        yield from page
        after = page[-1]["id"]


def _resubmit(client: Client, ingest: Client, letter: Json, is_named: bool) -> bool:
    """An event that is rejected again becomes a new letter, with the new cause."""
    is_conflict = letter["source"] == "miner"
    if not letter["is_whole"] or letter.get("data") == "" or (is_conflict and not is_named):
        return False
    if is_conflict:
        event = json.loads(letter["data"])
        body, kind = json.dumps(event | {"version": event.get("version", 0) + 1}).encode(), "json"
    elif "data" in letter:
        body, kind = letter["data"].encode(), "json"
    else:
        body, kind = base64.b64decode(letter["data_base64"]), "msgpack"
    try:
        answer = ingest.post_events(body, f"dead-letter-{letter['id']}", f"application/{kind}")
    except StreamarmError as error:
        raise StreamarmError(f"cannot resubmit: {error}; if ingest runs elsewhere, name it with --to") from error
    client.delete(_PATH, id=letter["id"])
    return not answer["rejected"]
