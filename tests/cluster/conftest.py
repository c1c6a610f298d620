import asyncio
import json
import threading
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import pytest
import trustme

import streamarm
from streamarm.threads import in_background
from tests.support import oracle
from tests.support.kafka import Kafka, require_kafka
from tests.support.servers import eventually, free_port

PASSWORD = "k@fka/s3cret"
_names = count()


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """An authority, and a certificate for loopback that servers and clients both use."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    leaf = authority.issue_cert("127.0.0.1")
    blobs = {
        "ca": authority.cert_pem.bytes(),
        "cert": leaf.cert_chain_pems[0].bytes(),
        "key": _pkcs8(leaf.private_key_pem.bytes()),
    }
    for name, blob in (blobs | {"both": blobs["key"] + blobs["cert"]}).items():
        (folder / name).write_bytes(blob)
    return SimpleNamespace(**{path.name: path for path in folder.iterdir()})


def _pkcs8(pem):
    """The only form of key that Kafka reads."""
    from cryptography.hazmat.primitives import serialization as forms

    key = forms.load_pem_private_key(pem, None)
    return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, certificates):
    require_kafka()
    listeners = {"SASL_SSL": free_port(), "SSL": free_port()}
    modules = "org.apache.kafka.common.security"
    settings = {
        "log.cleaner.backoff.ms": 200,
        "auto.create.topics.enable": "false",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates.both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_till="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
    }
    with Kafka(tmp_path_factory.mktemp("kafka"), settings, listeners) as broker:
        broker.sasl_address, broker.tls_address = (f"127.0.0.1:{port}" for port in listeners.values())
        yield broker


@pytest.fixture
def name():
    """For a test's topic, prefix or product."""
    return f"name{next(_names)}"


@pytest.fixture
def start_on_kafka(kafka, start_daemon, name):
    """Reads the topic `name`, and publishes to `name.rules`."""

    def start(*flags, address=kafka.address, **options):
        return start_daemon("--kafka", address, "--topic", name, "--prefix", name, *flags, **options)

    return start


def as_records(baskets):
    return [json.dumps({"items": items}).encode() for items in baskets]


def reach(daemon, position):
    """`wait=true` does not cover what is still in Kafka."""
    return eventually(lambda: (status := daemon.get("status"))["position"] >= position and status)


@pytest.fixture
def follow(running):
    """Subscribes on a thread, and returns the growing list of its updates."""
    return lambda url, **options: running(following(url, **options))


@contextmanager
def following(url, **options):
    updates, is_done = [], threading.Event()

    async def collect():
        async for update in streamarm.subscribe(url, **options):
            updates.append(update)

    async def until_done():
        task = asyncio.create_task(collect())
        await asyncio.wait([task, asyncio.create_task(asyncio.to_thread(is_done.wait))], return_when="FIRST_COMPLETED")
        if task.done():
            task.result()

    finished = in_background(lambda: asyncio.run(until_done()))
    try:
        yield updates
    finally:
        is_done.set()
        finished.result(60)


def assert_in_step(updates, daemon, **query):
    """The subscriber reaches the daemon's rules, and its lists have led there from nothing."""
    answer, rules = daemon.get("rules", limit=0, **query), {}
    eventually(lambda: updates and updates[-1].header["id"] == answer["id"])
    for update in updates:
        for key in oracle.as_rules(update.removed):
            del rules[key]
        assert not rules.keys() & oracle.as_rules(update.added)
        rules |= oracle.as_rules(update.added) | oracle.as_rules(update.changed)
    assert rules == oracle.as_rules(updates[-1].rules) == oracle.as_rules(answer["rules"])
    assert rules


def assert_no_gap(updates):
    assert [update.version - updates[0].version for update in updates] == list(range(len(updates)))
