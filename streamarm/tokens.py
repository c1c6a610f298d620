"""The tokens, by what each allows. They come from variables and never from flags, which other users could read."""

import os
from typing import Literal

from streamarm.errors import InputError

Permission = Literal["none", "read", "ingest", "all"]
TOKEN_VARIABLES = {"all": "STREAMARM_TOKEN", "read": "STREAMARM_READ_TOKEN", "ingest": "STREAMARM_INGEST_TOKEN"}


def tokens_of_environment() -> dict[str, str]:
    tokens = {name: os.environ.get(variable, "").strip() for name, variable in TOKEN_VARIABLES.items()}
    for name, token in tokens.items():
        if not (token.isascii() and token.isprintable()):
            raise InputError(f"{TOKEN_VARIABLES[name]} must be printable ASCII")
    return {name: token for name, token in tokens.items() if token}


def token_for(permission: Permission) -> str | None:
    """One that allows it; or else any, so that the daemon can say what is missing."""
    tokens = tokens_of_environment()
    return tokens.get("all") or tokens.get(permission) or next(iter(tokens.values()), None)
