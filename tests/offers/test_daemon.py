import subprocess

from tests.support import data
from tests.support.commands import run
from tests.support.offers import check
from tests.support.servers import STREAMARM, Redis, clean_environment, eventually
from tests.support.stored import everything_in

CART = ["p3", "p7"]


def offers(daemon, cart=CART, **query):
    return daemon.get("recommend", item=cart, **query)["recommendations"]


def test_offers_reach_an_api_worker_and_outlive_the_miner(start_daemon, tmp_path):
    baskets = data.shop(4000)
    with Redis(tmp_path / "redis", program=data.program("redis-server")) as store:
        flags = "--redis", store.url, "--window", 1000, "--full-pass-every", "300ms"
        miner, api = (
            start_daemon(*flags, "--role", "ingest", "--role", "miner"),
            start_daemon("--redis", store.url, "--role", "api"),
        )
        assert offers(api) == []
        start = store.client.lindex("streamarm:slides:default", 0)
        for end in range(400, 4001, 400):
            miner.post([{"id": n, "items": baskets[n]} for n in range(end - 400, end)])
            check(offers(api), baskets[max(end - 1000, 0) : end], CART)
        miner.post([{"id": 3999, "void": True}, {"id": 3998, "version": 1, "items": (edited := [*CART, "odd"])}])
        eventually(lambda: api.get("status")["full_passes"])
        window, answer = [*baskets[3000:3998], edited], api.get("recommend", item=[*CART, "nope"], limit=0)
        check(answer["recommendations"], window, CART, 0)
        assert (answer["version"], answer["baskets"], answer["unknown"]) == (
            api.get("status")["version"],
            999,
            ["nope"],
        )
        assert store.client.lindex("streamarm:slides:default", 0) == start

        miner.kill()
        api.stop()
        check(offers(api.start(), wait="false"), window, CART)
        miner.start().post(more := [["p3", "new"]] * 200)
        assert check(offers(api), window[200:] + more, CART)[0] == "new"


def test_a_new_pairing_is_offered_without_waiting_and_the_list_stays_small(start_daemon):
    daemon, baskets = start_daemon("--window", 5000), data.shop(5000, products=3000)
    offers(daemon)
    for _ in range(40):
        daemon.post(baskets)
        daemon.get("status")
    assert sum(map(len, daemon.embedded().lrange("streamarm:slides:default", 0, -1))) < 1_400_000
    daemon.post(new := [["gin", "lime"]] * 20)
    eventually(lambda: offers(daemon, ["gin"], wait="false")[0]["item"] == "lime")
    check(offers(daemon, ["gin"]), baskets[20:] + new, ["gin"])


def test_members_erasure_and_removal(start_daemon):
    daemon = start_daemon()
    daemon.define("stores", split_by="store", never_offer=["p0"])
    sold = {"a": data.shop(300, 1), "b": [*data.shop(300, 2), ["p3", "secret"]]}
    for _ in range(2):
        daemon.post([{"items": items, "attrs": {"store": store}} for store in sold for items in sold[store]])
        assert offers(daemon, view="stores/b", limit=0)
    for store, baskets in sold.items():
        check(offers(daemon, view=f"stores/{store}"), baskets * 2, CART, banned=["p0"])
    assert "p0" not in [offer["item"] for offer in offers(daemon, view="stores", sort="count")]
    assert "secret" in [offer["item"] for offer in offers(daemon, limit=0)]

    daemon.http.post("/v1/erase?where=store=b").raise_for_status()
    check(offers(daemon, limit=0), sold["a"] * 2, CART, 0)
    eventually(lambda: not daemon.get("status")["erasing"])
    assert b"secret" not in everything_in(daemon.embedded())
    daemon.http.delete("/v1/views/stores").raise_for_status()
    assert daemon.embedded().keys("*slides:*") == [b"streamarm:slides:default"]
    assert not [name for name in daemon.embedded().hkeys("streamarm:reserved") if b"stores" in name]
    eventually(lambda: daemon.http.get("/v1/recommend?view=stores").status_code == 404)


def test_a_small_redis_gives_offers_from_the_latest_baskets(start_daemon, tmp_path):
    baskets = data.shop(5000, products=300) * 50
    with Redis(tmp_path / "redis", "--maxmemory", "12mb", program=data.program("redis-server")) as store:
        daemon = start_daemon("--redis", store.url, "--min-support", "5%")
        for start in range(0, len(baskets), 10_000):
            daemon.post(baskets[start : start + 10_000])
        answer = daemon.get("recommend", item=CART, limit=2)
        assert answer["limited"]
        assert 10_000 < answer["baskets"] < len(baskets)
        check(answer["recommendations"], baskets[-answer["baskets"] :], CART, 2)


def test_the_commands_show_names_and_prices(start_daemon, tmp_path):
    (tmp_path / "products.csv").write_text("sku,name,price,cost,aisle\n1,Tea,$2.50,0.77,hot\n2,Jam,$3,0.88,sweet\n")
    daemon = start_daemon("--catalogue", tmp_path / "products.csv", "--min-count", 1)
    daemon.post([["1", "2"], ["3"]])
    assert daemon.http.get("/v1/catalogue").json() == {"names": {"1": "Tea", "2": "Jam"}, "prices": {"1": 2.5, "2": 3}}
    done = run("recommend", "1", "zip", "--among", "aisle=sweet", "--url", daemon.url)
    assert done.out.splitlines()[1].split() == ["pair", "3.00", "1", "50.00%", "100.00%", "2.00", "Tea", "=>", "Jam"]
    assert "'zip'" in done.err
    command = [*STREAMARM, "watch", "--url", daemon.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=clean_environment()) as watch:
        lines = [watch.stdout.readline() for _ in range(3)]
        watch.terminate()
    assert "Tea => Jam" in "".join(lines)
