"""How the server's answer to the same operation has changed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcpeak.diff.changes import Change, went
from mcpeak.diff.structure import Structure, structure_changes
from mcpeak.problems import preview
from mcpeak_recorder import PLACEHOLDER, Interaction
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.jsondiff import differences
from mcpeak_recorder.base.jsonpath import format_path
from mcpeak_recorder.base.plural import plural

_MOST_VALUES = 5
_NOT_THE_ANSWER = ("isError", "_meta", "resultType", "ttlMs", "cacheScope")


def answer_changes(
    old: Interaction, new: Interaction, uniques: tuple[str, str]
) -> Iterator[Change]:
    was, now = _outcome(old), _outcome(new)
    if was != now:
        failed = new if now != "a result" else old
        detail = failed.error or _body(failed.result)
        yield Change(
            severity="breaking", message=f"went from {was} to {now}: {preview(detail, 200)}"
        )
        return
    if old.result == new.result and old.error == new.error:
        return
    results = [
        masked(each.result or {"error": each.error}, unique)
        for each, unique in zip((old, new), uniques, strict=True)
    ]
    before, after = map(_body, results)
    if not differences(before, after, limit=1):
        before, after = map(_whole, results)
    structures = Structure(), Structure()
    structures[0].add(before)
    structures[1].add(after)
    restructured = list(structure_changes(*structures, ("body",)))
    yield from restructured
    values = [each for each in differences(before, after) if not restructured or _is_value(each)]
    for path, *sides in values[:_MOST_VALUES]:
        place = format_path(("body", *path))
        if all(isinstance(side, str) and len(side) > 60 for side in sides):
            yield Change(
                severity="value", path=place, message="differs", old=sides[0], new=sides[1]
            )
        else:
            yield Change(severity="value", path=place, message=went(*sides))
    if more := len(values[_MOST_VALUES:]):
        yield Change(
            severity="value", path="body", message=f"differs in {plural(more, 'more place')}"
        )


def masked(value: Any, unique: str = "") -> Any:
    """Without what differs between any two runs: the numbers and labels of hidden values."""
    text = jsontext.compact(value)
    if unique:
        text = text.replace(unique, "{{unique}}")
    text = PLACEHOLDER.sub(lambda found: "0" if found[0].isdigit() else "redacted-", text)
    return jsontext.parse(text, max_depth=2 * jsontext.MAX_DEPTH)


def _is_value(difference: tuple[Any, Any, Any]) -> bool:
    """Anything else is a change of structure, and has been told as one."""
    _, old, new = difference
    return type(old) is type(new) or all(isinstance(side, int | float) for side in (old, new))


def _outcome(interaction: Interaction) -> str:
    if interaction.result is not None:
        return "an error" if interaction.is_error else "a result"
    return "no answer" if interaction.error_code is None else "an error"


def _body(result: Any) -> Any:
    """A lone text, as a value if it is JSON; or else the whole result."""
    if not isinstance(result, dict):
        return result
    match result.get("content") or result.get("contents"):
        case [{"text": str(text)}] if text.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return jsontext.parse(text)
            return text
        case [{"text": str(text)}] if "structuredContent" not in result:
            return text
    return _whole(result)


def _whole(result: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in result.items() if key not in _NOT_THE_ANSWER}
