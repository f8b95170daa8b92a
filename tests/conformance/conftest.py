import json
from pathlib import Path

import pytest

from tests.support.commands import run_command
from tests.support.tools import conda_packages, npm_packages


@pytest.fixture(scope="session")
def node():
    return conda_packages("nodejs=26") / "bin" / "node"


def conformance_command(node):
    """Confined to loopback."""
    folder = npm_packages("@modelcontextprotocol/conformance@0.2.0-alpha.12")
    suite = folder / "node_modules" / ".bin" / "conformance"
    return [node, "--require", Path(__file__).with_name("loopback.cjs"), suite]


@pytest.fixture
def failed_checks(node, tmp_path):
    """Run one scenario of the official suite, and give each check that failed or warned."""

    def run(scenario, version, *subject):
        chosen = ["--scenario", scenario, "--spec-version", version, "--output-dir", tmp_path]
        done = run_command(*conformance_command(node), *subject, *chosen, cwd=tmp_path)
        checks = [
            c for file in tmp_path.rglob("checks.json") for c in json.loads(file.read_bytes())
        ]
        assert any(check["status"] == "SUCCESS" for check in checks), done.stdout + done.stderr
        failed = {
            check["id"]: check.get("errorMessage")
            for check in checks
            if check["status"] in ("FAILURE", "WARNING")
        }
        assert failed or done.returncode == 0, done.stdout + done.stderr
        return failed

    return run
