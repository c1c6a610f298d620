"""Where Kafka is, and how to get in."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from streamarm.errors import InputError

_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)
_BROKER = re.compile(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", re.ASCII)
_FORMS = "kafka must be HOST:PORT, several with commas between, or a kafka:// URL with any password percent-encoded"


class _Security(msgspec.Struct, forbid_unknown_fields=True):
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    tls: bool | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


@dataclass(frozen=True)
class Cluster:
    """`options` are the arguments that every aiokafka client takes."""

    brokers: str
    options: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Cluster:
        """`HOST:PORT,...` or `kafka://[user:password@]HOST:PORT,...[?sasl=&tls=&ca_file=&cert_file=&key_file=]`"""
        try:
            url = urlsplit(text if "://" in text else f"kafka://{text}")
            credentials, _, brokers = url.netloc.replace(" ", "").rpartition("@")
            if (
                url.scheme != "kafka"
                or "@" in url.path + url.fragment
                or not all(map(_BROKER.fullmatch, brokers.split(",")))
            ):
                raise ValueError
            security = msgspec.convert(dict(parse_qsl(url.query)), _Security, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"kafka: {error}; the options are {', '.join(_Security.__struct_fields__)}") from error
        except ValueError:
            raise InputError(_FORMS) from None
        # A password goes out in the clear only when that is asked for.
        uses_tls = bool(credentials or security.ca_file or security.cert_file) if security.tls is None else security.tls
        options: dict[str, Any] = {
            "bootstrap_servers": brokers,
            "client_id": "streamarm",
            "security_protocol": ("SASL_" if credentials else "") + ("SSL" if uses_tls else "PLAINTEXT"),
            "ssl_context": _tls(security) if uses_tls else None,
        }
        if credentials:
            user, _, password = map(unquote, credentials.partition(":"))
            options |= {"sasl_mechanism": security.sasl, "sasl_plain_username": user, "sasl_plain_password": password}
        return cls(brokers, options)

    def __str__(self) -> str:
        return self.brokers


def topic_name(text: str) -> str:
    if not _TOPIC.fullmatch(text):
        raise InputError(f"a Kafka topic's name is up to 249 letters, digits, ., _ and -, not {text!r}")
    return text


def topic_of_view(rules_topic: str, view: str) -> str:
    return topic_name(rules_topic if view == "default" else f"{rules_topic}.{view}")


def _tls(security: _Security) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=security.ca_file)
        if security.cert_file:
            context.load_cert_chain(security.cert_file, security.key_file)
    except OSError as error:
        raise InputError(f"kafka: cannot load ca_file, cert_file or key_file: {error}") from error
    return context
