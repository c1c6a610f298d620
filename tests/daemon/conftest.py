from itertools import count

import pytest

from tests.support.servers import Daemon

_products = count()


@pytest.fixture(scope="module")
def shared_daemon(tmp_path_factory):
    """Shared by a module's tests, which tell their baskets apart by `product`."""
    with Daemon(tmp_path_factory.mktemp("daemon"), "--window", "all", "--min-count", "1") as daemon:
        yield daemon
    assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def product():
    return f"product-{next(_products)}"
