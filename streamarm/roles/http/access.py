"""Who may call: the holder of a token or, without any, programs on this machine but not other sites' pages."""

import hmac
import ipaddress
import socket
from collections.abc import Mapping
from functools import lru_cache

from aiohttp import web
from yarl import URL

from streamarm.errors import InputError, StreamarmError
from streamarm.tokens import TOKEN_VARIABLES

PROBES = frozenset({"/healthz", "/readyz"})


def bind(listen: str, tokens: Mapping[str, str]) -> socket.socket:
    host, _, port = listen.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"listen must be HOST:PORT, such as 127.0.0.1:8080, not {listen!r}")
    if not tokens and not _is_loopback(host):
        raise InputError(f"listening on {host} lets other machines in, so set STREAMARM_TOKEN first")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, int(port)), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise StreamarmError(f"cannot listen on {listen}: {cause}; choose another address with --listen") from error


def check(request: web.Request, tokens: Mapping[str, str], permission: str) -> None:
    """`tokens` are by the permission that each gives. Any of them has the permission `none`."""
    headers = request.headers
    if tokens:
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        held = {name for name, token in tokens.items() if hmac.compare_digest(_bytes(given.strip()), _bytes(token))}
        wanted = " or ".join(TOKEN_VARIABLES[name] for name in dict.fromkeys((permission, "all")) if name != "none")
        if scheme.lower() != "bearer" or not held:
            raise web.HTTPUnauthorized(
                text=f"send the daemon's {wanted} as a bearer token", headers={"WWW-Authenticate": "Bearer"}
            )
        if permission != "none" and not held & {permission, "all"}:
            raise web.HTTPForbidden(text=f"this token does not allow that; it needs {wanted}")
        return
    # A site can point its own name at 127.0.0.1, but the browser then sends that name.
    host = headers.get("Host", "localhost")
    if not _names_loopback(host):
        raise web.HTTPForbidden(text="without STREAMARM_TOKEN, the daemon answers to localhost alone")
    is_embedded = (
        headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and headers.get("Sec-Fetch-Dest") != "document"
    )
    if is_embedded or headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="pages on other sites may not use this daemon")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


@lru_cache(maxsize=64)
def _names_loopback(authority: str) -> bool:
    try:
        return _is_loopback(URL(f"http://{authority}").host or "")
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
