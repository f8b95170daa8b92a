"""Imports run one way: dashboard, then mcpeak, then the recorder."""

import ast

import pytest

from tests.support.commands import ROOT


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "above"),
    [("recorder", {"mcpeak", "mcpeak_dashboard"}), ("mcpeak", {"mcpeak_dashboard"})],
)
def test_no_package_imports_one_above_it(folder, above):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [path for path in files if above & set(imported_packages(path))] == []
