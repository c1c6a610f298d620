"""JMESPath over many documents at once.

The library parses every expression and can evaluate any. Its interpreter costs microseconds for each field, so the
few operators that mappings mostly use are applied here, to whole columns.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, chain, compress, pairwise, repeat
from typing import Any

import jmespath
from jmespath.exceptions import ArityError, JMESPathError, JMESPathTypeError, UnknownFunctionError
from jmespath.visitor import TreeInterpreter

from streamarm.errors import InputError
from streamarm.events.feeds.functions import FeedFunctions, letters

Path = Callable[[list[Any]], list[Any]]

_INTERPRETER = TreeInterpreter(jmespath.Options(custom_functions=FeedFunctions()))
_NUMBERS = (int, float)
_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def compiled(expression: str) -> Path:
    try:
        return _path(jmespath.compile(expression).parsed)
    except (JMESPathError, ValueError) as error:
        raise InputError(f"{expression!r} is not valid JMESPath: {str(error).splitlines()[0]}") from error


def truths(values: list[Any]) -> list[bool]:
    """In JMESPath, 0 is true."""
    if set(map(type, values)).isdisjoint(_NUMBERS):
        return list(map(bool, values))
    return [bool(value) or type(value) in _NUMBERS for value in values]


def _path(node: dict[str, Any]) -> Path:
    kind = node["type"]
    if kind in ("current", "identity"):
        return lambda values: values
    if kind == "field":
        return partial(_field, node["value"])
    if kind in ("subexpression", "pipe"):
        steps = list(map(_path, node["children"]))
        return lambda values: _chained(steps, values)
    if kind in ("or_expression", "and_expression"):
        first, second = map(_path, node["children"])
        return lambda values: _short_circuit(first, second, kind == "and_expression", values)
    if kind == "not_expression":
        operand = _path(node["children"][0])
        return lambda values: list(map(operator.not_, truths(operand(values))))
    if kind == "function_expression" and node["value"] == "not_null" and node["children"]:
        choices = list(map(_path, node["children"]))
        return lambda values: reduce(_first_not_null, (choice(values) for choice in choices))
    if kind == "function_expression" and node["value"] == "letters" and len(node["children"]) == 1:
        texts = _path(node["children"][0])
        return lambda values: [letters(text) if type(text) is str else None for text in texts(values)]
    if kind == "literal":
        return lambda values: [node["value"]] * len(values)
    if kind == "flatten":
        nested = _path(node["children"][0])
        return lambda values: list(map(_flattened, nested(values)))
    if kind in ("projection", "filter_projection"):
        lists, step, *condition = map(_path, node["children"])
        return lambda values: _projected(lists(values), step, *condition)
    if kind == "comparator" and node["children"][1]["type"] == "literal":
        left, sign, literal = _path(node["children"][0]), node["value"], node["children"][1]["value"]
        if sign in _ORDERINGS and type(literal) in _NUMBERS:
            holds = _ORDERINGS[sign]
            return lambda values: [holds(value, literal) if type(value) in _NUMBERS else None for value in left(values)]
        if sign not in _ORDERINGS and type(literal) in (str, int, type(None)):
            is_equal = sign == "eq"
            return lambda values: [(value == literal and type(value) is not bool) is is_equal for value in left(values)]
    _check_functions(node)
    return lambda values: [_interpreted(node, value) for value in values]


def _field(name: str, values: list[Any]) -> list[Any]:
    try:
        return list(map(dict.get, values, repeat(name)))
    except TypeError:
        return [value.get(name) if type(value) is dict else None for value in values]


def _first_not_null(values: list[Any], others: list[Any]) -> list[Any]:
    return [other if value is None else value for value, other in zip(values, others, strict=True)]


def _flattened(value: Any) -> list[Any] | None:
    if type(value) is not list:
        return None
    if len(value) == 1 and type(value[0]) is list:
        return value[0]
    return list(chain.from_iterable(each if type(each) is list else [each] for each in value))


def _projected(values: list[Any], step: Path, condition: Path | None = None) -> list[Any]:
    lists = [value if type(value) is list else () for value in values]
    elements = list(chain.from_iterable(lists))
    results = step(elements)
    if condition:
        results = [result if met else None for result, met in zip(results, truths(condition(elements)), strict=True)]
    pieces = [results[start:end] for start, end in pairwise(accumulate(map(len, lists), initial=0))]
    if None in results:
        pieces = [[result for result in piece if result is not None] for piece in pieces]
    return [piece if type(value) is list else None for piece, value in zip(pieces, values, strict=True)]


def _chained(steps: list[Path], values: list[Any]) -> list[Any]:
    for step in steps:
        values = step(values)
    return values


def _short_circuit(first: Path, second: Path, goes_on_if: bool, values: list[Any]) -> list[Any]:
    results = first(values)
    if all(results):
        return second(values) if goes_on_if else results
    if results.count(None) == len(results):
        return results if goes_on_if else second(values)
    is_open = truths(results) if goes_on_if else list(map(operator.not_, truths(results)))
    others = second(list(compress(values, is_open)))
    following = iter(others).__next__
    return [following() if goes_on else result for result, goes_on in zip(results, is_open, strict=True)]


def _interpreted(node: dict[str, Any], value: Any) -> Any:
    """A type error quotes the document, which may hold a customer's details. So it gives null, like a missing field."""
    try:
        return _INTERPRETER.visit(node, value)
    except JMESPathTypeError, TypeError, ValueError, OverflowError:
        return None


def _check_functions(node: Any) -> None:
    if not isinstance(node, dict):
        return
    if node["type"] == "function_expression":
        try:
            _INTERPRETER.visit(node, None)
        except UnknownFunctionError, ArityError:
            raise
        except JMESPathError, TypeError, ValueError:
            pass
    for child in node["children"]:
        _check_functions(child)
