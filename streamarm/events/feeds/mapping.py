"""A feed's settings: where in its messages each field of an event is."""

import os
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any

import msgspec

from streamarm.errors import InputError

_MONEY = ("amount", "price", "discount", "decimals")


class FeedMapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    each: str = "@"
    reject: dict[str, str] = {}
    keep: str | None = None
    id: str | list[str] | None = None
    line: str | None = None
    version: str | list[str] | None = None
    ts: str | None = None
    void: str | None = None
    undo: str | None = None
    lines: str = "@"
    keep_line: str | None = None
    item: str = "@"
    qty: str | None = None
    amount: str | None = None
    price: str | None = None
    discount: str | None = None
    decimals: str | None = None
    modifiers: str | None = None
    currency: str | None = None
    attrs: dict[str, str] | str = {}
    timezone: str | None = None
    schedule: bool = False
    topics: list[str] = []
    signature_header: str | None = None
    signed_with: str | None = None
    or_token: bool = False
    tie_header: str | None = None
    always_ok: bool = False


@cache
def presets() -> dict[str, dict[str, Any]]:
    return tomllib.loads(resources.files(__package__).joinpath("presets.toml").read_text())


def mapping_of(name: str, configured: Mapping[str, Mapping[str, Any]]) -> FeedMapping:
    """A feed of the file, which starts from its `preset` or the preset of its own name; or just a preset."""
    if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) or (name not in configured and name not in presets()):
        raise InputError(f"there is no feed {name!r}; the feeds are {', '.join(sorted({*configured, *presets()}))}")
    own = {key.replace("-", "_"): value for key, value in configured.get(name, {}).items()}
    preset = own.pop("preset", name if name in presets() else None)
    if preset is not None and str(preset) not in presets():
        raise InputError(f"feed {name}: there is no preset {preset!r}; the presets are {', '.join(presets())}")
    given = presets().get(preset, {})
    # The feed's own money replaces all of the preset's.
    kept = {key: value for key, value in given.items() if key not in _MONEY or own.keys().isdisjoint(_MONEY[:2])}
    try:
        return msgspec.convert(kept | own, FeedMapping)
    except msgspec.ValidationError as error:
        raise InputError(
            f"feed {name}: {error}; the settings are {', '.join(FeedMapping.__struct_fields__)}"
        ) from error


def secret_variable(name: str) -> str:
    return f"STREAMARM_SECRET_{name.upper().replace('-', '_')}"


def secret_of(name: str) -> bytes:
    return os.fsencode(os.environ.get(secret_variable(name), "").strip())
