"""Faults that one view, event or reader causes, and that the rest should not notice. They are quick."""

import signal
import socket
from contextlib import ExitStack, contextmanager

from tests.chaos.faults import losing_reply_to
from tests.chaos.system import NAME, PATIENCE_SECONDS, VIEWS
from tests.support.servers import eventually


def answers(system, view):
    return eventually(lambda: system.api.get("status", view=view), PATIENCE_SECONDS, ignoring=(AssertionError,))


def change_a_view(system, chance):
    system.api.define("extra", window=chance.randint(50, 5000), min_count=chance.randint(3, 9))
    yield
    system.api.define("extra", window=(size := chance.randint(50, 500)), bins={"serial": "clustered:3"})
    assert answers(system, "extra")["baskets"] == size
    system.api.http.delete("/v1/views/extra").raise_for_status()


def split_by_mistake(system, chance):
    """Every basket is a member of its own."""
    system.api.define("extra", window=40, split_by="serial", recent=10)
    yield
    answers(system, "extra")
    system.api.define("extra", window=40)
    assert answers(system, "extra")["members"] == []
    system.api.http.delete("/v1/views/extra").raise_for_status()


def flood_of_rules(system, chance):
    system.api.define("extra", window=3000, min_count=1, min_confidence=0)
    yield
    assert answers(system, "extra")["total"]
    system.api.http.delete("/v1/views/extra").raise_for_status()
    assert all(worker.is_ready() for worker in system.workers["ingest"])


def fail_a_view(system, chance):
    system.redis.client.set(f"{NAME}:updates:frail", "no stream")
    system.api.define("frail", window=chance.randint(50, 10**6))
    yield
    eventually(lambda: system.redis.client.hget(f"{NAME}:view:frail", "failure"), PATIENCE_SECONDS)
    assert system.api.is_ready()
    system.api.http.delete("/v1/views/frail").raise_for_status()


def refuse_nonsense(system, chance):
    assert system.api.http.put("/v1/views/recent", json={"window": "soon"}).status_code == 400
    yield
    poison = chance.choice([b"[" * 10**5, b'{"items": ["a"], "ts": 1e300}', b"\xff\xfe", b'{"items": [1e999]}'])
    assert chance.choice(system.workers["ingest"]).http.post("/v1/events", content=poison).status_code == 400


def hang_up(system, chance):
    path = system.folder / "streamarm.toml"
    settings, victim = path.read_text(), chance.choice(chance.choice(list(system.workers.values())))
    path.write_text(settings + chance.choice(["", "[views.broken", "[views.bad]\nwindow = 'soon'"]))
    before = len(victim.log)
    victim.process.send_signal(signal.SIGHUP)
    yield
    eventually(lambda: "the settings " in victim.log[before:], PATIENCE_SECONDS)
    path.write_text(settings)


def stall_readers(system, chance):
    paths = ["rules?limit=0&measures=all", "updates?where=lift>1", "updates?format=parts", "itemsets?limit=0"]
    with ExitStack() as readers:
        for path in [*chance.choices(paths, k=40), chance.choice(["export", "backup"])]:
            reader = readers.enter_context(socket.create_connection(("127.0.0.1", system.api.http.base_url.port)))
            reader.sendall(f"GET /v1/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        yield


def ask_for_offers(system, chance):
    """Their counts have come through every earlier fault, and must be the itemsets'."""
    yield
    system.await_miners()
    view = chance.choice(VIEWS)
    counts = system.api.itemsets(view=view)
    for offer in system.api.get("recommend", item="p0", limit=3, view=view)["recommendations"]:
        rule = offer["rule"]
        assert (rule["count"], rule["antecedent_count"]) == (counts["p0", offer["item"]], counts["p0",])


def drop_connections(system, chance):
    system.redis.client.client_kill_filter(_type=chance.choice(["pubsub", "normal"]), skipme=True)
    yield
    system.await_miners()


LIGHT_FAULTS = {
    name: contextmanager(fault)
    for name, fault in {
        "a view added, changed and removed": change_a_view,
        "a split by the wrong attribute": split_by_mistake,
        "a view with a flood of rules": flood_of_rules,
        "a view that fails": fail_a_view,
        "a bad definition and a bad event": refuse_nonsense,
        "SIGHUP, with good or bad settings": hang_up,
        "readers that stall and hang up": stall_readers,
        "offers after any fault": ask_for_offers,
        "Redis drops its connections": drop_connections,
        "a reply lost after an append": losing_reply_to(f"{NAME}:log:writer:"),
        "a reply lost after a publication": losing_reply_to(f"{NAME}:updates:"),
    }.items()
}
