"""Imports run one way, between packages, sub-packages and modules."""

import ast
from graphlib import CycleError, TopologicalSorter

import pytest

import mcpeak_recorder
from tests.support.commands import ROOT

PACKAGES = {
    "mcpeak_recorder": ROOT / "recorder",
    "mcpeak": ROOT,
    "mcpeak_dashboard": ROOT / "dashboard",
}
MODULES = {
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
    for package, root in PACKAGES.items()
    for path in (root / package).rglob("*.py")
}


def imported_by(path):
    """Lazy imports count too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module


IMPORTS = {name: set(imported_by(path)) & MODULES.keys() for name, path in MODULES.items()}


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


def imports_between(importers, imported):
    return [
        (module, target)
        for module, targets in IMPORTS.items()
        for target in targets
        if is_within(module, importers) and is_within(target, imported)
    ]


@pytest.mark.parametrize(
    ("lower", "higher"),
    [
        ("mcpeak_recorder", "mcpeak"),
        ("mcpeak_recorder", "mcpeak_dashboard"),
        ("mcpeak", "mcpeak_dashboard"),
        ("mcpeak_dashboard", "mcpeak.cli"),
    ],
)
def test_no_package_imports_one_above_it(lower, higher):
    assert imports_between(lower, lower)
    assert imports_between(lower, higher) == []


@pytest.mark.parametrize("package", ["mcpeak", "mcpeak_dashboard"])
def test_the_recorder_is_used_through_its_face(package):
    inner = [
        (module, target)
        for module, target in imports_between(package, "mcpeak_recorder")
        if target != "mcpeak_recorder" and not is_within(target, "mcpeak_recorder.base")
    ]
    assert inner == []


def test_the_face_has_what_it_names():
    assert all(hasattr(mcpeak_recorder, name) for name in mcpeak_recorder.__all__)


@pytest.mark.parametrize("package", [name for name in MODULES if MODULES[name].stem == "__init__"])
def test_the_parts_of_a_package_form_no_cycle(package):
    def part_of(module):
        return module.removeprefix(f"{package}.").partition(".")[0]

    parts = TopologicalSorter()
    for module, target in imports_between(package, package):
        # A package's own file only gathers what its parts offer.
        if package not in (module, target) and part_of(module) != part_of(target):
            parts.add(part_of(module), part_of(target))
    try:
        parts.prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))
