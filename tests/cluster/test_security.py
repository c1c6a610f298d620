from urllib.parse import quote

import pytest

from tests.cluster.conftest import PASSWORD, as_records, assert_in_step, reach
from tests.support import data
from tests.support.data import program
from tests.support.servers import Process, cli, error_of, eventually, free_port

QUOTED = quote(PASSWORD, safe="")


def assert_no_secret(daemon):
    shown = [daemon.http.get(path).text for path in ("/v1/status", "/metrics", "/readyz")]
    daemon.stop()
    assert "s3cret" not in "".join([*shown, daemon.log])


@pytest.mark.kafka
@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-512", "certificate"])
def test_kafka_with_tls_and_a_login(kafka, certificates, start_on_kafka, follow, name, login):
    url = f"kafka://till:{QUOTED}@{kafka.sasl_address}?ca_file={certificates.ca}&sasl={login}"
    if login == "certificate":
        files = f"ca_file={certificates.ca}&cert_file={certificates.cert}&key_file={certificates.key}"
        url = f"kafka://{kafka.tls_address}?{files}"
    if login.startswith("SCRAM"):
        kafka.tool("configs", "--alter", "--user", "till", "--add-config", f"{login}=[password={PASSWORD}]")
    kafka.produce(kafka.create(name), as_records(baskets := data.shop(200)))
    daemon = start_on_kafka(address=url)
    reach(daemon, 200)
    daemon.assert_exact(baskets)
    eventually(lambda: f"{name}.rules" in kafka.admin(lambda admin: admin.list_topics()))
    assert_in_step(follow(url, prefix=name), daemon)
    assert_no_secret(daemon)


@pytest.mark.kafka
@pytest.mark.parametrize("url", ["till:wrong-s3cret@{}?ca_file={}", f"till:{QUOTED}@{{}}"])
def test_a_wrong_password_or_an_unknown_authority_is_one_line(kafka, certificates, tmp_path, url):
    url = "kafka://" + url.format(kafka.sasl_address, certificates.ca)
    message = error_of(cli("run", "--listen", "127.0.0.1:0", "--kafka", url, cwd=tmp_path))
    assert f"cannot use Kafka at {kafka.sasl_address}" in message
    assert "s3cret" not in message


def test_redis_with_tls_and_a_password(certificates, start_redis, start_daemon, follow):
    port = free_port()
    files = "--tls-cert-file", certificates.cert, "--tls-key-file", certificates.key
    server = start_redis("--tls-port", port, *files, "--tls-auth-clients", "no", "--requirepass", PASSWORD)
    url = f"rediss://:{QUOTED}@127.0.0.1:{port}?ssl_ca_certs={certificates.ca}"
    daemon = start_daemon("--log-format", "json", env={"STREAMARM_REDIS": url, "STREAMARM_TOKEN": "t0ken-s3cret"})
    daemon.post(baskets := data.shop(200))
    assert_in_step(follow(url), daemon)
    server.kill()
    assert daemon.http.get("/readyz").status_code == 503
    server.start()
    daemon.assert_exact(baskets)
    assert_no_secret(daemon)
    for wrong, cause in ((url.partition("?")[0], "certificate"), (url.replace("s3cret", "s3cret2"), "password")):
        message = error_of(cli("run", "--listen", "127.0.0.1:0", env={"STREAMARM_REDIS": wrong}))
        assert cause in message
        assert "s3cret" not in message


def test_sentinel_with_tls(certificates, start_redis, start_daemon, running, tmp_path):
    port, sentinel_port = free_port(), free_port()
    tls = ["--tls-cert-file", certificates.cert, "--tls-key-file", certificates.key]
    tls += ["--tls-ca-cert-file", certificates.ca, "--tls-replication", "yes"]
    start_redis("--tls-port", port, *tls)
    (tmp_path / "sentinel.conf").write_text(f"bind 127.0.0.1\nport 0\nsentinel monitor shop 127.0.0.1 {port} 1\n")
    command = [program("redis-server"), "sentinel.conf", "--sentinel", "--tls-port", sentinel_port, *tls]
    sentinel = running(Process(command, tmp_path))
    eventually(lambda: "+monitor" in sentinel.log)
    files = f"ssl_ca_certs={certificates.ca}&ssl_certfile={certificates.cert}&ssl_keyfile={certificates.key}"
    daemon = start_daemon("--redis", f"rediss+sentinel://127.0.0.1:{sentinel_port}/shop/2?{files}")
    daemon.post(baskets := data.shop(100))
    daemon.assert_exact(baskets)
