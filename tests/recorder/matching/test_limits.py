"""Where time or memory grew with the square of a body, the cap would end the run."""

import sys

import pytest

from tests.support.commands import ROOT, run_command

CAPPED = ["prlimit", f"--as={2**30}", "--cpu=50"]


@pytest.mark.full
@pytest.mark.parametrize(("kind", "bodies"), [("deep", 4), ("multiplying", 4), ("repetitive", 13)])
def test_hostile_bodies_are_redacted_and_matched(tmp_path, kind, bodies):
    program = [sys.executable, "-m", "tests.recorder.matching.hostile"]
    done = run_command(*CAPPED, *program, tmp_path / "a.db", kind, cwd=ROOT)
    assert (done.stderr, done.stdout.count("replayed")) == ("", bodies)
