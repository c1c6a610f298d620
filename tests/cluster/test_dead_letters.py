import json

import msgpack

from tests.support.servers import cli, error_of


def test_list_resubmit_and_delete(redis_server, start_daemon):
    daemon = start_daemon("--redis", redis_server.url, "--min-count", "1", "--role", "ingest", "--role", "miner")
    api = start_daemon("--redis", redis_server.url, "--role", "api")

    def command(*arguments):
        return cli("dead-letters", "--url", api.url, *arguments)

    def letters():
        return [json.loads(line) for line in command("--format", "jsonl").stdout.splitlines()]

    daemon.post([{"id": "a", "items": ["tea"]}, {"id": "a", "items": ["jam"]}, {"id": "\x1b[2Jb"}])
    daemon.http.post("/v1/events", content=msgpack.packb({"items": 5}), headers={"Content-Type": "application/msgpack"})
    api.assert_exact([["tea"]])
    listing = command()
    assert "`items` is required" in listing.stdout
    assert "\x1b" not in listing.stdout
    assert listing.stderr == "3 dead letters\n"

    before = {letter["id"]: letter["source"] for letter in letters()}
    (conflict,) = (letter for letter, source in before.items() if source == "miner")
    assert "--to" in error_of(command("--resubmit"))
    assert "0 events accepted; 3 still dead" in error_of(command("--resubmit", "--to", daemon.url))
    after = [letter["id"] for letter in letters()]
    assert (len(after), before.keys() & after) == (3, {conflict})
    assert command("--resubmit", "--to", daemon.url, conflict).returncode == 0
    api.assert_exact([["jam"]])

    assert "no dead letter 1-1" in error_of(command("--delete", "1-1"))
    assert command("--delete").stderr == "2 dead letters deleted\n"
    assert letters() == []
