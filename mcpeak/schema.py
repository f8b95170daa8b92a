"""JSON Schema validation, and the words for what it finds."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice
from typing import Any, NamedTuple
lazy from decimal import Decimal

lazy import jsonschema_rs
lazy from jsonschema_rs import ValidationError

from mcpeak.problems import Problem, preview
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsonpath import JsonPath

MAX_VIOLATIONS = 50
MAX_REFERENCES = 20_000
MAX_BACKREFERENCES = 30
_BACKREFERENCE = r"\\\\(?:[1-9]|k<)"
_MAX_PARTS_SEARCHED = 50_000

_KINDS = ("type", "const", "enum")
_EXPECTATIONS = {
    "const": "{}",
    "enum": "one of {}",
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "a length of at least {}",
    "maxLength": "a length of at most {}",
    "pattern": "a match for {}",
    "format": "the format {}",
    "minItems": "at least {} item(s)",
    "maxItems": "at most {} item(s)",
    "additionalItems": "at most {} item(s)",
    "uniqueItems": "items that all differ",
    "contains": "an item that fits `contains`",
    "minProperties": "at least {} field(s)",
    "maxProperties": "at most {} field(s)",
    "not": "a value that does not fit {}",
    "falseSchema": "no value",
}


class Violation(NamedTuple):
    path: JsonPath
    keyword: str
    expected: str
    actual: str

    @property
    def message(self) -> str:
        return f"expected {self.expected}, got {self.actual}"

    def __str__(self) -> str:
        return str(Problem(self.path, self.message))


class InvalidSchema(ValueError):
    """`path` leads to the fault inside the schema."""

    def __init__(self, path: JsonPath, message: str) -> None:
        super().__init__(str(Problem(path, message)))
        self.path = path
        self.message = message


class Schema:
    """A compiled schema: 2020-12 unless it says otherwise, formats checked, nothing fetched."""

    def __init__(self, schema: Any, keywords: dict[str, Any] | None = None) -> None:
        if not isinstance(schema, (dict, bool)):
            raise InvalidSchema((), f"expected a schema object, got {preview(schema)}")
        self._text = json.dumps(schema)
        _refuse_slow_to_compile(self._text)
        build = partial(
            jsonschema_rs.validator_for, offline=True, validate_formats=True, keywords=keywords
        )
        try:
            self._validator = _on_plain(build, schema)
        except jsonschema_rs.ValidationError as error:
            fault = next(_explain([error]))
            unresolved = fault.keyword == "$ref"
            raise InvalidSchema(
                fault.path, error.message if unresolved else fault.message
            ) from None
        except ValueError as error:
            raise InvalidSchema((), str(error)) from None

    def is_valid(self, value: Any) -> bool:
        return _on_plain(self._validator.is_valid, value)

    def violations(self, value: Any) -> list[Violation]:
        if self.is_valid(value):
            return []
        text = json.dumps(value)
        if _is_too_tangled(self._text, value, text):
            return [Violation((), "$ref", "a value that fits the schema", preview(value))]
        return _first_violations(_on_plain(self._search_for(text), value))

    def _search_for(self, text: str) -> Callable[[Any], Iterable[ValidationError]]:
        """`iter_errors` finds every error before it gives one, so a huge value gets its first."""
        is_huge = text.count(",") > _MAX_PARTS_SEARCHED
        return self._first_error if is_huge else self._validator.iter_errors

    def _first_error(self, value: Any) -> list[ValidationError]:
        try:
            self._validator.validate(value)
        except ValidationError as error:
            return [error]
        return []


def subschema_checks(schema: Any) -> Callable[[str, Any], bool]:
    """A test of a value against the part of a schema at a pointer such as `#/$defs/a`."""
    found = jsonschema_rs.validator_map_for(_plain(schema), offline=True, validate_formats=True)
    return lambda pointer, value: pointer not in found or _on_plain(found[pointer].is_valid, value)


def _refuse_slow_to_compile(source: str) -> None:
    """Chained references take quadratic time, and backreferences to each other exponential."""
    if source.count('"$ref"') > MAX_REFERENCES:
        raise InvalidSchema((), f"it has more than {MAX_REFERENCES:,} references")
    strings = re.findall(r'"(?:[^"\\]|\\.)*+"', source) if "\\\\" in source else ()
    if any(len(re.findall(_BACKREFERENCE, text)) > MAX_BACKREFERENCES for text in strings):
        raise InvalidSchema((), f"a pattern has more than {MAX_BACKREFERENCES} backreferences")


def _is_too_tangled(source: str, value: Any, text: str) -> bool:
    """Explaining tries each alternative at each level, which recursion can make exponential.

    The validator cannot be interrupted, so rehearse with references that lapse after a budget.
    """
    if text.count("{") + text.count("[") < 5:
        return False
    if '"$ref"' not in source or ('"anyOf"' not in source and '"oneOf"' not in source):
        return False
    budget, steps = 5000 + 2 * len(text), count()

    class WithinBudget:
        def __init__(self, *_: object) -> None: ...

        def validate(self, _: object) -> None:
            if next(steps) > budget:
                raise ValueError

    def lapsing(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(node.get("$ref"), str) and isinstance(node.get("allOf", []), list):
            guarded = {"if": {"withinBudget": True}, "then": {"$ref": node.pop("$ref")}}
            node["allOf"] = [*node.get("allOf", []), guarded]
        return node

    rehearsal = Schema(json.loads(source, object_hook=lapsing), {"withinBudget": WithinBudget})
    _on_plain(rehearsal._search_for(text), value)
    return next(steps) > budget


def _on_plain[T](check: Callable[[Any], T], value: Any) -> T:
    try:
        return check(value)
    except ValueError:
        return check(_plain(value))


def _plain(value: Any) -> Any:
    """The validator takes no spelled numbers, none as large as 1e999, and no lone surrogates."""
    return json.loads(jsontext.compact(value).encode(errors="replace"), parse_float=_exact)


def _exact(text: str) -> float | Decimal:
    """Outside a float's range a number is rounded, since its digits could fill the memory."""
    number = max(-sys.float_info.max, min(float(text), sys.float_info.max))
    is_in_range = 0 < abs(number) < sys.float_info.max
    return Decimal(text) if is_in_range and Decimal(text) != Decimal(repr(number)) else number


