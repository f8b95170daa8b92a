"""The source uses nothing that Windows or macOS lacks, as far as its types show."""

import pytest

from tests.support.commands import ROOT, run_command


@pytest.mark.full
@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_types_hold(platform, tmp_path):
    words = "mypy", "--platform", platform, "--cache-dir", tmp_path
    done = run_command(*words, cwd=ROOT, timeout=600)
    assert done.returncode == 0, done.stdout
