"""Turn the records of Confluent's Schema Registry into JSON. This needs the extra `registry`."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import UUID

import msgspec
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from streamarm.errors import InputError, Unavailable
from streamarm.kafka import avro, frames, protobuf
from streamarm.threads import in_background

FIRST_WAIT_SECONDS, TIMEOUT_SECONDS = 1, 10
_OPTIONS = {"ca_file": "ssl.ca.location", "cert_file": "ssl.certificate.location", "key_file": "ssl.key.location"}
_FORM = (
    "schema-registry must be an http:// or https:// URL with any password percent-encoded; "
    f"its options are {', '.join(_OPTIONS)}"
)
_as_json = msgspec.json.Encoder(decimal_format="number").encode

# Takes a framed value, and whether it is one of our own events.
_Read = Callable[[bytes, bool], bytes]


class Registry:
    """Schemas are fetched in the background, so that a silent registry holds up only the records that need it."""

    def __init__(self, text: str) -> None:
        """`http[s]://[user:password@]HOST[:PORT][/PATH][?ca_file=&cert_file=&key_file=]`"""
        try:
            url = urlsplit(text)
            credentials, _, host = url.netloc.rpartition("@")
            if (
                url.scheme not in ("http", "https")
                or not url.hostname
                or "@" in url.path + url.fragment
                or url.port == 0
            ):
                raise ValueError
            options = {_OPTIONS[key]: value for key, value in parse_qsl(url.query, strict_parsing=True)}
            self._url = f"{url.scheme}://{host}{url.path}"
            self._settings = options | {"url": self._url, "timeout": TIMEOUT_SECONDS, "max.retries": 0}
            if credentials:
                self._settings["basic.auth.user.info"] = unquote(credentials)
            with SchemaRegistryClient(self._settings):
                pass
        except OSError as error:
            raise InputError(f"schema-registry: cannot load ca_file, cert_file or key_file: {error}") from error
        except KeyError, ValueError:
            raise InputError(_FORM) from None
        self._readers: dict[bytes, _Read] = {}
        self._lookups: dict[bytes, Future[_Read]] = {}
        self._failures: dict[bytes, str] = {}

    def json_of(self, data: bytes, *, is_event: bool) -> bytes:
        """Raise Unavailable if the schema cannot be had, and InputError if the value does not fit it."""
        schema_id = frames.schema_id(data)
        read = self._readers.get(schema_id) or self._looked_up(schema_id)
        try:
            return read(data, is_event)
        except Exception:
            # The libraries raise errors of many kinds, which may quote the value.
            raise InputError(f"the record does not fit its schema, {_name(schema_id)} in the registry") from None

    def _looked_up(self, schema_id: bytes) -> _Read:
        if schema_id not in self._lookups:
            self._lookups[schema_id] = in_background(partial(self._reader, schema_id))
            wait([self._lookups[schema_id]], 0 if schema_id in self._failures else FIRST_WAIT_SECONDS)
        if self._lookups[schema_id].done():
            try:
                self._readers[schema_id] = self._lookups.pop(schema_id).result()
                return self._readers[schema_id]
            except Exception as error:
                self._failures[schema_id] = _cause(error)
        cause = self._failures.setdefault(schema_id, "no answer")
        raise Unavailable(f"schema {_name(schema_id)} cannot be had from the registry at {self._url} ({cause})")

    def _reader(self, schema_id: bytes) -> _Read:
        schema, references = self._fetched(schema_id, None)
        if getattr(schema.rule_set, "encoding_rules", None):
            raise InputError("it has encoding rules, such as encryption, which are not supported")
        if schema.schema_type == "JSON":
            return lambda data, _: data[len(schema_id) :]
        if schema.schema_type == "PROTOBUF":
            schema, references = self._fetched(schema_id, "serialized")
            message_of = protobuf.reader(schema.schema_str, references)
            return lambda data, is_event: _as_json(message_of(data, is_event))
        record_of = avro.reader(schema.schema_str, references)
        return lambda data, _: _as_json(record_of(data[len(schema_id) :]))

    def _fetched(self, schema_id: bytes, form: str | None) -> tuple[Any, dict[str, str]]:
        """With a new client, because a client's cache does not tell the forms of a schema apart."""
        with SchemaRegistryClient(self._settings) as client:
            name = _name(schema_id)
            schema = client.get_schema_by_guid(name, form) if schema_id[0] else client.get_schema(int(name), fmt=form)
            return schema, dict(_references(client, schema, form))


def _references(client: Any, schema: Any, form: str | None) -> Iterator[tuple[str, str]]:
    """Each name and its schema, after those that it needs."""
    for reference in schema.references or ():
        if not protobuf.is_built_in(reference.name):
            referred = client.get_version(reference.subject, reference.version, deleted=True, fmt=form).schema
            yield from _references(client, referred, form)
            yield reference.name, referred.schema_str


def _name(schema_id: bytes) -> str:
    return str(UUID(bytes=schema_id[1:]) if len(schema_id[1:]) == 16 else int.from_bytes(schema_id[1:]))


def _cause(error: Exception) -> str:
    if isinstance(error, SchemaRegistryError):
        advice = {401: "; check the login", 403: "; check the login", 404: "; is it the producers' registry?"}
        return f"it answered {error.http_status_code}{advice.get(error.http_status_code, '')}"
    return str(error)[:200] or type(error).__name__
