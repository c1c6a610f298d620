"""Tell people which rules have clearly come or gone, and stayed so.

The view is looked at several times in the second half of each period. A rule has come if it was well above the
thresholds each time, and has gone if it was never strong. One that hovers at a threshold is neither.
"""

import asyncio
import logging
import math
import time
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
import redis
from xxhash import xxh3_64_intdigest
lazy import apprise

from streamarm.arrays import Int64s
from streamarm.errors import StreamarmError, Unavailable
from streamarm.publish.reader import ViewReader
from streamarm.publish.version import Version, unpack_version
from streamarm.roles.digest_settings import Digest
from streamarm.roles.logs import OutageLog
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.ruleset import Rules
from streamarm.store.keys import Keys
from streamarm.store.packing import pack, unpack
from streamarm.threads import in_background

LOOKS = 5
MAX_FOLLOWED, SHOWN, MAX_TEXT = 5000, 10, 200
# Chats read these as mentions, links or emphasis, and their escapes differ. Full-width forms are text in all of them.
_MARKUP = {ord(sign): ord(sign) + 0xFEE0 for sign in "<>@[]*_`~|\\#"}
_VERBATIM = ("json", "xml", "form", "mailto")

_SWAP = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] or redis.call('EXISTS', KEYS[2]) == 0 then return 0 end
return redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) + 1
"""

log = logging.getLogger(__name__)


class _Told(msgspec.Struct):
    """When the last digest was due, and the rules that the receiver knows of, by their keys."""

    at: float
    rules: dict[int, str]


class _Look(NamedTuple):
    """`clear` has the best first. Each has its text, and the items that it shares with its mirror images."""

    strong: Int64s
    clear: dict[int, tuple[str, frozenset[str], str]]


async def send_digests(
    digest: Digest, url: str, client: redis.asyncio.Redis, keys: Keys, catalogue: Catalogue | None
) -> None:
    """What has been told is stored before it is sent, so no restart repeats it; and is put back if sending fails."""
    reader, key, name = ViewReader(client, keys, digest.view), keys.digests(digest.view), digest.fingerprint(url)
    outages, swap = OutageLog(log, f"the digest {digest.name} waits: %s"), client.register_script(_SWAP)

    async def stored_instead(old: bytes | None, new: _Told) -> bool:
        return bool(await swap([key, keys.view(digest.view)], [name, old or b"", pack(new)]))

    async def look() -> _Look:
        while not ((progress := await reader.progress()).is_current and not progress.predates_erasure):  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        packed = await reader.packed_version()
        return await asyncio.wrap_future(in_background(lambda: _look(unpack_version(packed or b""), digest, catalogue)))

    while True:
        try:
            stored: Any = await client.hget(key, name)
            if stored is None:
                await stored_instead(
                    None, _Told(time.time(), {key: rule[0] for key, rule in (await look()).clear.items()})
                )
                continue
            told, looks = unpack(stored, _Told), []
            await asyncio.sleep(min(told.at - time.time(), 0) + digest.seconds / 2)
            for number in range(LOOKS):
                await asyncio.sleep(digest.seconds / 2 / (LOOKS - 1) if number else 0)
                looks.append(await look())
            known, text = _news(told.rules, looks, url)
            title = f"streamarm: rules of {digest.view} that came and went"
            if await stored_instead(stored, new := _Told(time.time(), known)) and text:
                if not await asyncio.wrap_future(in_background(partial(_notify, url, _as_text(title, url), text))):
                    await stored_instead(pack(new), _Told(new.at, told.rules))
                    raise Unavailable(
                        f"its {url.partition(':')[0]} receiver did not take it; the next one has its news"
                    )
                outages.clear()
        except (redis.RedisError, StreamarmError) as error:
            await outages.pause(error)


def _look(version: Version, digest: Digest, catalogue: Catalogue | None) -> _Look:
    rules, count, confidence = version.result.rules, version.result.min_count, float(version.result.min_confidence)
    rules = digest.query.matches(rules.with_catalogue(catalogue))
    # A count wanders by about its square root.
    is_clear = rules.column("count") >= count + 2 * math.sqrt(count)
    is_clear &= rules.column("confidence") >= confidence + min(0.05, (1 - confidence) / 4)
    clear = rules.take(is_clear).best_first("leverage", MAX_FOLLOWED)
    described = (
        (
            _named(rule)[:MAX_TEXT],
            frozenset((*rule.antecedent, *rule.consequent)),
            f"{rule.count:,} baskets, confidence {rule.confidence:.0%}, lift {rule.lift:.1f}",
        )
        for rule in clear
    )
    return _Look(_keys_of(rules), dict(zip(_keys_of(clear).tolist(), described, strict=True)))


def _news(told: dict[int, str], looks: list[_Look], url: str) -> tuple[dict[int, str], str]:
    """What the receiver will know, and the text that tells it."""
    keys, last = np.array(list(told), np.int64), looks[-1].clear
    is_there = np.any([np.isin(keys, look.strong) for look in looks], axis=0)
    gone = keys[~is_there].tolist()
    known = {key: told[key] for key in keys[is_there].tolist()}
    came = [key for key in last if key not in told and all(key in look.clear for look in looks)]
    came = came[: 2 * MAX_FOLLOWED - len(known)]
    once: dict[frozenset[str], str] = {}
    for text, items, figures in (last[key] for key in came):
        once.setdefault(items, f"{_as_text(text, url)} ({figures})")
    lines: list[str] = []
    for title, total, shown in (
        ("Came", len(came), list(once.values())),
        ("Went", len(gone), [_as_text(told[key], url) for key in gone]),
    ):
        if total:
            lines += (
                f"{title}: {total:,} rule{'s' * (total != 1)}",
                *(f"\N{BULLET} {line}" for line in shown[:SHOWN]),
                "",
            )
    return known | {key: last[key][0] for key in came}, "\n".join(lines).strip()


def _keys_of(rules: Rules) -> Int64s:
    """The same for a rule in every version and process."""
    names = zip(rules.sets.texts, rules.sets.kinds, strict=True)
    hashes = np.array([*(xxh3_64_intdigest(f"{kind} {text}".encode()) for text, kind in names), 0], np.uint64)
    left, right = (hashes[rules.sets.paths(side)].sum(axis=1) for side in rules.nodes[1:])
    return np.asarray(left * np.uint64(3) + right).view(np.int64)


def _named(rule: Any) -> str:
    sides = (getattr(rule, f"{side}_names", getattr(rule, side)) for side in ("antecedent", "consequent"))
    return " \N{RIGHTWARDS ARROW} ".join(map(", ".join, sides))


def _as_text(text: str, url: str) -> str:
    text = "".join(sign if sign.isprintable() else " " for sign in text)
    is_verbatim = url.startswith(_VERBATIM) and "format=markdown" not in url.lower()
    return text if is_verbatim else text.translate(_MARKUP).replace("://", "\N{FULLWIDTH COLON}//")


def _notify(url: str, title: str, body: str) -> bool:
    return bool(apprise.Apprise(url).notify(body, title, body_format=apprise.NotifyFormat.TEXT))
