"""The parts of a suite file that generating and exporting both write."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

Case = dict[str, Any]

_WORD = re.compile(r"[^\W_]+")


class Ids:
    """Hands out ids, numbering those that are taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._uses: Counter[str] = Counter()

    def take(self, stem: str) -> str:
        chosen = stem
        while chosen in self._taken:
            self._uses[stem] += 1
            chosen = f"{stem}-{self._uses[stem] + 1}"
        self._taken.add(chosen)
        return chosen


def slug(text: str) -> str:
    return "-".join(_WORD.findall(text.lower())) or "case"


def suite_of(suite_id: str, name: str, cases: list[Case]) -> dict[str, Any]:
    return {"schemaVersion": 1, "id": suite_id, "name": name, "cases": cases}


def call_case(case_id: str, name: str, tool: str, arguments: Any, *, is_error: bool) -> Case:
    return {
        "id": case_id,
        "name": name,
        "operation": {"type": "callTool", "tool": tool, "input": arguments},
        "assertions": [{"type": "isError", "expected": is_error}],
    }


def listing_case(case_id: str, tools: Iterable[str]) -> Case:
    return {
        "id": case_id,
        "name": "The tools are listed",
        "operation": {"type": "listTools"},
        "assertions": [{"type": "toolExists", "tool": tool} for tool in tools],
    }


def objects_in(values: Any) -> list[dict[str, Any]]:
    """The objects of a list, from a source that may send anything."""
    return [one for one in values if isinstance(one, dict)] if isinstance(values, list) else []


def named_tools(tools: Sequence[Any]) -> dict[str, dict[str, Any]]:
    """The first tool of each name."""
    by_name: dict[str, dict[str, Any]] = {}
    for tool in tools:
        if isinstance(tool, dict) and isinstance(name := tool.get("name"), str) and name:
            by_name.setdefault(name, tool)
    return by_name


def hints_of(tool: dict[str, Any]) -> dict[str, Any]:
    annotations = tool.get("annotations")
    hints = annotations.items() if isinstance(annotations, dict) else ()
    return {name: value for name, value in hints if name.endswith("Hint") and value is not None}


def is_destructive(tool: dict[str, Any]) -> bool:
    return hints_of(tool).get("destructiveHint") is True
