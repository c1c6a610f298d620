"""Each fault strikes, yields while sales go on, and then heals."""

import os
import signal
import time
from contextlib import contextmanager

import redis

from streamarm.store.lease import LEASE_SECONDS
from tests.chaos.system import MEMORY_BYTES, NAME, PATIENCE_SECONDS
from tests.support import damage
from tests.support.servers import eventually
from tests.support.stored import everything_in


def killing(choose):
    def fault(system, chance):
        victim = choose(system, chance)
        victim.kill()
        yield
        victim.start()

    return fault


def kill_broker(system, chance):
    system.kafka.kill()
    system.kafka.start()
    yield


def pause_past_the_lease(system, chance):
    """The others finish the work, and then the two wake up believing that it is still theirs."""
    victims = [chance.choice(system.workers[role]) for role in ("ingest", "miner")]
    for victim in victims:
        victim.process.send_signal(signal.SIGSTOP)
    yield
    time.sleep(LEASE_SECONDS)
    system.await_miners()
    for victim in victims:
        victim.process.send_signal(signal.SIGCONT)


def losing_reply_to(marker):
    def fault(system, chance):
        system.proxy.lose_reply_to(marker.encode())
        yield
        assert system.proxy.has_lost.wait(PATIENCE_SECONDS)

    return fault


def fill_redis(system, chance):
    client = system.redis.client
    client.setrange("ballast", MEMORY_BYTES, "x")
    end = client.hget(f"{NAME}:log", "end")
    yield
    eventually(lambda: _refuses_writes(client))
    time.sleep(1)
    assert client.hget(f"{NAME}:log", "end") == end
    client.delete("ballast")


def _refuses_writes(client):
    try:
        return not client.set("probe", "")
    except redis.exceptions.OutOfMemoryError:
        return True


def rebalance(system, chance):
    """A worker leaves the group in good order, and joins again."""
    leaver = chance.choice(system.workers["ingest"])
    leaver.process.terminate()
    yield
    assert leaver.process.wait(PATIENCE_SECONDS) == 0, leaver.log
    leaver.start()


def tear_a_write(system, chance):
    system.redis.kill()
    damage.tear_a_write(max((system.redis.folder / "appendonlydir").glob("*.incr.aof"), key=os.path.getmtime))
    yield
    system.redis.start()


def erase_with_a_crash(system, chance):
    """A till's rubbish counts for a while. A miner dies during its erasure, while sales go on."""
    system.await_miners()
    first = system.end()
    chance.choice(system.workers["ingest"]).post([{"items": ["junk", "trash"], "attrs": {"till": "broken"}}] * 3000)
    system.await_miners()
    assert system.api.http.post("/v1/erase?where=till=broken").json()["events"] == 3000
    system.erased += 3000
    time.sleep(chance.random() / 2)
    (victim := chance.choice(system.workers["miner"])).kill()
    yield
    victim.start()
    eventually(lambda: not system.api.get("status")["erasing"], PATIENCE_SECONDS)
    assert b"trash" not in everything_in(system.redis.client)
    system.erasures.append((first, system.end()))


FAULTS = {
    name: contextmanager(fault)
    for name, fault in {
        "SIGKILL of an ingest worker": killing(lambda system, chance: chance.choice(system.workers["ingest"])),
        "SIGKILL of a miner": killing(lambda system, chance: chance.choice(system.workers["miner"])),
        "SIGKILL of the API worker": killing(lambda system, _: system.api),
        "SIGKILL of Redis": killing(lambda system, _: system.redis),
        "SIGKILL of the broker": kill_broker,
        "SIGSTOP of a miner and an ingest worker, past the lease": pause_past_the_lease,
        "Redis out of memory": fill_redis,
        "a rebalance": rebalance,
        "a torn last write": tear_a_write,
        "an erasure, and SIGKILL of a miner": erase_with_a_crash,
    }.items()
}
