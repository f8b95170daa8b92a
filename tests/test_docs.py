"""The manual says what the product does."""

import re
from argparse import _SubParsersAction
from importlib import import_module

import pytest

from mcpeak.cli.main import COMMANDS
from mcpeak.config import SECTIONS
from tests.support.commands import ROOT

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}
README = PAGES[ROOT / "README.md"]
MANUALS = {
    "mcpeak.cli.test": ["suites", "servers"],
    "mcpeak.cli.faults": ["faults", "suites", "servers"],
    "mcpeak.cli.generate": ["generate", "servers"],
    "mcpeak.cli.lint": ["lint", "servers"],
    "mcpeak.cli.record": ["servers"],
    "mcpeak.cli.replay": ["servers"],
    "mcpeak.cli.session": ["recording-format", "redaction", "export", "servers"],
    "mcpeak.cli.diff": ["diff", "servers"],
    "mcpeak.cli.trace": ["adapters"],
    "mcpeak.cli.mock": ["mocks"],
    "mcpeak.cli.bridge": ["bridge"],
    "mcpeak_dashboard.cli": ["dashboard"],
}


def words_of(parser):
    for action in parser._actions:
        yield from set(action.option_strings) - {"-h", "--help"}
        if isinstance(action, _SubParsersAction):
            for name, command in action.choices.items():
                yield from (name, *words_of(command))


def test_every_command_has_a_page():
    assert {f"mcpeak.cli.{name}" for name in COMMANDS} <= MANUALS.keys()
    pages = (page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))
    assert [page for page in pages if page not in README] == []


@pytest.mark.parametrize("module", MANUALS)
def test_every_flag_is_on_its_page(module):
    text = "".join(PAGES[ROOT / f"docs/{page}.md"] for page in MANUALS[module])
    documented = set(re.findall(r"[\w-]+", text))
    source = import_module(module)
    for build in (source.build_parser, getattr(source, "build_commands", source.build_parser)):
        assert set(words_of(build())) - documented == set()


@pytest.mark.parametrize("section", SECTIONS)
def test_every_setting_is_documented(section):
    rows = PAGES[ROOT / "docs/settings.md"].splitlines()
    (row,) = (row for row in rows if row.startswith("|") and f"[{section}]" in row.split("|")[1])
    assert re.findall(r"`(\w+)`", row) == list(SECTIONS[section])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
