import asyncio
import signal
import socket

import psutil
import pytest

from streamarm.roles.tasks import cancel
from tests.support import data
from tests.support.servers import cli, error_of, free_port


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--window", "soon"], "window"),
        (["--min-support", "5"], "min-support"),
        (["--min-count", "few"], "min-count"),
        (["--full-pass-every", "often"], "full-pass-every"),
        (["--window", "7d", "--retention", "1d"], "retention"),
        (["--listen", "nowhere"], "HOST:PORT"),
        (["--listen", "0.0.0.0:0"], "STREAMARM_TOKEN"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--role", "api"], "--redis"),
        (["--redis", "127.0.0.1"], "redis://"),
    ],
)
def test_a_bad_setting_gets_one_line(tmp_path, flags, cause):
    assert cause in error_of(cli("run", "--listen", "127.0.0.1:0", *flags, cwd=tmp_path))


def test_a_taken_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "in use" in error_of(cli("run", "--listen", address, cwd=tmp_path))


def test_an_unreachable_redis_is_named_without_its_password():
    address = f"127.0.0.1:{free_port()}"
    message = error_of(cli("run", "--listen", "127.0.0.1:0", "--redis", f"redis://:hunter2@{address}"))
    assert address in message
    assert "hunter2" not in message


def test_an_unreachable_daemon():
    assert "streamarm run" in error_of(cli("status", "--url", f"127.0.0.1:{free_port()}"))


def test_a_redis_that_may_lose_data_needs_consent(start_redis, start_daemon):
    server = start_redis("--appendfsync", "everysec")
    message = error_of(cli("run", "--listen", "127.0.0.1:0", "--redis", server.url))
    assert "appendfsync always" in message
    assert "--accept-data-loss" in message
    assert start_daemon("--redis", server.url, "--accept-data-loss").is_ready()


def test_flags_beat_variables_which_beat_the_file(start_daemon, tmp_path):
    (tmp_path / "streamarm.toml").write_text(
        'window = 10\nmin_count = 2\nmin_confidence = 0.07\n[views.week]\nwindow = "7d"\nmin-support = "5%"\n'
    )
    daemon = start_daemon("--window", "30", env={"STREAMARM_WINDOW": "20", "STREAMARM_MIN_COUNT": "3"})
    daemon.post(baskets := data.shop(200))
    answer = daemon.assert_exact(baskets[-30:])
    assert (answer["min_count"], answer["min_confidence"]) == (3, 0.07)
    assert daemon.assert_exact(baskets, view="week")["min_count"] == 10


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_daemon_and_its_redis(start_daemon, number):
    daemon = start_daemon()
    assert "another streamarm" in error_of(cli("run", "--listen", "127.0.0.1:0", cwd=daemon.folder))
    children = psutil.Process(daemon.process.pid).children()
    with daemon.updates() as updates:
        next(updates)
        assert daemon.stop(number) == 0
    assert children
    assert not any(child.is_running() for child in children)


def test_with_no_redis_installed_the_bundled_server_runs(start_daemon):
    daemon = start_daemon(env={"PATH": "/nowhere"})
    daemon.post(baskets := data.shop(100))
    daemon.kill()
    start_daemon().assert_exact(baskets)
    assert (daemon.folder / "streamarm-data/server").read_text() == "valkey\n"


def test_the_demo_shows_rules_come_and_go(tmp_path):
    finished = cli("demo", "--listen", "127.0.0.1:0", "--seconds", 25, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    for text in ("simulated", "+ strawberries => cream", "- strawberries => cream"):
        assert text in finished.stdout
    assert not list(tmp_path.iterdir())


def test_status_has_every_outcome_before_the_first_event(start_daemon, redis_server):
    outcomes = "counted", "duplicate", "conflict", "replaced", "voided", "late", "filtered"
    assert start_daemon("--redis", redis_server.url).get("status")["outcomes"] == dict.fromkeys(outcomes, 0)


def test_a_duty_is_left_to_finish_its_cleanup():
    async def duty():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.5)
            steps.append("cleaned up")

    async def stop():
        task = asyncio.ensure_future(duty())
        await asyncio.sleep(0)
        await cancel(task)

    steps = []
    asyncio.run(stop())
    assert steps == ["cleaned up"]
