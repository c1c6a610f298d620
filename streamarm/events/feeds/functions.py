"""What a mapping's paths can call, beside JMESPath's own functions."""

import base64
from functools import lru_cache
from typing import Any

import msgspec
from jmespath.functions import Functions, signature

from streamarm.events import limits


@lru_cache(maxsize=256)
def letters(text: str) -> str:
    return "".join(filter(str.isalpha, text[: limits.MAX_TEXT_LENGTH])).lower()


class FeedFunctions(Functions):  # type: ignore[misc]
    @signature({"types": ["string"]})  # type: ignore[untyped-decorator]
    def _func_letters(self, text: str) -> str:
        return letters(text)

    @signature({"types": ["string"]})  # type: ignore[untyped-decorator]
    def _func_json_in_base64(self, text: str) -> Any:
        record = base64.b64decode(text)
        return None if limits.excesses([record]) else msgspec.json.decode(record)
