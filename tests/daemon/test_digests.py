import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.servers import cli, error_of, eventually

ODD = "<!channel> @here [win](http://a.b) <b>&\n"


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            (server.taken if server.status == 200 else server.refused).append(body.get("message") or body["text"])
            self.send_response(server.status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.taken, server.refused, server.status = [], [], 200
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def started(start_daemon, folder, *urls, filters=""):
    settings = f"window = 200\nmin_count = 10\n[digests.buyers]\nto = {json.dumps(urls)}\nevery = '1s'\n{filters}"
    (folder / "streamarm.toml").write_text(settings)
    daemon = start_daemon()
    with daemon.embedded() as client:
        eventually(lambda: client.hlen("streamarm:digests:default") == len(urls))
    return daemon


def window(**pairs):
    baskets = [[name, f"{name} too"] for name, total in pairs.items() for _ in range(total)]
    return baskets + [["alone"]] * (200 - len(baskets))


def test_only_rules_that_clearly_came_or_went_are_told_and_once(start_daemon, receiver, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        dead = f"json://127.0.0.1:{silent.getsockname()[1]}/s3cret"
        daemon = started(start_daemon, tmp_path, dead, f"json://{receiver.address}/", filters="search = 'i'")
        for step in range(30):
            daemon.outcomes(window(gin=40, tea=40, fickle=9 + step % 3))
            time.sleep(0.05)
        eventually(lambda: receiver.taken)
    assert receiver.taken == ["Came: 2 rules\n• gin → gin too (40 baskets, confidence 100%, lift 5.0)"]
    daemon.kill()
    daemon.start().outcomes(window(gin=11))
    time.sleep(2.5)
    assert len(receiver.taken) == 1

    receiver.status = 500
    daemon.post(window())
    eventually(lambda: "its json receiver did not take it" in daemon.log and receiver.refused)
    receiver.status = 200
    eventually(lambda: len(receiver.taken) == 2)
    assert receiver.taken[1] == "Went: 2 rules\n• gin → gin too\n• gin too → gin"
    assert "s3cret" not in daemon.log


@pytest.mark.parametrize(
    ("url", "shown", "hidden"),
    [
        ("json://{}/", ["<!channel> @here [win](http://a.b) <b>& "], []),
        ("json://{}/?format=html", ["&lt;b&gt;&amp;"], ["<b>"]),
        ("json://{}/?format=markdown", ["channel"], ["<", "@", "[", "://"]),
        ("mmost://{}/3ccdd113474722377935511fc85d3dd4", ["channel"], ["<", "@", "[", "://"]),
    ],
)
def test_item_names_stay_text(start_daemon, receiver, tmp_path, url, shown, hidden):
    started(start_daemon, tmp_path, url.format(receiver.address)).post([[ODD, "tea"]] * 40)
    (text,) = eventually(lambda: receiver.taken)
    assert [each for each in (*shown, *hidden) if each in text] == shown


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("to = 'nosuch://s3cret'", "Apprise"),
        ("to = 'json://localhost'\nevery = 5", "every"),
        ("to = 'json://localhost'\nwhere = 'x'", "lift>=2"),
    ],
)
def test_a_bad_digest_is_refused_at_the_start(tmp_path, table, cause):
    (tmp_path / "streamarm.toml").write_text(f"[digests.a]\n{table}")
    error = error_of(cli("run", "--listen", "127.0.0.1:0", cwd=tmp_path))
    assert cause in error
    assert "s3cret" not in error
