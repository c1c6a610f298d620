"""POST /v1/events and /v1/feeds/{name}."""

import base64
import hmac
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, NamedTuple, NotRequired, Protocol, TypedDict

import msgspec
from aiohttp import web

from streamarm.errors import InputError
from streamarm.events import bulk, decoding
from streamarm.events.decoding import Batch, Rejection
from streamarm.events.feeds.feed import Feed
from streamarm.events.feeds.mapping import secret_of, secret_variable
from streamarm.events.limits import MAX_BODY_BYTES
from streamarm.roles.http import access
from streamarm.roles.http.openapi import MAX_KEY_LENGTH
from streamarm.roles.http.responses import body_of, json_response
from streamarm.roles.ingest.commit import Delivery, GroupCommit
from streamarm.roles.tasks import compute
from streamarm.times import now_us
from streamarm.views.spec import DEFAULT_VIEW

BYTES_ON_THE_LOOP = 100_000

_NDJSON = ("application/x-ndjson", "application/ndjson", "application/jsonl")
# Anything else is read as JSON, because `curl -d` labels its body as a form.
_DECODERS = {
    **dict.fromkeys(_NDJSON, bulk.from_ndjson),
    **dict.fromkeys(("application/msgpack", "application/x-msgpack", "application/vnd.msgpack"), bulk.from_msgpack),
}


class Rejected(TypedDict):
    index: int
    error: str


class Receipt(TypedDict):
    accepted: int
    rejected: list[Rejected]
    skipped: NotRequired[int]
    scheduled: NotRequired[int]
    outcomes: NotRequired[dict[str, int] | None]


class Posting(msgspec.Struct, frozen=True):
    """Other parameters are let through, since a webhook's address may have its own."""

    wait: bool = False
    view: str = DEFAULT_VIEW


class OutcomeSource(Protocol):
    async def outcomes(self, start: int, stop: int) -> dict[str, int] | None: ...


class Ingest(NamedTuple):
    commit: GroupCommit
    view_named: Callable[[str], Awaitable[OutcomeSource]]
    tokens: Mapping[str, str]


Answer = Annotated[web.Response, Receipt]


async def post_events(ingest: Ingest, request: web.Request, query: Posting) -> Answer:
    """Log events."""
    decode = _DECODERS.get(_media_type(request), bulk.from_json)
    body = await body_of(request)
    return _too_large() if body is None else await _deliver(ingest, request, query, body, decode, None)


async def post_feed(ingest: Ingest, feeds: Mapping[str, Feed], request: web.Request, query: Posting) -> Answer:
    """Log another system's messages."""
    feed = feeds[request.path.rpartition("/")[2]]
    if (body := await body_of(request)) is None:
        return _too_large()
    if header := feed.mapping.signature_header:
        await _check_sender(request, body, feed, header, ingest.tokens)

    def decode(body: bytes, arrival_us: int) -> Batch:
        records = decoding.lines_of(body) if _media_type(request) in _NDJSON else [body]
        sent_at = request.headers.get(feed.mapping.tie_header or "")
        return feed.decode(records, arrival_us, is_one_body=True, sent_at=sent_at)

    return await _deliver(ingest, request, query, body, decode, feed)


async def allow_webhook(request: web.Request) -> Annotated[web.Response, "text/plain"]:
    """The handshake with which a CloudEvents sender asks whether it may post. Its posts still need the token."""
    headers = {"Allow": "OPTIONS, POST"}
    if origin := request.headers.get("WebHook-Request-Origin"):
        headers |= {"WebHook-Allowed-Origin": origin if origin.isascii() else "*", "WebHook-Allowed-Rate": "*"}
    return web.Response(headers=headers)


async def _check_sender(request: web.Request, body: bytes, feed: Feed, header: str, tokens: Mapping[str, str]) -> None:
    secret, given = secret_of(feed.name), request.headers.get(header, "").encode(errors="surrogateescape")
    has_token = bool(tokens and "Authorization" in request.headers)
    if feed.mapping.or_token and (has_token or not (secret or (tokens and given))):
        access.check(request, tokens, "ingest")
        return
    if not secret:
        raise web.HTTPForbidden(text=f"this feed checks signatures, so the daemon needs {secret_variable(feed.name)}")
    signed = await compute(lambda: feed.signed_part(body), is_heavy=len(body) > BYTES_ON_THE_LOOP)
    if not hmac.compare_digest(given, base64.b64encode(hmac.digest(secret, signed, "sha256"))):
        raise web.HTTPUnauthorized(text=f"{header} is not this body's signature")


def _media_type(request: web.Request) -> str:
    return request.headers.get("Content-Type", "").partition(";")[0].strip().lower()


def _too_large() -> web.Response:
    """The rest of the body stays unread, so the connection cannot be used again."""
    response = json_response({"error": f"a body may have {MAX_BODY_BYTES >> 20} MB, after decompression"}, 413)
    response.force_close()
    return response


async def _deliver(
    ingest: Ingest,
    request: web.Request,
    query: Posting,
    body: bytes,
    decode: Callable[[bytes, int], Batch],
    feed: Feed | None,
) -> web.Response:
    key, arrival_us = request.headers.get("Idempotency-Key"), now_us()
    if key and not (len(key) <= MAX_KEY_LENGTH and key.isascii()):
        raise InputError(f"Idempotency-Key must be at most {MAX_KEY_LENGTH} ASCII characters")

    def decoded() -> Batch:
        try:
            batch = decode(body, arrival_us)
        except InputError as error:
            return Batch(rejections=[Rejection(0, str(error), b"" if feed else body)])
        if key:
            batch.name_anonymous(key)
        return batch

    batch = await compute(decoded, is_heavy=True) if len(body) > BYTES_ON_THE_LOOP else decoded()
    view = await ingest.view_named(query.view.partition("/")[0]) if query.wait else None
    position = await ingest.commit.submit(Delivery("http", batch, arrival_us, feed.name if feed else ""))
    answer: Receipt = {
        "accepted": len(batch.events),
        "rejected": [{"index": rejection.number, "error": rejection.error} for rejection in batch.rejections],
    }
    if feed:
        answer["skipped"], answer["scheduled"] = batch.skipped, len(batch.scheduled)
    if view:
        answer["outcomes"] = await view.outcomes(position, position + len(batch.events))
    if batch.rejections and not (batch.events or batch.scheduled or (feed and feed.mapping.always_ok)):
        return json_response({"error": batch.rejections[0].error, **answer}, status=400)
    return json_response(answer)
