"""Loading the suites of a run, and picking cases from them."""

import os
from collections.abc import Sequence

from mcpeak.model.suite import Case, Suite, load_suite
from mcpeak.problems import preview, suggest
from mcpeak_recorder.base.errors import UserError


def load_suites(paths: Sequence[str]) -> list[Suite]:
    """Report the problems of every suite at once. A file that is named twice counts once."""
    suites, errors = [], []
    for path in {os.path.realpath(path): path for path in paths}.values():
        try:
            suites.append(load_suite(path))
        except UserError as error:
            errors.append(error)
    if errors:
        raise UserError("\n".join(error.message for error in errors), errors[-1].hint)
    return suites


def pick_cases(
    suites: Sequence[Suite], words: Sequence[str], ids: Sequence[str]
) -> list[tuple[Suite, Sequence[Case]]]:
    """A word that is a case's id picks that case. Any other picks the cases that mention it."""
    if not words and not ids:
        return [(suite, suite.cases) for suite in suites]
    cases = [case for suite in suites for case in suite.cases]
    picked = {id(case) for word in words for case in _matching(word, cases)}
    picked |= {id(case) for case_id in ids for case in _with_id(case_id, cases)}
    chosen = [(suite, [case for case in suite.cases if id(case) in picked]) for suite in suites]
    return [(suite, cases) for suite, cases in chosen if cases]


def _matching(word: str, cases: list[Case]) -> list[Case]:
    folded = word.casefold()
    found = [case for case in cases if case.id == word] or [
        case for case in cases if folded in f"{case.id}\n{case.name}".casefold()
    ]
    if not found:
        raise UserError(
            f"No case matches -k {preview(word)}.{suggest(word, (case.id for case in cases))}",
            "Give a case's id, or a part of its id or name.",
        )
    return found


def _with_id(case_id: str, cases: list[Case]) -> list[Case]:
    if found := [case for case in cases if case.id == case_id]:
        return found
    raise UserError(
        f"No case has the id {preview(case_id)}.{suggest(case_id, (case.id for case in cases))}",
        "Give a case's whole id, or use -k for a part of it.",
    )
