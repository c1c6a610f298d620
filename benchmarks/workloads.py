"""Baskets to measure with."""

import random
import tempfile
from contextlib import contextmanager

import msgpack
import numpy as np

from streamarm.batch.quest import Quest
from tests.support import data
from tests.support.servers import Daemon

MSGPACK = {"Content-Type": "application/msgpack"}


def retail_like(total, seed=0):
    """Drawn with replacement from the retail data. pyfim merges the repeats; we do not."""
    return random.Random(seed).choices(data.baskets_of("retail.dat.gz"), k=total)


def quest(name, drift=0):
    """Items are text, as they are when read from a file."""
    return [list(map(str, basket)) for basket in Quest.named(name, drift=drift).generate()]


def bodies(baskets, size=10_000, first_id=0, attrs=None):
    events = (
        {"id": f"s12-{number:09}", "items": items} | ({"attrs": attrs(number)} if attrs else {})
        for number, items in enumerate(baskets, first_id)
    )
    return [
        msgpack.packb([next(events) for _ in range(min(size, len(baskets) - at))])
        for at in range(0, len(baskets), size)
    ]


def post(daemon, body, path="/v1/events", headers=MSGPACK):
    daemon.http.post(path, content=body, headers=headers).raise_for_status()


@contextmanager
def warm_daemon(*flags, config=None):
    """A daemon with default durability, whose kernels are loaded."""
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(folder, *flags)
        if config:
            (daemon.folder / "streamarm.toml").write_text(config)
        with daemon:
            daemon.get("status")
            yield daemon


def supermarket(total, products=68_000, size=None, seed=0):
    """Made up: products sell by Zipf's law, and a basket has ten of them on average."""
    random, weights = np.random.default_rng(seed), 1 / np.arange(5, products + 5)
    sizes = np.full(total, size) if size else random.geometric(0.1, total)
    items = random.choice(products, sizes.sum(), p=weights / weights.sum()).astype(str)
    return [basket.tolist() for basket in np.split(items, sizes.cumsum()[:-1])]
