import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest
import redis

from streamarm.store.keys import Keys
from streamarm.store.lease import Lease, LeaseLost
from streamarm.views.spec import ViewSpec
from tests.cluster.conftest import as_records, assert_in_step, assert_no_gap, reach
from tests.support import data
from tests.support.data import program
from tests.support.kafka import ROOT
from tests.support.servers import Process, eventually, free_port


@pytest.fixture
def start_worker(start_daemon, redis_server):
    def start(role):
        env = {"PYTHONPATH": str(ROOT), "STREAMARM_REDIS": redis_server.url}
        return start_daemon(program=(sys.executable, "-m", f"workers.{role}"), env=env)

    return start


def test_miners_share_the_views_and_take_over_from_a_paused_or_dead_one(start_worker, redis_server, follow, tmp_path):
    (tmp_path / "streamarm.toml").write_text("window = 300\n[views.short]\nwindow = 100\n")
    ingest, first, second, api = map(start_worker, ("ingest", "miner", "miner", "api"))
    sizes, baskets = {"default": 300, "short": 100}, []
    subscribers = {view: follow(api.url, view=view) for view in sizes}

    def trade():
        baskets.extend(data.shop(150, len(baskets)))
        ingest.post(baskets[-150:])
        for view, size in sizes.items():
            api.assert_exact(baskets[-size:], view=view)

    eventually(lambda: "view short: mining" in second.log)
    assert "view default: mining" not in second.log
    trade()
    first.process.send_signal(signal.SIGSTOP)
    trade()
    assert "view default: mining, in epoch 2" in second.log
    first.process.send_signal(signal.SIGCONT)
    trade()
    eventually(lambda: first.log.count(": mining") >= 3)
    second.kill()
    trade()
    for view, updates in subscribers.items():
        assert_in_step(updates, api, view=view)
        assert_no_gap(updates)
    assert api.get("status")["outcomes"]["counted"] == len(baskets)


def test_a_lease_that_has_passed_on_writes_nothing(redis_server):
    client, write = redis_server.client, "redis.call('SET', KEYS[1], ARGV[1])"
    old, new = (Lease(client, Keys(), "leased", token) for token in ("old", "new"))
    assert old.acquire("")
    assert new.acquire("")
    new.run(write, ["note"], ["new"])
    with pytest.raises(LeaseLost):
        old.run(write, ["note"], ["old"])
    redis_server.kill()
    redis_server.start()
    with pytest.raises(LeaseLost):
        new.run(write, ["note"], ["after a restart"])
    assert client.get("note") == b"new"


@pytest.mark.kafka
def test_a_sentinel_failover_loses_nothing_that_was_acknowledged(
    kafka, start_redis, start_on_kafka, running, follow, tmp_path, name
):
    login = ("--requirepass", "s3cret", "--masterauth", "s3cret", "--repl-diskless-sync-delay", "0")
    master = start_redis(*login)
    replica, port = start_redis(*login, "--replicaof", "127.0.0.1", master.port), free_port()
    of_master, of_replica = (redis.Redis(port=each.port, password="s3cret", protocol=2) for each in (master, replica))
    eventually(lambda: of_replica.info("replication")["master_link_status"] == "up")
    (tmp_path / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass watch-s3cret\nsentinel monitor shop 127.0.0.1 {master.port} 1\n"
        "sentinel auth-pass shop s3cret\nsentinel down-after-milliseconds shop 5000\n"
    )
    sentinel = running(Process([program("redis-server"), "sentinel.conf", "--sentinel"], tmp_path))
    eventually(lambda: "+slave" in sentinel.log)
    url = f"redis+sentinel://:s3cret@127.0.0.1:{free_port()},127.0.0.1:{port}/shop?sentinel_password=watch-s3cret"
    kept, reread, later = (data.shop(200, seed) for seed in range(3))
    kafka.produce(kafka.create(name, 2), as_records(kept), range(2))
    daemon = start_on_kafka("--redis", url)
    reach(daemon, 200)
    eventually(lambda: f"{name}.rules" in kafka.admin(lambda admin: admin.list_topics()))
    subscribers = [follow(source, prefix=name) for source in (url, daemon.url, f"kafka://{kafka.address}")]
    eventually(lambda: of_replica.hget(f"{name}:log", "end") == b"200")

    acknowledged = []

    def till(number):
        receipts = count()
        while True:
            receipt = next(receipts)
            event = {"id": f"{number}-{receipt}", "items": [f"p{number}", f"p{receipt % 5}"]}
            if not (answer := daemon.http.post("/v1/events", json=event)).is_success:
                return event, answer.json()["error"]
            acknowledged.append(event)

    with ThreadPoolExecutor() as pool:
        tills = [pool.submit(till, number) for number in range(3)]
        eventually(lambda: len(acknowledged) > 150)
        of_replica.config_set("masterauth", "cut off")
        of_master.client_kill_filter(_type="replica")
    refused, errors = zip(*(each.result() for each in tills), strict=True)
    assert all("replica" in error for error in errors)
    position = daemon.get("status")["position"]
    assert daemon.http.post("/v1/events", json=refused).status_code == 503
    kafka.produce(name, as_records(reread), range(2))
    reach(daemon, position + 200)
    for updates in subscribers:
        assert_in_step(updates, daemon)
    master.kill()
    eventually(lambda: of_replica.info("replication")["role"] == "master")
    eventually(
        lambda: daemon.post([*refused, *({"id": n, "items": items} for n, items in enumerate(later))]),
        ignoring=(httpx.HTTPError,),
    )
    baskets = kept + reread + later + [event["items"] for event in (*acknowledged, *refused)]
    eventually(lambda: daemon.get("status")["baskets"] == len(baskets))
    daemon.assert_exact(baskets)
    for updates in subscribers:
        assert_in_step(updates, daemon)
    assert "s3cret" not in daemon.log + json.dumps(daemon.get("status"))


def test_the_log_is_kept_while_the_default_view_has_no_miner(start_daemon, redis_server, tmp_path):
    client, keys = redis_server.client, Keys()
    with client.pubsub() as elsewhere:
        elsewhere.subscribe(keys.holder("elsewhere"))
        fingerprint, server = ViewSpec().fingerprint, client.info("server")["run_id"]
        client.hset(keys.view("default"), mapping={"holder": "elsewhere", "server": server, "defined": fingerprint})
        (tmp_path / "streamarm.toml").write_text("[views.other]\n")
        worker = start_daemon("--redis", redis_server.url, "--role=ingest", "--role=miner", "--checkpoint-every=100ms")
        for number in range(40):
            worker.post([{"id": number % 39, "items": [f"p{number}"]}])
        eventually(lambda: client.hlen(keys.blocks) < 16)
        eventually(lambda: client.xlen(keys.dead_letters) == 1)
    assert not client.hget(keys.view("default"), "version")
