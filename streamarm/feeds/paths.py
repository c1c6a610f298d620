"""JMESPath over many documents at once.

The library parses every expression and can evaluate any. Its interpreter costs microseconds for each field, so the
few operators that mappings mostly use are applied here, to whole columns.
"""

from collections.abc import Callable
from typing import Any

import jmespath
from jmespath.exceptions import ArityError, JMESPathError, JMESPathTypeError, UnknownFunctionError
from jmespath.visitor import TreeInterpreter

from streamarm.errors import InputError

Path = Callable[[list[Any]], list[Any]]

_INTERPRETER = TreeInterpreter()


def compiled(expression: str) -> Path:
    try:
        return _path(jmespath.compile(expression).parsed)
    except JMESPathError as error:
        raise InputError(f"{expression!r} is not valid JMESPath: {str(error).splitlines()[0]}") from error


def truths(values: list[Any]) -> list[bool]:
    """In JMESPath, 0 is true."""
    return [bool(value) or type(value) in (int, float) for value in values]


def _path(node: dict[str, Any]) -> Path:
    kind = node["type"]
    if kind == "current":
        return lambda values: values
    if kind == "field":
        name = node["value"]
        return lambda values: [value.get(name) if type(value) is dict else None for value in values]
    if kind == "subexpression":
        steps = list(map(_path, node["children"]))
        return lambda values: _chained(steps, values)
    if kind in ("or_expression", "and_expression"):
        first, second = map(_path, node["children"])
        return lambda values: _short_circuit(first, second, kind == "and_expression", values)
    if kind == "not_expression":
        operand = _path(node["children"][0])
        return lambda values: [not truth for truth in truths(operand(values))]
    if kind == "comparator" and node["value"] in ("eq", "ne") and node["children"][1]["type"] == "literal":
        left, literal, is_equal = _path(node["children"][0]), node["children"][1]["value"], node["value"] == "eq"
        if type(literal) in (str, int):
            return lambda values: [(value == literal and type(value) is not bool) is is_equal for value in left(values)]
    _check_functions(node)
    return lambda values: [_interpreted(node, value) for value in values]


def _chained(steps: list[Path], values: list[Any]) -> list[Any]:
    for step in steps:
        values = step(values)
    return values


def _short_circuit(first: Path, second: Path, goes_on_if: bool, values: list[Any]) -> list[Any]:
    results = first(values)
    if not goes_on_if and all(results):
        return results
    results = list(results)
    open_rows = [row for row, truth in enumerate(truths(results)) if truth is goes_on_if]
    for row, result in zip(open_rows, second([values[row] for row in open_rows]), strict=True):
        results[row] = result
    return results


def _interpreted(node: dict[str, Any], value: Any) -> Any:
    """A type error quotes the document, which may hold a customer's details. So it gives null, like a missing field."""
    try:
        return _INTERPRETER.visit(node, value)
    except (JMESPathTypeError, TypeError, ValueError, OverflowError):
        return None


def _check_functions(node: Any) -> None:
    if not isinstance(node, dict):
        return
    if node["type"] == "function_expression":
        try:
            _INTERPRETER.visit(node, None)
        except (UnknownFunctionError, ArityError):
            raise
        except (JMESPathError, TypeError):
            pass
    for child in node["children"]:
        _check_functions(child)
