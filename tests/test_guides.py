"""The commands of the guides and the README run, and print what is shown under them."""

import re
import shutil
from contextlib import contextmanager

import pytest

from tests.support.adapters import running
from tests.support.backends import free_port
from tests.support.commands import ROOT, run_command

GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
BLOCK = re.compile(r"(?:as `(?P<file>[\w.]+)`[^\n]*\n\n)?```(?P<kind>\w+)\n(?P<text>.*?)```", re.S)
# The statuses that a guide shows on purpose.
SHOWS_FAILURE = re.compile(r"failed  \(|false-success")


@contextmanager
def example_with_its_api(name, parent):
    folder = shutil.copytree(ROOT / "examples" / name, parent / name)
    with running("python", "api.py", "--port", "0", cwd=folder) as api:
        # The default port may be taken on the machine that runs the tests.
        server, url = folder / "server.py", api.stdout.readline().strip()
        server.write_bytes(re.sub(rb"http://127.0.0.1:\d+", url.encode(), server.read_bytes()))
        yield folder


def check_transcript(transcript, folder):
    for part in transcript.split("$ ")[1:]:
        command, _, shown = part.partition("\n")
        done = run_command("sh", "-c", command, cwd=folder)
        said = f"{command}\n{done.stdout}{done.stderr}"
        assert done.returncode == (1 if SHOWS_FAILURE.search(shown) else 0), said
        printed = [line.strip() for line in done.stdout.splitlines()]
        for line in shown.splitlines():
            pattern = ".*".join(map(re.escape, line.strip().split("…")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{line}\n{said}"


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_does_what_it_shows(guide, tmp_path):
    text = guide.read_text("utf-8").replace("8931", str(free_port()))
    blocks = list(BLOCK.finditer(text))
    assert any(block["kind"] == "console" for block in blocks)
    with example_with_its_api(re.search(r"`examples/(\w+)`", text)[1], tmp_path) as folder:
        for block in blocks:
            if block["file"]:
                (folder / block["file"]).write_text(block["text"], "utf-8")
            elif block["kind"] == "console":
                check_transcript(block["text"], folder)
