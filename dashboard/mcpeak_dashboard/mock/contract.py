"""Lint findings for a draft, and the contract suite that it gives."""

from functools import lru_cache
from typing import Any, NamedTuple

from mcpeak.files import update_json, write_json
from mcpeak.generate.real import DEFAULT_FIXTURES, load_fixtures
from mcpeak.generate.suite import Generated, generate_suite
from mcpeak.lint.findings import Finding
from mcpeak.lint.rules import lint_tools
from mcpeak.mock.answers import Mock
from mcpeak.model.suite import load_suite_json
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.mock.cards import ToolCard


class Written(NamedTuple):
    name: str
    generated: Generated
    added: int
    is_changed: bool


def write_suite(folder: Folder, name: str, definition: Any) -> Written:
    """A suite that exists gains the new cases and keeps its own."""
    path, fixtures = folder.path(name), folder.root / DEFAULT_FIXTURES
    before = load_suite_json(path) if path.exists() else None
    generated = generate_suite(
        Mock(definition).list_tools(),
        suite_id=stem_of(path.name),
        name=stem_of(path.name),
        fixtures=load_fixtures(folder.path(DEFAULT_FIXTURES)) if fixtures.exists() else {},
        update=before,
    )
    if is_changed := generated.suite != before:
        (update_json if before else write_json)(path, generated.suite)
    added = len(generated.suite["cases"]) - len(before["cases"] if before else ())
    return Written(name, generated, added, is_changed)


@lru_cache(4)
def lint(tools: tuple[ToolCard, ...]) -> list[Finding]:
    return lint_tools([card.value for card in tools if card["name"]])
