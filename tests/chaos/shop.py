"""One daemon on its embedded Redis, and a shop's accidents. After each and its documented cure, nothing is lost."""

import random
import sys

from tests.support import damage, data
from tests.support.model import Model
from tests.support.servers import Daemon, cli

DAY, WINDOW_DAYS = 86_400, 30


class Shop:
    """`sales` are the events that should count. The tills keep them, and can send them again."""

    def __init__(self, folder, daemon):
        self.folder, self.daemon, self.sales = folder, daemon, []

    def new_sales(self, total):
        first = len(self.sales)
        baskets = enumerate(data.shop(total, seed=first), first)
        self.sales += [{"id": f"r{n}", "ts": 1.3e9 + n * DAY // 200, "items": items} for n, items in baskets]
        return self.sales[first:]

    def erase(self, *selection):
        assert not cli("erase", *selection, "--yes", "--url", self.daemon.url).returncode

    def check(self):
        model = Model()
        for sale in self.sales:
            model.apply(sale, 2e9)
        self.daemon.assert_exact(model.window(seconds=WINDOW_DAYS * DAY))
        assert len({event["id"] for event in self.daemon.export()}) == len(self.sales)


def mistype_a_year(shop):
    shop.daemon.post([{"id": "typo", "ts": shop.sales[-1]["ts"] + 365 * DAY, "items": ["p1"]}])
    assert shop.daemon.outcomes(shop.new_sales(100)) == {"late": 100}
    shop.erase("--id", "typo")


def set_a_clock_back(shop):
    sales = shop.new_sales(100)
    assert shop.daemon.outcomes([sale | {"ts": 1e9} for sale in sales]) == {"late": 100}
    shop.erase("--until", "2005-01-01")
    shop.daemon.post(sales)


def restart_the_receipt_numbers(shop):
    sales = shop.new_sales(100)
    reused = [
        sale | {"id": old["id"], "attrs": {"own": sale["id"]}} for sale, old in zip(sales, shop.sales, strict=False)
    ]
    assert shop.daemon.outcomes(reused) == {"conflict": 100}
    exported = shop.daemon.export(outcome="conflict")
    shop.erase("--outcome", "conflict")
    shop.daemon.post([event | {"id": event["attrs"]["own"], "attrs": None} for event in exported])


def mistype_the_window(shop):
    shop.daemon.kill()
    with Daemon(shop.folder, "--window", "30s", "--checkpoint-every", "100ms") as narrow:
        narrow.outcomes(shop.new_sales(1500))
    shop.daemon.start()


def damaging(harm, cause):
    def accident(shop):
        shop.daemon.outcomes(shop.new_sales(3000))
        shop.daemon.stop()
        harm(shop.folder)
        assert cause in (damage.failure(shop.daemon) if cause == "are damaged" else damage.refusal(shop.folder))
        damage.repair(shop.folder)
        shop.daemon.start().post(shop.sales)

    return accident


def cut_before_the_last_block(folder):
    stored = (path := damage.appended_file(folder)).read_bytes()
    path.write_bytes(stored[: stored.rindex(b"HINCRBY\r\n$13\r\nstreamarm:log\r\n$3\r\nend")])


ACCIDENTS = {
    "a mistyped year": mistype_a_year,
    "a clock that is years behind": set_a_clock_back,
    "receipt numbers that restart": restart_the_receipt_numbers,
    "a mistyped window": mistype_the_window,
    "a file that is cut short": damaging(cut_before_the_last_block, "3,000 are missing"),
    "a missing manifest": damaging(damage.lose_the_manifest, "manifest is missing"),
    "a flipped bit": damaging(damage.flip_a_bit_in_the_last_block, "are damaged"),
}


def run(folder, rounds, seed):
    """Return the number of accidents. Any loss is an AssertionError."""
    chance = random.Random(seed)
    plan = [name for _ in range(rounds) for name in chance.sample(list(ACCIDENTS), len(ACCIDENTS))]
    with Daemon(folder, "--window", f"{WINDOW_DAYS}d", "--checkpoint-every", "200ms") as daemon:
        shop = Shop(folder, daemon)
        for number, name in enumerate(plan, 1):
            print(f"accident {number} of {len(plan)}: {name}", file=sys.stderr, flush=True)
            daemon.post(shop.new_sales(chance.randint(100, 1000)))
            ACCIDENTS[name](shop)
            shop.check()
    assert "Traceback" not in daemon.log, daemon.log
    return len(plan)
