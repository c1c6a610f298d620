"""A setting is declared once, with its default, its parser and its help. Here are the parsers of plain values."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field
from decimal import Decimal
from fractions import Fraction
from typing import Any

from streamarm.errors import InputError

Share = str | float | Fraction | Decimal
MAX_COUNT = 2**31 - 1


def declare(default: Any, parse: Callable[[str, Any], Any], metavar: str | None, purpose: str) -> Any:
    """A dataclass field. `parse` takes the setting's name, and its value from a flag, TOML, JSON or Python."""
    return field(default_factory=lambda: default, metadata={"parse": parse, "metavar": metavar, "help": purpose})


def share(name: str, value: Share) -> Fraction:
    # A float is read as the decimal that it prints as, so that 0.07 is seven hundredths.
    written = str(value).strip()
    try:
        if len(written.lower().partition("e")[2]) > 4:
            raise ValueError
        parsed = Fraction(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError, ZeroDivisionError:
        parsed = None
    if parsed is None or not 0 <= parsed <= 1:
        raise InputError(f"{name} must be a share from 0 to 1, such as 0.01 or 1%, not {written!r}")
    return _as_meant(parsed)


def _as_meant(written: Fraction) -> Fraction:
    """The digits of a float also admit the fraction that it was rounded from, such as 2/11."""
    for largest in (10**7, MAX_COUNT):
        if float(simple := written.limit_denominator(largest)) == float(written):
            return min(simple, written) if Fraction(repr(float(written))) == written else written
    return written


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not None, with Python's values for NumPy's."""
    return {key: _plain(value) for key, value in options.items() if value is not None}


def _plain(value: Any) -> Any:
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    if not (hasattr(value, "dtype") and hasattr(value, "tolist")):
        return value
    return float(str(value)) if isinstance(plain := value.tolist(), float) else plain


def whole(name: str, value: int, largest: int = MAX_COUNT) -> int:
    if not str(value).removesuffix(".0").isdecimal() or not 1 <= float(value) <= largest:
        raise InputError(f"{name} must be a whole number from 1 to {largest:,}, not {value!r}")
    return int(float(value))


def listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | tuple | set | frozenset) else [value]


def text(name: str, value: Any) -> str:
    if isinstance(value, list | dict | bool):
        raise InputError(f"{name} takes one name, not {value!r}")
    return str(value)


def texts(name: str, value: Any) -> tuple[str, ...]:
    return tuple(sorted(text(name, each) for each in listed(value)))


def switch(name: str, value: Any) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return str(value).lower() == "true"


def pairs(name: str, value: Any, split: Callable[[str, str], Sequence[str]] = str.partition) -> list[tuple[str, Any]]:
    """From a map, or from `key=value` texts."""
    if isinstance(value, Mapping):
        return [(str(key), each) for key, each in value.items()]
    found = []
    for written in map(str, listed(value)):
        key, sign, rest = split(written, "=")
        if not (key and sign):
            raise InputError(f"{name} takes NAME=VALUE, not {written!r}")
        found.append((key.strip(), rest.strip()))
    return found


def known_keys(table: dict[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
    """Keys may be spelled like flags or like variables."""
    table = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if unknown := sorted(table.keys() - set(known)):
        raise InputError(f"{where}: unknown setting {unknown[0]!r}; the settings are {', '.join(sorted(known))}")
    return table
