"""Settings: a flag wins over its STREAMARM_* variable, which wins over the file."""

import tomllib
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from streamarm.errors import InputError
from streamarm.settings import known_keys, listed
from streamarm.times import SECOND_US, duration_us
from streamarm.views.spec import DEFAULT_VIEW, VIEW_SETTINGS

DEFAULT_ADDRESS = "127.0.0.1:8080"
DEFAULT_CONFIG = Path("streamarm.toml")
_PATHS = ("taxonomy", "catalogue")

Tables = dict[str, dict[str, Any]]


class Config(NamedTuple):
    """`flags` are the file's settings that are no view's. `again` reads it anew."""

    views: Tables
    feeds: Tables
    digests: Tables
    flags: dict[str, Any]
    again: Callable[[], Config]


def no_config() -> Config:
    return Config({}, {}, {}, {}, no_config)


def setting[Command: Callable[..., Any]](flag: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(flag, envvar="STREAMARM_" + flag.removeprefix("--").replace("-", "_").upper(), **attributes)


def together[Command: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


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


def config_option[Command: Callable[..., Any]](*, sets_defaults: bool) -> Callable[[Command], Command]:
    """Only the daemon takes its settings from the file. The other commands look there for feeds."""

    def load(context: click.Context, _parameter: click.Parameter, path: Path | None) -> Config:
        if not sets_defaults:
            return _read(path, None) if path or context.params.get("feed") else no_config()
        flags = {parameter.name or "": parameter for parameter in context.command.params if parameter.name != "config"}
        config = _read(path, flags)
        context.default_map = {
            key: list(map(str, listed(value))) if flags[key].multiple else str(value)
            for key, value in config.flags.items()
        }
        return config

    shown = "./streamarm.toml, if it exists"
    purpose = "Settings, views, feeds and digests." if sets_defaults else "Where feeds are defined."
    return setting(
        "--config",
        type=click.Path(path_type=Path),
        is_eager=sets_defaults,
        callback=load,
        show_default=shown,
        help=purpose,
    )


def _read(path: Path | None, known: Collection[str] | None) -> Config:
    if path is None and not DEFAULT_CONFIG.exists():
        return no_config()._replace(again=partial(_read, None, known))
    path = path or DEFAULT_CONFIG
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"), parse_float=str)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    views, feeds, digests = (_tables(settings.pop(key, {}), key, path) for key in ("views", "feeds", "digests"))
    for table in (settings, *views.values()):
        table |= {key: path.parent / str(table[key]) for key in _PATHS if key in table}
    flags = known_keys(settings | views.get(DEFAULT_VIEW, {}), known, str(path)) if known else {}
    views[DEFAULT_VIEW] = {key: flags.pop(key) for key in VIEW_SETTINGS if key in flags}
    return Config(views, feeds, digests, flags, partial(_read, path, known))


def _tables(value: Any, key: str, path: Path) -> Tables:
    if not isinstance(value, dict) or not all(isinstance(table, dict) for table in value.values()):
        raise InputError(f"{path}: write each of the {key} as a table, [{key}.NAME]")
    return value
