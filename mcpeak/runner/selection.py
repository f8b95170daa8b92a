"""The suites of a run, and the cases picked from them."""

from collections.abc import Sequence
from typing import NamedTuple

from mcpeak.model.suite import load_suite_json
from mcpeak.problems import preview, suggest
from mcpeak.protocol.revisions import Json
from mcpeak_recorder.base.errors import UserError


class Selection(NamedTuple):
    path: str
    suite: Json
    cases: list[Json]


def select(paths: Sequence[str], words: Sequence[str]) -> list[Selection]:
    """A word that is a case's id picks that case. Any other picks the cases that mention it."""
    suites = _load_all(paths)
    if not words:
        return [Selection(path, suite, suite["cases"]) for path, suite in suites.items()]
    cases = [case for suite in suites.values() for case in suite["cases"]]
    picked = {id(case) for word in words for case in _matching(word, cases)}
    return [
        Selection(path, suite, chosen)
        for path, suite in suites.items()
        if (chosen := [case for case in suite["cases"] if id(case) in picked])
    ]


def _load_all(paths: Sequence[str]) -> dict[str, Json]:
    """Report the problems of every suite at once."""
    suites, errors = {}, []
    for path in paths:
        try:
            suites[path] = load_suite_json(path)
        except UserError as error:
            errors.append(error)
    if errors:
        raise UserError("\n".join(error.message for error in errors), errors[-1].hint)
    return suites


def _matching(word: str, cases: list[Json]) -> list[Json]:
    folded = word.casefold()
    found = [case for case in cases if case["id"] == word] or [
        case for case in cases if folded in f"{case['id']}\n{case['name']}".casefold()
    ]
    if not found:
        raise UserError(
            f"No case matches -k {preview(word)}.{suggest(word, (case['id'] for case in cases))}",
            "Give a case's id, or a part of its id or name.",
        )
    return found
