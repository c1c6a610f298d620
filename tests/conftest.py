import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.data import program  # noqa: E402
from tests.support.servers import Daemon, Redis  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile("quick")
# A shell starts its background jobs with Ctrl-C ignored, and the commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def running():
    """Starts a server, and stops it after the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def start_redis(running, tmp_path_factory):
    return lambda *flags: running(Redis(tmp_path_factory.mktemp("redis"), *flags, program=program("redis-server")))


@pytest.fixture
def redis_server(start_redis):
    return start_redis()


@pytest.fixture
def start_daemon(running, tmp_path):
    started = []

    def start(*flags, **options):
        started.append(running(Daemon(tmp_path, *flags, **options)))
        return started[-1]

    yield start
    for daemon in started:
        daemon.stop()
        assert "Traceback" not in daemon.log, daemon.log
