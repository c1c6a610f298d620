"""Settings: a flag wins over its STREAMARM_* variable, which wins over the file."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from streamarm.errors import InputError
from streamarm.stream.span import SECOND_US, duration_us

DEFAULT_ADDRESS = "127.0.0.1:8080"
DEFAULT_CONFIG = Path("streamarm.toml")

Command = TypeVar("Command", bound=Callable[..., Any])


def setting(flag: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(flag, envvar="STREAMARM_" + flag.removeprefix("--").replace("-", "_").upper(), **attributes)


def token() -> str | None:
    """Never a flag, which other users of the machine could read."""
    value = os.environ.get("STREAMARM_TOKEN", "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError("STREAMARM_TOKEN must be printable ASCII")
    return value or None


class Interval(click.ParamType):
    """Seconds, or None for `off`."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float | None:
        text = str(value).strip()
        if text.lower() in ("off", "0"):
            return None
        if not (microseconds := duration_us(text)):
            self.fail(f"{text!r} is neither a duration, such as 100ms, 30s or 10m, nor off", param, ctx)
        return microseconds / SECOND_US


def load_config(context: click.Context, _parameter: click.Parameter, path: Path | None) -> dict[str, dict[str, Any]]:
    """Make the file's settings the defaults of the flags, and return its further views."""
    if path is None and not DEFAULT_CONFIG.exists():
        return {}
    path = path or DEFAULT_CONFIG
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"), parse_float=str)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    views = settings.pop("views", {})
    if not isinstance(views, dict) or not all(isinstance(view, dict) for view in views.values()):
        raise InputError(f"{path}: write each view as a table, [views.NAME]")
    known = {parameter.name or "" for parameter in context.command.params} - {"config"}
    defaults = known_keys(settings | views.pop("default", {}), known, str(path))
    context.default_map = {key: value if key == "role" else str(value) for key, value in defaults.items()}
    if isinstance(role := defaults.get("role"), str):
        context.default_map["role"] = [role]
    return views


def known_keys(table: dict[str, Any], known: set[str], where: str) -> dict[str, Any]:
    """Keys may be spelled like flags or like variables."""
    table = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if unknown := sorted(table.keys() - known):
        raise InputError(f"{where}: unknown setting {unknown[0]!r}; the settings are {', '.join(sorted(known))}")
    return table
