"""The manual says what the product does."""

import re
import shutil
from argparse import _SubParsersAction
from importlib import import_module

import pytest

from mcpeak.cli.main import COMMANDS
from mcpeak.config import SECTIONS
from tests.support.commands import ROOT, run_command, start_command

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
README = PAGES[ROOT / "README.md"]
MANUALS = {
    "mcpeak.cli.test": ["suites"],
    "mcpeak.cli.faults": ["faults", "suites"],
    "mcpeak.cli.generate": ["generate"],
    "mcpeak.cli.lint": ["lint", "servers"],
    "mcpeak.cli.record": ["servers"],
    "mcpeak.cli.replay": ["servers"],
    "mcpeak.cli.session": ["recording-format", "redaction", "export"],
    "mcpeak.cli.diff": ["diff", "suites", "lint", "servers"],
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
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in README] == []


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


def test_the_commands_of_the_readme_run(tmp_path):
    script = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)[1]
    record, *offline = (line for line in script.splitlines() if line.startswith("mcpeak"))
    folder = shutil.copytree(ROOT / "examples/weather", tmp_path / "weather")
    with start_command("python", "api.py", "--port", "0", cwd=folder) as api:
        try:
            # The default port may be taken on the machine that runs the tests.
            url, server = api.stdout.readline().strip(), folder / "server.py"
            server.write_bytes(server.read_bytes().replace(b"http://127.0.0.1:7358", url.encode()))
            recorded = run_command("sh", "-c", record, cwd=folder)
        finally:
            api.terminate()
    assert "Recorded 5 HTTP calls" in recorded.stdout, recorded.stderr
    for line in offline:
        done = run_command("sh", "-c", line, cwd=folder)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
