import random
import resource
import shlex
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest

from mcpeak.files import load_json
from mcpeak.mock.answers import load_mock
from mcpeak.protocol.client import START_SECONDS
from tests.support.commands import start_command, wait_until
from tests.support.dashboard import signed_in
from tests.support.editor import Screen, answer, write_mock


@contextmanager
def running(project, **options):
    command = ("mcpeak-dashboard", "--no-open", "--port", 0)
    with start_command(*command, cwd=project, **options) as process:
        try:
            link = next(line.strip() for line in process.stdout if "token=" in line)
            with signed_in(SimpleNamespace(link=link, url=link.partition("/?")[0])) as client:
                yield process, Screen(client)
        finally:
            process.kill()


@pytest.mark.full
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stop_while_saving_loses_nothing_that_was_confirmed(project, stop):
    path = write_mock(project, *(answer(str(n), 0) for n in range(3000)))
    moments, typed, saved = random.Random(stop), 0, 0
    for _ in range(4):
        with running(project) as (process, screen):
            assert f"\n{typed}</textarea>" in screen.html or f"\n{typed + 1}</" in screen.html
            threading.Timer(moments.uniform(0.05, 0.8), process.send_signal, [stop]).start()
            with suppress(httpx.TransportError):
                while True:
                    screen.type(screen.cards[1], result=typed + 1)
                    typed += 1
                    saved = typed if "Saved a.mock.json" in screen.post("save") else saved
            assert "Traceback" not in process.communicate()[1]
        load_mock(path)
        responses = load_json(path, "mock")["responses"]
        assert len(responses) == 3000
        assert saved <= responses[0]["result"] <= typed


def test_a_full_disk_keeps_the_file_and_the_edits(project):
    path = write_mock(project)
    before = path.read_bytes()

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with running(project, preexec_fn=leave_little_room) as (_, screen):
        card = screen.cards[1]
        assert "will not survive a restart" in screen.type(card, result=f'"{"x" * (2 << 20)}"')
        assert "Nothing was changed" in screen.post("save")
        assert (list(project.iterdir()), path.read_bytes()) == ([path], before)
        assert "2,097,154 characters" in screen.post("entries")
        assert "will not survive" not in screen.type(card, result="1")


def test_a_hung_server_holds_up_neither_typing_nor_ctrl_c(project):
    write_mock(project)
    hang = [sys.executable, "-c", "import time; open('started', 'w'); time.sleep(600)"]
    with ThreadPoolExecutor() as elsewhere, running(project) as (process, screen):
        form = {"server": "typed", "command": shlex.join(hang)}
        importing = elsewhere.submit(screen.post, "server-tools", form)
        wait_until((project / "started").exists)
        screen.type(screen.cards[1], result="1")
        assert not importing.done()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=START_SECONDS / 2)[1]
