"""Servers with one planted bug get exactly that verdict, and their sound twins get none."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from mcpeak.faults.model import FIXES
from tests.support.api import serve_api
from tests.support.commands import run_command
from tests.support.suites import call, write_suite
from tests.support.tools import npm_packages

SERVERS = Path(__file__).parent / "servers"


def command_of(sdk, folder):
    if sdk == "python":
        return [sys.executable, SERVERS / "shop.py"]
    modules = npm_packages("@modelcontextprotocol/sdk@1.32.3", "zod@4.6.7") / "node_modules"
    (folder / "node_modules").symlink_to(modules)
    return ["node", shutil.copy(SERVERS / "shop.mjs", folder)]


@pytest.mark.full
@pytest.mark.parametrize("sdk", ["python", pytest.param("typescript", marks=pytest.mark.node)])
@pytest.mark.parametrize("bug", ["none", *FIXES])
def test_a_planted_bug_gets_its_verdict_and_no_other(tmp_path, sdk, bug):
    suite = write_suite(tmp_path, call("order", "order", {}))
    server = ["--env", "SHOP_URL", "--env", "SHOP_TOKEN", "--", *command_of(sdk, tmp_path), bug]
    with serve_api(lambda request: {"id": 4711}) as api:
        env = {"SHOP_URL": api.url, "SHOP_TOKEN": "plum-7731-aa9Zq"}
        record = ["mcpeak", "test", suite, "--record-session", "a.session.db", *server]
        assert run_command(*record, env=env, cwd=tmp_path).returncode == 0
    faults = ["mcpeak", "faults", suite, "--session", "a.session.db", "--patience", "4", "--json"]
    faults += [] if bug == "none" else [f"--fault={name}" for name in ("429", "500", "silence")]
    done = run_command(*faults, *server, env={"SHOP_URL": api.url}, cwd=tmp_path)
    report = json.loads(done.stdout)
    assert {finding["verdict"] for finding in report["findings"]} == {bug} - {"none"}, done.stderr
    assert report["inconclusive"] == []
    assert done.returncode == (0 if bug in ("none", "protocol-error") else 1)