def _first_violations(errors: Iterable[ValidationError]) -> list[Violation]:
    return list(islice(_explain(errors), MAX_VIOLATIONS))


def _explain(errors: Iterable[ValidationError]) -> Iterator[Violation]:
    for error in errors:
        path, keyword, rule = tuple(error.instance_path), error.kind.name, error.kind.value
        if keyword == "required":
            yield Violation((*path, rule), keyword, "a value (the field is required)", "none")
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            fields: Any = error.instance
            for name in rule:
                yield Violation((*path, name), keyword, "no such field", _quote(fields[name]))
        elif keyword in ("anyOf", "oneOf"):
            yield from _explain_choice(error)
        else:
            yield Violation(path, keyword, _expectation(error), _quote(error.instance))


def _expectation(error: ValidationError) -> str:
    keyword, rule = error.kind.name, error.kind.value
    if keyword == "type":
        return " or ".join(rule)
    if keyword in _EXPECTATIONS:
        return _EXPECTATIONS[keyword].format(_quote(rule, 200))
    return f"a value that passes `{keyword}` ({error.message[:200]})"


def _explain_choice(error: ValidationError) -> list[Violation]:
    """Explain the alternative that the value was most likely meant for."""
    path, keyword = tuple(error.instance_path), error.kind.name
    branches = [_first_violations(branch) for branch in error.kind.value]
    meant = [b for b in branches if not any(v.path == path and v.keyword in _KINDS for v in b)]
    if not all(branches):
        expected = "a value that fits exactly one alternative"
    elif meant:
        return min(meant, key=lambda b: (any(v.keyword == "const" for v in b), len(b)))
    else:
        expected = " or ".join(dict.fromkeys(branch[0].expected for branch in branches))
    return [Violation(path, keyword, expected, _quote(error.instance))]


def _quote(value: Any, width: int = 80) -> str:
    return preview(_without_decimals(value), width)


def _without_decimals(value: Any) -> Any:
    """The validator gives back the Decimals of `_exact`, which are no JSON values."""
    if isinstance(value, dict):
        return {key: _without_decimals(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_without_decimals(item) for item in value]
    is_json = isinstance(value, str | int | float | None)
    return value if is_json else jsontext.parse(str(value))
