"""POST /v1/events."""

from aiohttp import web

from streamarm.errors import InputError
from streamarm.formats import events
from streamarm.formats.events import MAX_BODY_BYTES, Batch, Rejection, now_us
from streamarm.services.http.responses import json_response
from streamarm.services.ingest import Delivery, GroupCommit, compute

BYTES_ON_THE_LOOP = 100_000
MAX_KEY_LENGTH = 255

# Anything else is read as JSON, because `curl -d` labels its body as a form.
_DECODERS = {
    "application/x-ndjson": events.from_ndjson,
    "application/ndjson": events.from_ndjson,
    "application/jsonl": events.from_ndjson,
    "application/msgpack": events.from_msgpack,
    "application/x-msgpack": events.from_msgpack,
    "application/vnd.msgpack": events.from_msgpack,
}


async def post_events(commit: GroupCommit, request: web.Request) -> web.Response:
    key = request.headers.get("Idempotency-Key")
    if key and not (len(key) <= MAX_KEY_LENGTH and key.isascii()):
        raise InputError(f"Idempotency-Key must be at most {MAX_KEY_LENGTH} ASCII characters")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
    body, arrival_us = await request.read(), now_us()

    def decode() -> Batch:
        try:
            batch = _DECODERS.get(request.content_type, events.from_json)(body, arrival_us)
        except InputError as error:
            return Batch(rejections=[Rejection(0, str(error), body)])
        if key:
            batch.name_anonymous(key)
        return batch

    batch = await compute(decode, is_heavy=len(body) > BYTES_ON_THE_LOOP)
    if batch.events or batch.rejections:
        await commit.submit(Delivery("http", batch, arrival_us))
    answer = {
        "accepted": len(batch.events),
        "rejected": [{"index": rejection.number, "error": rejection.error} for rejection in batch.rejections],
    }
    if batch.rejections and not batch.events:
        return json_response({"error": batch.rejections[0].error, **answer}, status=400)
    return json_response(answer)
