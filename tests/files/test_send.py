import json
import os
import pty
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from streamarm.cli.batching import BYTES_PER_REQUEST, batches
from streamarm.files.records import Record
from tests.files.support import command, saved
from tests.support.servers import STREAMARM, Daemon, clean_environment, eventually, free_port

CATALOGUE = "sku,name\n007,Green tea\n"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--window", "all", "--min-count", "1") as started:
        yield started


def test_a_daemon_shows_names_and_points_out_an_item_in_every_basket(start_daemon, tmp_path):
    daemon = start_daemon("--min-count", 5, "--catalogue", saved(tmp_path, CATALOGUE))
    assert "200 events accepted" in command("send", "--to", daemon.url, stdin="007,bag\njam,bag\n" * 100).err
    assert "Green tea => bag" in command("rules", "--sort", "lift", "--url", daemon.url).out
    assert "bag: in nearly every basket; consider --exclude" in command("status", "--url", daemon.url).out


def test_the_summary_has_each_outcome_and_an_export_can_be_sent_twice(daemon):
    export = "order,sku,qty\ns1,a,1\ns2,b,1\ns2,c,-1\n"
    first, second = (command("send", "--to", daemon.url, stdin=text) for text in (export, export + "s1,d,1\n"))
    assert "left out 1 line with a quantity of zero or less" in first.err
    assert first.err.endswith("2 events accepted (2 counted)\n")
    assert "2 events accepted (1 duplicate, 1 conflict)" in second.error


def test_messages_of_a_feed_are_mapped_and_bad_ones_named(daemon):
    orders = [
        {"id": "sq", "line_items": [{"name": "mapped"}]},
        {"line_items": [{"name": "x"}]},
        {"id": "d", "state": "DRAFT"},
    ]
    finished = command("send", "--feed", "square", "--to", daemon.url, stdin=json.dumps(orders))
    assert finished.messages.startswith("event 2: `id` is missing")
    assert finished.error == "streamarm: 1 event accepted (1 counted); 1 rejected"
    assert daemon.itemsets()[("mapped",)] == 1


def test_a_damaged_file_says_how_much_was_sent(daemon):
    error = command("send", "--to", daemon.url, stdin='before,x\n"a" b,c\n').error
    assert "line 2" in error
    assert error.endswith("(1 event had been accepted)")


def test_a_daemon_that_is_not_there_is_reported_at_once():
    assert "is `streamarm run` up?" in command("send", "--to", f"127.0.0.1:{free_port()}", stdin="a,b\n").error


@contextmanager
def unreliable_link(daemon, fates):
    """Each post meets the next of `fates`: its answer is lost, it is deferred, or it passes."""

    class Link(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(200, daemon.http.get(self.path).content)

        def do_POST(self):
            body, fate = self.rfile.read(int(self.headers["Content-Length"])), fates.pop(0)
            if fate == "deferred":
                self.answer(503, b'{"error": "busy"}')
                return
            headers = {name: self.headers[name] for name in ("Content-Type", "Idempotency-Key")}
            answer = daemon.http.post(self.path, content=body, headers=headers)
            if fate == "passed":
                self.answer(answer.status_code, answer.content)

        def answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Link) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_retry_after_a_lost_answer_counts_nothing_twice(daemon):
    fates = ["lost", "deferred", "passed", "passed", "lost", "passed"]
    with unreliable_link(daemon, fates) as address:
        finished = command("send", "--to", address, "--batch-size", 1, stdin="retried\n" * 3)
    assert fates == []
    assert finished.err.endswith("3 events accepted (1 counted, 2 duplicate)\n")
    assert daemon.itemsets()[("retried",)] == 3


def test_speed_replays_by_timestamps(daemon, monkeypatch):
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses))
    monkeypatch.setattr(sys.modules["streamarm.cli.send"], "time", clock)
    export = "order,sku,date\np2,a,2024-03-01 10:30\np1,a,2024-03-01 10:00\np3,a,2024-03-01 12:30\n"
    assert "3 counted" in command("send", "--to", daemon.url, "--speed", 60, stdin=export).err
    assert pauses == [0, 30, 120]


def test_speed_needs_timestamps(daemon):
    assert "--speed had no effect" in command("send", "--to", daemon.url, "--speed", 60, stdin="a,b\n").err


def test_an_open_pipe_is_sent_as_it_comes_with_progress_on_a_terminal(daemon):
    screen, terminal = pty.openpty()
    arguments, shown = [*STREAMARM, "send", "--to", daemon.url], b""
    environment = clean_environment({"TERM": "xterm"})
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=terminal, env=environment, bufsize=0) as process:
        os.close(terminal)
        for total in (1, 2):
            process.stdin.write(b"piped,x\n")
            eventually(lambda total=total: daemon.itemsets().get(("piped",)) == total)
        process.stdin.close()
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:
            while piece := output.read(4096):
                shown += piece
    assert process.returncode == 0
    assert b"2 events sent" in shown
    assert b"2 events accepted" in shown


def test_a_failure_while_a_pipe_is_open_is_one_line():
    arguments = [*STREAMARM, "send", "--to", f"127.0.0.1:{free_port()}"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"a,b\n")
        assert process.wait(60) == 1
        assert len(process.stderr.readlines()) == 1


def test_requests_are_bounded_and_keep_their_order():
    records = [Record(number, b"x" * (BYTES_PER_REQUEST // 2 if number < 6 else 1)) for number in range(50)]
    found = list(batches(records, 7))
    assert [record.place for batch in found for record in batch] == list(range(50))
    assert max(map(len, found)) <= 7
    assert max(sum(len(record.json) for record in batch[:-1]) for batch in found) < BYTES_PER_REQUEST
