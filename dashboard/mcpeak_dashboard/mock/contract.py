"""Lint findings for a draft, and the contract suite that it gives."""

from functools import lru_cache

from mcpeak.cli.generate import DEFAULT_FIXTURES
from mcpeak.files import write_json
from mcpeak.generate.real import load_fixtures
from mcpeak.generate.suite import Generated, generate_suite
from mcpeak.lint.findings import Finding
from mcpeak.lint.rules import lint_tools
from mcpeak.mock.answers import Mock
from mcpeak.model.suite import load_suite_json
from mcpeak_dashboard.folder import Folder, stem_of
from mcpeak_dashboard.mock.cards import ToolCard
from mcpeak_dashboard.mock.editor import Editor


def findings_in(editor: Editor) -> list[Finding]:
    return _lint(tuple(editor.draft.tools))


def suite_file(editor: Editor) -> str:
    typed = editor.fields.get("suite", "").strip()
    return typed or f"{stem_of(editor.draft.file)}-contract.suite.json"


def write_suite(folder: Folder, editor: Editor) -> Generated:
    """A suite that exists gains the new cases and keeps its own."""
    path, fixtures = folder.path(suite_file(editor)), folder.root / DEFAULT_FIXTURES
    before = load_suite_json(path) if path.exists() else None
    generated = generate_suite(
        Mock(editor.draft.document()).list_tools(),
        suite_id=stem_of(path.name),
        name=stem_of(path.name),
        fixtures=load_fixtures(folder.path(DEFAULT_FIXTURES)) if fixtures.exists() else {},
        update=before,
    )
    if generated.suite != before:
        write_json(path, generated.suite)
    return generated


@lru_cache(4)
def _lint(tools: tuple[ToolCard, ...]) -> list[Finding]:
    return lint_tools([card.value for card in tools if card["name"]])
